"""The rows of the table: a name, and a function from the bench to a `Comparison`."""

from functools import partial

from bench import beside_k6, documents, jobs, language, peers
from bench.measure import Comparison

ITEMS_IN_21_MB = 100_000
MAX_GROWTH = 12


def one_request(bench):
    others = {
        "k6": peers.k6_steps(bench, 1, 1),
        "Newman": peers.newman(bench, 1, 1),
        "Tavern": peers.tavern(bench, 1, 1),
    }
    return Comparison(jobs.without_environment(bench), jobs.floor(bench), max_ratio=1.25, peers=others)


def one_request_with_environment(bench):
    """An environment file may hold secrets, so it is never cached, and is parsed on every run."""
    return Comparison(jobs.flows(bench, 1, 1), jobs.floor(bench), max_ratio=1.25)


def many_files(bench):
    others = {
        "k6": peers.k6_steps(bench, 100, 10),
        "Newman": peers.newman(bench, 1, 1000),
        "Tavern": peers.tavern(bench, 100, 10),
    }
    return Comparison(jobs.flows(bench, 100), jobs.floor(bench, 100, 10), max_ratio=1.6, peers=others)


def many_files_cold(bench):
    return Comparison(jobs.cold(jobs.flows(bench, 100)), jobs.floor(bench, 100, 10), max_ratio=4.3)


def many_rows(bench):
    others = {
        "k6": peers.k6_steps(bench, 2500, 2),
        "Newman": peers.newman(bench, 2500, 2),
        "Tavern": peers.tavern(bench, 1, 2, rows=2500),
    }
    return Comparison(jobs.rows(bench, 2500), jobs.floor(bench, 2500, 2), max_ratio=1.15, peers=others)


def parallel(bench):
    klaus = jobs.rows(bench, 320, "--jobs", "32", steps=5, flow=documents.plain_flow("slow", 5, path="/slow"))
    others = {"k6": peers.k6_steps(bench, 320, 5, "/slow", 32)}
    return Comparison(klaus, jobs.floor(bench, 320, 5, "/slow", 32), max_ratio=1.05, peers=others)


def big_body(bench):
    others = {"k6": peers.k6_catalogue(bench, f"/catalogue/{ITEMS_IN_21_MB}")}
    klaus, floor = jobs.catalogue(bench, ITEMS_IN_21_MB), jobs.catalogue_floor(bench, ITEMS_IN_21_MB)
    return Comparison(klaus, floor, max_ratio=1.25, peers=others)


def without_bytecode(vary, max_ratio):
    return lambda bench: Comparison(
        vary(jobs.without_bytecode(bench)), vary(jobs.flows(bench, 1, 1)), "with bytecode", max_ratio
    )


def cold(make):
    return lambda bench, size: jobs.cold(make(bench, size))


def against_one_request(make, *arguments, max_ratio=None):
    return lambda bench: Comparison(make(bench, *arguments), jobs.floor(bench), "one-request floor", max_ratio)


def against_rows_floor(make):
    return lambda bench: Comparison(make(bench, 2500), jobs.floor(bench, 2500, 2))


def against_plain_rows(make, max_ratio=None):
    return lambda bench: Comparison(make(bench, 2500), jobs.rows(bench, 2500), "a plain live run", max_ratio)


def against_body_floor(make):
    return lambda bench: Comparison(make(bench, ITEMS_IN_21_MB), jobs.catalogue_floor(bench, ITEMS_IN_21_MB))


def against_tls_floor(count, steps):
    return lambda bench: Comparison(jobs.https_rows(bench, count, steps), jobs.floor(bench, count, steps, tls=True))


def against_size(make, size, base_size, base_name, max_ratio):
    return lambda bench: Comparison(make(bench, size), make(bench, base_size), base_name, max_ratio)


def memory(make, size, max_megabytes):
    return lambda bench: Comparison(make(bench, size), max_megabytes=max_megabytes)


HEADLINE = {
    "One request, variables from --var": one_request,
    "One request, variables from an environment file": one_request_with_environment,
    "100 files x 10 steps, run before": many_files,
    "100 files x 10 steps, empty cache": many_files_cold,
    "2,500 rows x 2 steps": many_rows,
    "320 units x 5 steps, 20 ms latency, --jobs 32": parallel,
    "One 21 MB JSON body": big_body,
    "20,000 SSE events": against_one_request(jobs.events, 20_000, max_ratio=3.5),
    "20,000 WebSocket messages": against_one_request(jobs.messages, 20_000, max_ratio=5),
    "validate, 200 files x 10 steps, empty cache": against_one_request(cold(jobs.validate), 200, max_ratio=15),
    "validate, 200 files x 10 steps, run before": against_one_request(jobs.validate, 200, max_ratio=3),
}

