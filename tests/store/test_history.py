"""Reading history: order, filters, damage, following and pruning."""

import json
import random
import shutil
import time
from itertools import islice
from pathlib import Path

import pytest

from klaus.core.clock import iso_time
from klaus.core.values import to_json
from klaus.store.history import files as history_files
from klaus.store.history.files import prune
from klaus.store.history.reader import MOST_STEPS_AT_ONCE, Tail, newest_first, run_ids, stored_run

STORED = Path(__file__).with_name("history")
NOON = 1_750_075_200
DAY = "2025-06-16"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / ".klaus/history"
    path.mkdir(parents=True)
    return path


def entry(step, second=0, **fields):
    head = {"v": 1, "runId": "r1", "flow": "f", "step": step, "startedAt": iso_time(NOON + second)}
    return {**head, "durationMs": 1, "status": "passed", "assertions": [], **fields}


def line(*args, **fields):
    return to_json(entry(*args, **fields)) + "\n"


def append(text, day=DAY):
    with open(f".klaus/history/{day}.jsonl", "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def entries_of_run(run_id):
    return (each for each, _ in stored_run(run_id))


def steps(entries):
    return [each["step"] for each in entries]


def test_stored_files_of_the_original_and_of_ours_open_whole(folder):
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    assert [(each["step"], each["status"]) for each in newest_first()] == [
        *[("renew", "error"), ("list", "passed"), ("request", "passed"), ("return", "skipped")],
        *[("desk", "failed"), ("notices", "passed"), ("borrow", "passed")],
    ]
    assert steps(newest_first(failed=True)) == ["renew", "desk"]
    assert steps(newest_first(flow="図書館", failed=True)) == ["desk"]
    assert steps(newest_first(label="due dates")) == ["renew", "list"]
    texts = [text for run_id in reversed(run_ids("")) for _, text in stored_run(run_id)]
    assert texts == [text for path in sorted(STORED.iterdir()) for text in path.read_text("utf-8").splitlines()]
    assert to_json(next(entries_of_run(run_ids("7e")[0]))) == texts[-2]


def concurrent_entries(rng, writers, count):
    """In the order of finishing, from writers that each run one step after another; a few steps take very long."""
    clocks, finished = [43_000.0] * writers, []
    for number in range(count):
        writer = number % writers
        started = clocks[writer]
        clocks[writer] += rng.choice([0, 0, 0.001, 0.02, 0.3]) if rng.random() < 0.99 else rng.uniform(1, 400)
        fields = {
            "flow": rng.choice(["a", "é", 'q"\\']),
            "status": rng.choice(["passed", "passed", "failed", "error", "skipped"]),
            **rng.choice([{}, {"label": "né/1"}, {"label": "n"}]),
            "response": {
                "body": {"startedAt": "9999", "status": "failed", "label": "n", "x": "." * rng.randrange(900)}
            },
        }
        finished.append((clocks[writer], number, entry(str(number), started, runId=f"r{writer}", **fields)))
    return [(iso_time(NOON + moment), each) for moment, _, each in sorted(finished)]


@pytest.mark.parametrize(("seed", "writers"), enumerate([1, 3, 32, 32, MOST_STEPS_AT_ONCE - 1, 8]))
def test_the_order_and_the_filters_agree_with_sorting_everything(seed, writers, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(history_files, "_BLOCK_BYTES", rng.choice([64, 700, 50_000]))
    spellings = [to_json, to_json, json.dumps, lambda each: json.dumps(each, separators=(",", ":"), sort_keys=True)]
    days = {}
    for ended, each in concurrent_entries(rng, writers, 2000):
        days.setdefault((ended if seed % 2 else each["startedAt"])[:10], []).append(each)
    for day, entries in days.items():
        append("".join(rng.choice(spellings)(each) + "\n" for each in entries), day)
    oldest_first = sorted((each for day in sorted(days) for each in days[day]), key=lambda each: each["startedAt"])
    everything = oldest_first[::-1]

    assert list(newest_first()) == everything
    assert list(entries_of_run("r0")) == [each for each in oldest_first if each["runId"] == "r0"]
    for key, value in [("flow", "é"), ("flow", 'q"\\'), ("label", "né/1"), ("label", "n")]:
        assert list(newest_first(**{key: value})) == [each for each in everything if each.get(key) == value]
    assert list(newest_first(failed=True)) == [each for each in everything if each["status"] in ("failed", "error")]
    for moment in (each["startedAt"] for each in rng.sample(everything, 3)):
        assert list(newest_first(before=moment)) == [each for each in everything if each["startedAt"] < moment]


def test_past_the_limit_of_steps_at_once_nothing_is_lost():
    append("".join(line(str(number), -number) for number in range(2000)))
    assert sorted(map(int, steps(newest_first()))) == list(range(2000))


def test_the_latest_entries_need_no_older_file(folder):
    append(line("old", -86_400), "2025-06-15")
    append("".join(line(str(number), number) for number in range(1000)))
    entries = newest_first()
    assert steps(islice(entries, 20)) == [str(number) for number in range(999, 979, -1)]
    (folder / "2025-06-15.jsonl").unlink()
    assert steps(entries)[-1] == "0"


DAMAGED = [
    *[b"", b"\0\0\0", b"\xff\xfe", b"not json", b"[]", b"1", b"null", b"{}", b"[" * 100_000],
    line("torn").encode()[:-20],
    line("torn").encode()[:20],
    *(line("other", v=version).encode() for version in (2, 10, "1", True, None)),
    *(line("typed", **{key: 5}).encode() for key in ("runId", "flow", "startedAt", "status", "label", "request")),
    *(line("typed", assertions=value).encode() for value in ({}, [1], None)),
    line("typed", durationMs="1").encode(),
    line(None).encode(),
]


@pytest.mark.parametrize("damaged", DAMAGED, ids=range(len(DAMAGED)))
def test_a_bad_line_costs_only_itself(damaged):
    tail = Tail()
    append(line("a").encode() + damaged + b"\n" + line("b").encode() + damaged)
    assert steps(newest_first()) == ["b", "a"]
    assert steps(entries_of_run("r1")) == steps(tail.read()) == ["a", "b"]


def test_long_lines_crlf_a_bom_and_no_final_newline():
    big = entry("big", 1, response={"body": "\u2028" * 600_000})
    append("\ufeff" + line("a").replace("\n", "\r\n") + to_json(big) + "\n" + line("z", 2).rstrip())
    assert list(newest_first()) == [entry("z", 2), big, entry("a")]


def test_without_a_folder_there_is_nothing(folder):
    folder.rmdir()
    assert [*newest_first(), *entries_of_run("r1"), *Tail().read(), *prune(0)] == []


def test_a_tail_gives_each_whole_line_once():
    half = line("half")
    append(line("before") + half[:30])
    tail = Tail()

    def news():
        return steps(tail.read())

    assert news() == []
    append(half[30:] + line("torn")[:50])
    assert news() == ["half"]
    append("\n" + line("after"))
    append(line("tomorrow"), "2025-06-17")
    assert news() == ["after", "tomorrow"]
    append(line("long"))
    assert news() == ["long"]
    prune(0)
    assert news() == []
    append(line("anew", runId="r2") * 9)
    assert news() == ["anew"] * 9
    assert news() == []


def test_a_tail_can_stop_between_entries_and_passes_over_old_days():
    for day in range(1, 10):
        append(line("old"), f"2025-06-0{day}")
    tail = Tail()
    append(line("a") + line("b"))
    assert next(tail.read())["step"] == "a"
    assert steps(tail.read()) == ["b"]


def test_prune_removes_only_old_history_files(folder, tmp_path):
    tomorrow, today, yesterday, older = (iso_time(time.time() - days * 86_400)[:10] for days in (-1, 0, 1, 2))
    others = ["notes.jsonl", "2020-01-01.jsonl.bak", "2020-01-01.json", "2020-13-45.jsonl"]
    for name in [*others, *(f"{day}.jsonl" for day in (tomorrow, today, yesterday, older))]:
        (folder / name).write_text("x")
    (folder / "2020-01-02.jsonl").mkdir()
    (folder / "2020-01-03.jsonl").symlink_to(folder / "notes.jsonl")
    assert prune(10**14) == []
    assert prune(1) == [(f".klaus/history/{older}.jsonl", 1)]
    assert prune(0) == [(f".klaus/history/{yesterday}.jsonl", 1)]
    assert len(list(folder.iterdir())) == len(others) + 4
