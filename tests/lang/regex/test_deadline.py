"""Which searches leave the process, and how the process that runs them lives and dies."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from klaus.core.errors import StepError
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.regex import pattern as regex
from klaus.lang.regex import worker as regex_worker
from klaus.lang.regex.cost import Cost
from klaus.lang.regex.parser import parse_regex
from klaus.lang.regex.pattern import compile_regex

REPO = Path(__file__).resolve().parents[3]
RUNAWAY, HOPELESS = "^(a+)+$", "a" * 60 + "!"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture
def short_deadline(monkeypatch):
    monkeypatch.setattr(regex, "DEADLINE_SECONDS", 0.3)


def idle_workers():
    return [worker.process for worker in regex_worker._idle_by_process[os.getpid()]]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"^\d+$", "1" * 1_000_000),
        (r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", "0" * 1000),
        (r"^[\w.+-]+@([\w-]+\.)+[a-z]{2,}$", "a" * 254),
        (r"^[^\s@]+@[^\s@]+\.[^\s@]+$", "a" * 254),
        (r"^[a-z0-9]+(-[a-z0-9]+)*$", "a" * 254),
        (r"token=(\w+)", "token=" * 100_000),
        ('name="csrf" value="([^"]+)"', "<p>" * 1_000_000 + 'name="csrf" value="x"'),
    ],
    ids=lambda value: value[:20],
)
def test_everyday_patterns_stay_in_the_process(source, text):
    assert Cost(parse_regex(source, "")).is_small(text)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (RUNAWAY, HOPELESS),
        ("^(a|a)*$", HOPELESS),
        ("^(a|aa)+$", HOPELESS),
        (r"^(\w+\s?)*$", HOPELESS),
        ("^(?=(a*)*$)", HOPELESS),
        ("a?" * 40 + "a" * 40, "a" * 40),
        ("(|)" * 40 + "x", ""),
        ("(?:(?:){99999}){99999}", ""),
        (".*.*.*x", "a" * 2000),
        (r"\s+$", " " * 100_000 + "x"),
        ("aa[^x]*x", "a" * 100_000),
        (r"^(a*)\1*\1*x", "a" * 100_000),
    ],
    ids=lambda value: value[:20],
)
def test_searches_that_could_run_away_do_not(source, text):
    assert not Cost(parse_regex(source, "")).is_small(text)


@pytest.mark.parametrize(
    ("source", "text"),
    [(RUNAWAY, HOPELESS), (r"\s+$", " " * 500_000 + "x"), (r"(?<=^a*)(a+)+$", HOPELESS)],
    ids=["exponential", "quadratic", "slow engine"],
)
def test_a_runaway_is_stopped_and_the_next_search_works(short_deadline, source, text):
    with pytest.raises(StepError, match=r"stopped at the limit of 0\.3 seconds"):
        compile_regex(source).test(text)
    assert compile_regex(RUNAWAY).search("a" * 60) == ("a" * 60, "a" * 60)


@pytest.mark.parametrize("path", ["$[?match(@, '(a+)+')]", "$[?(@.match(/^(a+)+$/))]"])
def test_regexes_in_paths_have_the_same_deadline(short_deadline, path):
    with pytest.raises(StepError, match="stopped at the limit"):
        compile_path(path).find([HOPELESS])


def test_the_worker_is_reused_and_replaced_when_it_has_died():
    assert compile_regex(RUNAWAY).test("a" * 60)
    before = idle_workers()
    assert all(compile_regex(RUNAWAY).test("a" * 60) for _ in range(200))
    assert idle_workers() == before
    for process in before:
        process.kill()
        process.wait()
    assert compile_regex(RUNAWAY).test("a" * 60)


def test_threads_get_their_own_answers():
    def search(number):
        return compile_regex(r"^(?:a+)+(.*)").search(f"{'a' * 60}{number}😀\ud800")[1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, range(400))) == [f"{number}😀\ud800" for number in range(400)]


def test_an_interpreter_that_cannot_start_is_a_step_error(monkeypatch, tmp_path):
    monkeypatch.setattr(regex_worker, "_idle_by_process", {})
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(StepError, match="could not be run"):
        compile_regex(RUNAWAY).test(HOPELESS)


def run_python(program, **options):
    program = f"from klaus.lang.regex import pattern as regex\nrunaway = regex.compile_regex({RUNAWAY!r})\n{program}"
    command = [sys.executable, "-X", "dev", "-c", program]
    return subprocess.Popen(command, cwd=REPO, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_a_normal_exit_is_silent():
    assert run_python("print(runaway.test('a' * 60), end='')").communicate(timeout=30) == (b"True", b"")


def test_an_exit_during_a_search_is_silent():
    program = f"""
import threading, time
threading.Thread(target=lambda: runaway.test({HOPELESS!r}), daemon=True).start()
threading.excepthook = lambda failure: None
time.sleep(0.2)
"""
    assert run_python(program).communicate(timeout=30) == (b"", b"")


# The worker is made to inherit a copy of stdout, which therefore ends only when both processes have gone.
WATCHED = """
import functools, os, signal, subprocess, time
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[os.dup(1)])
regex.DEADLINE_SECONDS = 120
runaway.test("a" * 60)
signal.signal(signal.SIGALRM, lambda *_: os.write(1, b"!"))
try:
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    {}
except KeyboardInterrupt:
    pass
"""


@posix_only
@pytest.mark.parametrize("activity", ["time.sleep(120)", f"runaway.test({HOPELESS!r})"], ids=["idle", "busy"])
@pytest.mark.parametrize("ending", ["kill -9", "Ctrl-C"])
def test_the_worker_ends_silently_with_its_parent(activity, ending):
    parent = run_python(WATCHED.format(activity), start_new_session=True)
    assert parent.stdout.read(1) == b"!"
    if ending == "Ctrl-C":
        os.killpg(parent.pid, signal.SIGINT)
    else:
        parent.kill()
    assert parent.communicate(timeout=30) == (b"", b"")


def test_the_worker_starts_from_the_zipapp(zipapp):
    program = f"from klaus.lang.regex.pattern import compile_regex; print(compile_regex({RUNAWAY!r}).test('a' * 60))"
    command = [sys.executable, "-I", "-S", "-c", f"import sys; sys.path.insert(0, sys.argv[1]); {program}", zipapp]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "True\n"
