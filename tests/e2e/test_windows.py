"""What works differently on Windows. `make windows` runs these under Wine, where the root folder is the drive Z."""

import json
import socket
import tempfile
from pathlib import Path

import pytest
from support.cli import ON_WINDOWS, PYTHON
from support.raw_server import dead_port

from klaus.engine.pool.cores import usable_cores

pytestmark = pytest.mark.skipif(not ON_WINDOWS, reason="needs the Windows Python of `make windows`")

INSTALLED = Path(PYTHON).parent
WINDOWS_PYTHON = "Z:" + str(INSTALLED / "conda" / "python.exe").replace("/", "\\")


def flow(url, *more, **step):
    first = {"name": "get", "request": {"method": "GET", "url": url}, "assert": {"status": 200}, **step}
    return json.dumps({"name": "f", "steps": [first, *more]})


@pytest.fixture
def server(serve):
    return serve(lambda request: (200, {}, {"id": 1}))


def test_a_refused_connection_says_so(klaus):
    result = klaus.run("run", klaus.write("f.yaml", flow(f"http://127.0.0.1:{dead_port()}/")))
    assert (result.code, "Connection refused" in result.stdout) == (3, True)


def test_a_process_variable_is_found_in_any_letter_case(klaus, server):
    klaus.write("f.yaml", flow(server.url + "/{{env.apiKey}}"))
    assert (klaus.run("run", "f.yaml", env={"apiKey": "k-123456"}).code, server.requests[0].path) == (0, "/k-123456")


@pytest.mark.parametrize("pattern", ["flows/*.yaml", "flows\\?.yaml"])
def test_wildcards_are_expanded_as_no_shell_does_it(klaus, server, pattern):
    for name in "ab":
        klaus.write(f"flows/{name}.yaml", flow(server.url))
    assert klaus.run("run", pattern).statuses == ["passed", "passed"]


def test_a_flow_on_another_drive_runs_records_and_replays(klaus, server):
    with tempfile.TemporaryDirectory(dir=INSTALLED / "prefix" / "drive_c") as folder:
        Path(folder, "f.yaml").write_text(flow(server.url))
        file = f"C:\\{Path(folder).name}\\f.yaml"
        reports = ["--report", "junit", "--report-file", "out.xml"]
        assert klaus.run("run", file, "--record", "tape", *reports, env={"GITHUB_ACTIONS": "true"}).code == 0
        assert klaus.run("run", file, "--replay", "tape").code == 0
        assert klaus.run("validate", file).code == 0
    assert len(server.requests) == 1


def test_timings_are_finer_than_the_tick_of_the_system_clock(klaus, server):
    klaus.write("f.yaml", flow(server.url, forEach={"in": list(range(20))}))
    assert klaus.run("run", "f.yaml").code == 0
    assert all(line["durationMs"] > 0 for line in klaus.history())


def test_a_started_service_ends_with_the_run(klaus):
    port = dead_port()
    url = f"http://127.0.0.1:{port}/"
    klaus.write("f.yaml", flow(url))
    service = f"{WINDOWS_PYTHON} -m http.server {port} --bind 127.0.0.1"
    assert klaus.run("run", "f.yaml", "--start", service, "--wait-for", url).statuses == ["passed"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_a_service_that_dies_ends_the_run_with_its_last_words(klaus):
    url = f"http://127.0.0.1:{dead_port()}/"
    klaus.write("f.yaml", flow(url))
    result = klaus.run("run", "f.yaml", "--start", f"{WINDOWS_PYTHON} -m no_such_service", "--wait-for", url)
    assert (result.code, "No module named no_such_service" in result.stdout) == (3, True)


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_a_large_run_is_spread_over_processes(klaus, serve):
    workers = set()

    def answer(request):
        if request.path.endswith("00"):
            workers.update(line for line in Path("/proc").glob("[0-9]*/cmdline") if _is_a_worker(line))
        return 200, {}, {}

    padding = [{"name": f"pad {number}", "set": {"pad": 1}} for number in range(50)]
    klaus.write("f.yaml", flow(serve(answer).url + "/{{n}}", *padding))
    klaus.write("rows.json", json.dumps([{"n": n} for n in range(1000)]))
    result = klaus.run("run", "f.yaml", "--data", "rows.json", "--jobs", "8", "--quiet", "--no-history")
    assert (result.code, result.stderr, len(workers) > 0) == (0, "", True)


def _is_a_worker(command_line):
    try:
        return all(word in command_line.read_bytes() for word in (b"python.exe", b"--multiprocessing-fork"))
    except OSError:
        return False
