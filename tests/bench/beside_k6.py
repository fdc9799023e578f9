"""The rows whose target is a speed relative to k6's. The server is nginx where it is installed."""

import json
import shutil
from dataclasses import replace
from functools import partial
from random import Random
from urllib.request import urlopen

from bench import documents, jobs, peers
from bench.measure import Comparison, Unavailable

USERS = 32
REQUESTS = 40_000
NAMED = "/items?name="


def beside_k6(make, min_speed):
    def row(bench):
        if not shutil.which("k6"):
            raise Unavailable("needs k6")
        served = bench.on_nginx or bench
        klaus, k6 = (replace(job, server=served.server) for job in make(served, bench))
        return Comparison(klaus, k6, "k6" if bench.on_nginx else "k6, without nginx", min_speed=min_speed)

    return row


def _flow(name, steps):
    return documents.flow(name, [documents.step(name, n, path=f"{NAMED}{{{{user}}}}-{n}") for n in range(steps)])


def parallel_rows(bench, _, steps=1):
    count = REQUESTS // steps
    klaus = jobs.rows(bench, count, "--jobs", str(USERS), steps=steps, flow=_flow("rows", steps))
    return klaus, peers.k6_steps(bench, count, steps, NAMED + "${name}", USERS)


def load(bench, _, steps=1):
    rows, k6 = parallel_rows(bench, _, steps)
    options = ["--data", "rows.json", "--users", USERS, "--iterations", REQUESTS // steps]

    def all_passed(stdout):
        total = json.loads(stdout)["load"]["total"]
        return (total["requests"], total["failed"]) == (REQUESTS, 0)

    return replace(rows, command=[*bench.klaus, "load", "flow.yaml", *options], check=all_passed), k6


def _varied_flow(name, steps):
    """No two steps have the same URL, body or expected value, so klaus can reuse less of what it has compiled."""
    words = ("".join(Random(f"{name} {n}").choices("adeflmnort", k=8)) for n in range(steps))
    written = [
        documents.step(name, word, path=f"{NAMED}{{{{user}}}}-{word}", previous="{{id}}" if n else "none")
        for n, word in enumerate(words)
    ]
    return documents.flow(name, written)


def many_files(bench, _, flow=_flow):
    files = {f"flows/flow-{n:04}.yaml": flow(f"flow {n}", 10) for n in range(100)}
    return jobs.run(bench, files, list(files), 1000), peers.k6_steps(bench, 100, 10, NAMED + "${name}")


def serial_rows(bench, _):
    return jobs.rows(bench, 2500, flow=_flow("rows", 2)), peers.k6_steps(bench, 2500, 2, NAMED + "${name}")


def big_body(bench, own, items=100_000):
    path = f"/catalogue/{items}"
    if bench is not own:
        (bench.server.folder / "catalogue").mkdir(exist_ok=True)
        with urlopen(own.url + path) as answer:
            (bench.server.folder / path[1:]).write_bytes(answer.read())
    return jobs.catalogue(bench, items), peers.k6_catalogue(bench, path)


ROWS = {
    "Beside k6: 40,000 rows, --jobs 32": beside_k6(parallel_rows, 1.5),
    "Beside k6: 40,000 requests from klaus load, 32 users": beside_k6(load, 2),
    "Beside k6: 100 files x 10 steps": beside_k6(many_files, 1.25),
    "Beside k6: 5,000 requests from rows, one at a time": beside_k6(serial_rows, 1.5),
    "Beside k6: one 21 MB JSON body": beside_k6(big_body, 1.25),
    "Beside k6: 100 files x 10 steps, no two alike": beside_k6(partial(many_files, flow=_varied_flow), 0),
    "Beside k6: 8,000 rows x 5 steps, --jobs 32": beside_k6(partial(parallel_rows, steps=5), 0),
    "Beside k6: the same from klaus load, 32 users": beside_k6(partial(load, steps=5), 0),
}
