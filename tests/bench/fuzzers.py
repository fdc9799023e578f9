"""Switches on each planted bug in turn, and says which fuzzer finds it and what a clean run costs.

python tests/bench/fuzzers.py --klaus "python dist/klaus.pyz" [--schemathesis PATH] [BUG...]
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.planted_api import BUGS, TOKENS, TrackerServer

FIRST, SECOND = TOKENS
# Those of the first run, which should be the one with no bug.
CLEAN_FAILURES = {}


def run(command, bug, folder):
    """The exit code, the output, the processor seconds and the number of requests."""
    server = TrackerServer(bug=bug)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    arguments = [*command, f"{server.url}/openapi.json", "-H", f"Authorization: Bearer {FIRST}"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    server.shutdown()
    server.server_close()
    return process.returncode, output, usage.ru_utime + usage.ru_stime, len(server.tracker.requests)


def with_klaus(command, bug):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "environments").mkdir()
        Path(folder, "environments/bob.yaml").write_text(f"$defaults: {{auth: {{bearer: {SECOND}}}}}\n")
        second_user = ["--other-env", "bob"] if BUGS.get(bug) == "other-user" else []
        code, output, seconds, requests = run([*shlex.split(command), "fuzz", *second_user], bug, folder)
    findings = json.loads(output).get("fuzz", {}).get("findings", []) if output else []
    is_found = any(each["kind"] == BUGS.get(bug) for each in findings)
    return (
        is_found,
        f"exit {code}, {seconds:.1f}s, {requests} requests: {'; '.join(each['title'] for each in findings)}",
    )


def with_schemathesis(program, bug):
    """It finds a bug if its failures differ from those of a clean run, in which it takes archiving for a fault."""
    with tempfile.TemporaryDirectory() as folder:
        code, output, seconds, requests = run([program, "run"], bug, folder)
    failures = [line.strip() for line in output.partition("SUMMARY")[2].splitlines() if "❌" in line or "🚫" in line]
    return failures != CLEAN_FAILURES.setdefault(
        program, failures
    ), f"exit {code}, {seconds:.1f}s, {requests} requests: {'; '.join(failures)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--klaus")
    parser.add_argument("--schemathesis")
    parser.add_argument("bugs", nargs="*", default=["none", *BUGS])
    given = parser.parse_args()
    for tool, program in ((with_klaus, given.klaus), (with_schemathesis, given.schemathesis)):
        found = 0
        for bug in given.bugs if program else ():
            is_found, account = tool(program, bug)
            found += is_found and bug in BUGS
            print(f"{'found' if is_found else '-':5} {bug:28} {account}", flush=True)
        if program:
            print(f"{program}: {found} of {sum(bug in BUGS for bug in given.bugs)}")


if __name__ == "__main__":
    main()