_ROW_SHAPES = {
    "CSV rows": jobs.csv_rows,
    "bodySchema": jobs.schema_rows,
    "50 secrets": jobs.secret_rows,
    "A fresh token per row": jobs.token_rows,
}
_OUTPUTS = {
    "Text output": jobs.text_rows,
    **{f"--report {name}": partial(jobs.reported_rows, report=name) for name in ("junit", "tap", "html")},
    "--report github": jobs.github_rows,
}
_BODY_SHAPES = {
    "A filter": jobs.filtered_catalogue,
    "A `..` path": jobs.descended_catalogue,
    "bodySchema": jobs.schema_catalogue,
}

_SCALED = {
    "1,000 files x 10 steps": (jobs.flows, 1000),
    "1,000 files x 10 steps, empty cache": (cold(jobs.flows), 1000),
    "25,000 rows": (jobs.rows, 25_000),
    "HTTPS, 20,000 requests": (jobs.https_rows, 10_000),
    "Replay, 20,000 requests": (jobs.replayed_rows, 10_000),
    "5,000 replay misses": (jobs.replay_misses, 5000),
    "--openapi, 20,000 requests": (jobs.contract_rows, 10_000),
    **{f"{name}, 20,000 requests": (make, 10_000) for name, make in {**_ROW_SHAPES, **_OUTPUTS}.items()},
    "--jobs 8, 20,000 requests": (lambda bench, count: jobs.rows(bench, count, "--jobs", "8"), 10_000),
    "load, 20,000 requests": (jobs.loaded, 10_000),
    "report, two shards of 5,000 rows each": (jobs.merged_shards, 10_000),
    "A 21 MB body": (jobs.catalogue, ITEMS_IN_21_MB),
    **{f"{name} on 21 MB": (make, ITEMS_IN_21_MB) for name, make in _BODY_SHAPES.items()},
    "200,000 SSE events": (jobs.events, 200_000),
    "200,000 WebSocket messages": (jobs.messages, 200_000),
    **language.SCALED,
    "validate, 2,000 files, empty cache": (cold(jobs.validate), 2000),
    "generate, 2 MB of YAML": (jobs.generate_yaml, 800),
    "import, 5,000 Postman requests": (jobs.import_postman, 5000),
    "mock, 10,000 requests": (jobs.mock, 10_000),
    "history show, 100,000 entries": (jobs.history_show, 100_000),
    "UI API, 1,000 flows": (jobs.ui_flows, 1000),
    "UI API, 100,000 history entries": (jobs.ui_history, 100_000),
}

QUICK = {
    **HEADLINE,
    **beside_k6.ROWS,
    "One request, no bytecode for this Python, first run": without_bytecode(jobs.cold, 3),
    "One request, no bytecode for this Python, run before": without_bytecode(lambda job: job, 1.25),
    "Replay, 5,000 requests": against_plain_rows(jobs.replayed_rows, max_ratio=1),
    "--openapi, 5,000 requests": against_plain_rows(jobs.contract_rows, max_ratio=1.3),
    "generate, the 1.8 MB Box document": against_one_request(jobs.generate_box),
    "history --last 20 of 100,000 entries": against_size(jobs.history_last, 100_000, 20, "20 entries", 1.3),
    "Memory: history show, oldest of 100,000 entries": memory(jobs.history_show, 100_000, 60),
    "Memory: a 200 MB upload": memory(jobs.upload, 200, 100),
    "Memory: a 200 MB multipart upload": memory(partial(jobs.upload, multipart=True), 200, 100),
    "Memory: a 200 MB download": memory(jobs.download, 200, 100),
}

ALL = {
    **QUICK,
    "HTTPS, one request": against_tls_floor(1, 1),
    "HTTPS, 5,000 requests": against_tls_floor(2500, 2),
    **{f"{name}, 5,000 requests": against_rows_floor(make) for name, make in _ROW_SHAPES.items()},
    **{f"{name}, 5,000 requests": against_plain_rows(make) for name, make in _OUTPUTS.items()},
    **{f"{name} on 21 MB": against_body_floor(make) for name, make in _BODY_SHAPES.items()},
    "generate, 2 MB of YAML": against_one_request(jobs.generate_yaml, 800),
    "import, 500 Postman requests": against_one_request(jobs.import_postman, 500),
    "mock, start and 1,000 requests": against_one_request(jobs.mock, 1000),
    "UI API, start and list 1,000 flows": against_one_request(jobs.ui_flows, 1000),
    "UI API, start and page 100,000 history entries": against_one_request(jobs.ui_history, 100_000),
    "Memory: 100,000 rows x 2 steps": memory(jobs.rows, 100_000, 150),
    **{
        f"10x: {name}": against_size(make, size, size // 10, "a tenth of it", MAX_GROWTH)
        for name, (make, size) in _SCALED.items()
    },
}
