"""Work for klaus and for the floor. Most take a size, so that they can also be timed at ten times that."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

from bench import documents
from bench.measure import PYTHON, SCRIPTS, Job, Unavailable

BOX = Path(__file__).resolve().parents[3] / "shared/data/openapi/box/openapi.json"
AUTHORIZED = {"Authorization": "Bearer {{env.BENCH_TOKEN}}"}


def floor(bench, units=1, steps=1, path="/items", jobs=1, tls=False):
    port, trust = (bench.tls_port, [bench.certificate]) if tls else (bench.port, [])
    command = [*PYTHON, SCRIPTS / "floor_steps.py", port, path, units, steps, jobs, *trust]
    return Job(command, bench.folder({}), units * steps)


def catalogue_floor(bench, items):
    return Job([*PYTHON, SCRIPTS / "floor_get.py", bench.port, f"/catalogue/{items}"], bench.folder({}), 1)


def cold(job):
    """The same job with an empty parse cache, which lives in the home folder."""
    return replace(job, fresh=(*job.fresh, ".home"))


def run(bench, files, arguments, steps):
    def all_passed(stdout):
        report = json.loads(stdout)
        return report["status"] == "passed" and report["summary"]["passed"] == report["summary"]["steps"] == steps

    folder = bench.folder({**documents.environment(bench.url), **files})
    return Job([*bench.klaus, "run", *arguments], folder, steps, all_passed)


def flows(bench, files, steps=10):
    texts = documents.flow_files(files, steps)
    return run(bench, texts, list(texts), files * steps)


def without_bytecode(bench):
    job, zipapp = flows(bench, 1, 1), bench.klaus[-1]
    with zipfile.ZipFile(zipapp) as whole, zipfile.ZipFile(job.folder / "klaus.pyz", "w") as part:
        for entry in whole.infolist():
            if not entry.filename.startswith(("bytecode/", "__main__.pyc")):
                part.writestr(entry, whole.read(entry))
    return replace(job, command=["klaus.pyz" if word == zipapp else word for word in job.command])


def without_environment(bench):
    flow = documents.plain_flow("one", 1).replace("env: local\n", "")
    return run(bench, {"flow.yaml": flow}, ["flow.yaml", "--var", f"baseUrl={bench.url}", "--var", "user=user0"], 1)


def rows(bench, count, *arguments, steps=2, flow=None, files=None):
    flow = flow or documents.plain_flow("rows", steps)
    files = {"flow.yaml": flow, "rows.json": documents.json_rows(count), **(files or {})}
    return run(bench, files, ["flow.yaml", "--data", "rows.json", *arguments], count * steps)


def csv_rows(bench, count):
    files = {"flow.yaml": documents.plain_flow("rows", 2), "rows.csv": documents.csv_rows(count)}
    return run(bench, files, ["flow.yaml", "--data", "rows.csv"], count * 2)


def https_rows(bench, count, steps=2):
    if not bench.certificate:
        raise Unavailable("needs openssl")
    environment = documents.environment(f"https://127.0.0.1:{bench.tls_port}")
    return rows(bench, count, "--cacert", bench.certificate, steps=steps, files=environment)


def schema_rows(bench, count):
    return rows(bench, count, flow=documents.plain_flow("rows", 2, schema=documents.ITEM_SCHEMA))


def secret_rows(bench, count):
    """50 secrets, which a flow of 50 steps sends in turn; `count` is in pairs of requests, as for `rows`."""
    steps = [documents.step("secrets", n, token=f"env.SECRET_{n}") for n in range(50)]
    job = rows(bench, count * 2 // 50, steps=50, flow=documents.flow("secrets", steps))
    return replace(job, env={f"SECRET_{n}": documents.run_id(n) for n in range(50)})


def token_rows(bench, count):
    login = documents.step("token", 0, path="/login", capture="token")
    call = documents.step("token", 1, token="token", previous="login")
    return rows(bench, count, flow=documents.flow("token", [login, call]))


def reported_rows(bench, count, report):
    job = rows(bench, count, "--report", report, "--report-file", "out/report")
    written = job.folder / "out/report"
    return replace(job, fresh=(".klaus", "out"), check=lambda out: job.check(out) and written.stat().st_size > 0)


def text_rows(bench, count):
    return replace(rows(bench, count, "--text"), check=lambda stdout: f": {count * 2} passed (" in stdout)


def github_rows(bench, count):
    job = rows(bench, count, "--report", "github")
    return replace(job, env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(job.folder / "summary.md")})


def contract_rows(bench, count):
    return rows(bench, count, "--openapi", "openapi.json", files={"openapi.json": documents.contract()})


def replayed_rows(bench, count):
    job = rows(bench, count)
    bench.run(replace(job, command=[*job.command, "--record", "tape"]))
    return replace(job, command=[*job.command, "--replay", "tape"], requests=0)


def replay_misses(bench, count):
    """Every row asks for a URL that the cassette lacks, and is told the nearest one."""
    job = rows(bench, count, flow=documents.plain_flow("rows", 1, path="/items?user={{user}}"), steps=1)
    bench.run(replace(job, command=[*job.command, "--record", "tape"]))
    (job.folder / "rows.json").write_text(json.dumps([{"user": f"other{n}"} for n in range(count)]))

    def all_missed(stdout):
        return json.loads(stdout)["summary"]["error"] == count

    return replace(job, command=[*job.command, "--replay", "tape"], requests=0, check=all_missed, exit_code=3)


def single_step(bench, **fields):
    return run(bench, {"flow.yaml": documents.single_step_flow(**fields)}, ["flow.yaml"], 1)


def request_to(path, method="GET", **fields):
    return {"method": method, "url": "{{baseUrl}}" + path, "headers": AUTHORIZED, **fields}


def catalogue(bench, items, **checks):
    body = [{"path": "$.count", "equals": items}, {"path": "$.items[7].name", "equals": "item 7"}]
    checks = {"status": 200, "headers": [{"name": "content-type", "contains": "json"}], "body": body, **checks}
    request = request_to(f"/catalogue/{items}")
    return single_step(bench, request=request, capture={"id": "$.items[0].id"}, **{"assert": checks})


def filtered_catalogue(bench, items):
    return catalogue(bench, items, body=[{"path": "$.items[?@.price > 999 && @.id >= 0].id", "length": items // 1000}])


def descended_catalogue(bench, items):
    return catalogue(bench, items, body=[{"path": "$..code", "length": items}])


def schema_catalogue(bench, items):
    members = {"id": {"type": "integer"}, "name": {"type": "string"}, "price": {"type": "number", "minimum": 0}}
    item = {"type": "object", "required": list(members), "properties": members}
    return catalogue(bench, items, bodySchema={"type": "object", "properties": {"items": {"items": item}}})


def events(bench, count):
    checks = {"eventCount": {"equals": count}, "events": [{"path": "$.n", "equals": count - 1}]}
    return single_step(bench, request=request_to(f"/events/{count}"), sse={"maxEvents": count}, **{"assert": checks})


def messages(bench, count):
    ws = {"url": f"ws://127.0.0.1:{bench.port}/messages/{count}", "headers": AUTHORIZED, "maxMessages": count}
    checks = {"messageCount": {"equals": count}, "messages": [{"path": "$.n", "equals": count - 1}]}
    return single_step(bench, ws=ws, **{"assert": checks})


def upload(bench, megabytes, multipart=False):
    body = {"multipart": {"file": {"file": "big.bin"}}} if multipart else {"bodyFile": "big.bin"}
    checks = {"body": [{"path": "$.size", "gte": megabytes * 10**6}]}
    job = single_step(bench, request=request_to("/upload", "POST", **body), **{"assert": checks})
    with open(job.folder / "big.bin", "wb") as file:
        file.truncate(megabytes * 10**6)
    return job


def download(bench, megabytes):
    job = single_step(
        bench, request=request_to(f"/download/{megabytes}", saveTo="big.bin"), **{"assert": {"status": 200}}
    )
    saved = job.folder / "big.bin"
    return replace(job, check=lambda stdout: job.check(stdout) and saved.stat().st_size == megabytes * 10**6)


def validate(bench, files):
    folder = bench.folder({**documents.environment(bench.url), **documents.flow_files(files, 10)})
    valid = [True] * files
    return Job(
        [*bench.klaus, "validate"], folder, check=lambda out: [f["valid"] for f in json.loads(out)["files"]] == valid
    )


def loaded(bench, iterations):
    job = rows(bench, 100)
    command = [*bench.klaus, "load", "flow.yaml", "--data", "rows.json", "--users", 8, "--iterations", iterations]
    return replace(job, command=command, requests=2 * iterations, check=lambda out: json.loads(out)["load"]["steps"])


def merged_shards(bench, count):
    job = rows(bench, count)
    for shard in (1, 2):
        share = replace(job, command=[*job.command, "--shard", f"{shard}/2"], requests=count, check=bool)
        bench.run(share)
        (job.folder / f"{shard}.json").write_bytes((bench.scratch / "stdout").read_bytes())
    return replace(job, command=[*bench.klaus, "report", "1.json", "2.json", "--json"], requests=0)


def _with_history(bench, entries, command, check):
    job = Job(command, bench.folder({}), check=check, fresh=())
    documents.write_history(job.folder, entries)
    return job


def _has_length(length):
    return lambda stdout: len(json.loads(stdout)) == length


def history_last(bench, entries):
    return _with_history(bench, entries, [*bench.klaus, "history", "--last", "20"], _has_length(20))


def history_show(bench, entries):
    return _with_history(bench, entries, [*bench.klaus, "history", "show", documents.run_id(0)], _has_length(10))


def _write_flows(bench, files, *arguments, at_least):
    folder = bench.folder(files)

    def wrote_them(stdout):
        return sum(path.read_text().count("url:") for path in folder.glob("out/**/*.yaml")) >= at_least

    return cold(Job([*bench.klaus, *arguments, "--out-dir", "out"], folder, check=wrote_them, fresh=("out",)))


def generate_box(bench):
    if not BOX.is_file():
        raise Unavailable("needs ../shared")
    text = BOX.read_text()
    return _write_flows(bench, {"box.json": text}, "generate", "box.json", at_least=len(json.loads(text)["paths"]))


def generate_yaml(bench, operations):
    files = {"openapi.yaml": documents.openapi_yaml(operations)}
    return _write_flows(bench, files, "generate", "openapi.yaml", at_least=operations)


def import_postman(bench, requests):
    files = {"items.json": documents.postman_collection(bench.url, requests)}
    return _write_flows(bench, files, "import", "items.json", at_least=requests)


def _driven(bench, count, method, path, *arguments):
    return [*PYTHON, SCRIPTS / "drive.py", count, method, path, *bench.klaus, *arguments, "--port", "0"]


def mock(bench, requests):
    command = _driven(bench, requests, "POST", "/items", "mock", "--openapi", "openapi.json")
    return Job(command, bench.folder({"openapi.json": documents.contract()}), check=lambda out: json.loads(out)["ok"])


def ui_flows(bench, files):
    command = _driven(bench, 1, "GET", "/api/flows", "ui", "--no-open")
    return Job(command, bench.folder(documents.flow_files(files, 10)), check=_has_length(files))


def ui_history(bench, entries):
    command = _driven(bench, 1, "GET", "/api/history?limit=20", "ui", "--no-open")
    return _with_history(bench, entries, command, lambda stdout: len(json.loads(stdout)["entries"]) == 20)
