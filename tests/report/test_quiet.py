"""`run --quiet`."""

import jsonschema
import pytest
from support.flows import echo, steps_of, write_flow


def refusing(request):
    body = {"detail": "Not authenticated", "path": request.path, "trace": f"t{id(request)}", "help": "x" * 600}
    return 401, {f"X-Header-{number}": "v" * 40 for number in range(12)}, body


@pytest.fixture
def fifty(klaus, serve):
    url = serve(refusing).url
    for number in range(50):
        first = (
            f"- {{name: first, request: {{method: GET, url: $URL/r{number}}}, assert: {{status: {200 + number % 3}}}}}"
        )
        later = "".join(f"\n- {{name: {name}, request: {{method: GET, url: $URL}}}}" for name in ("second", "third"))
        write_flow(klaus, url, first + later, f"api/resource-{number:02}.yaml")


def test_fifty_failures_of_one_cause_are_one_example_in_text(klaus, fifty):
    result = klaus.run("run", "api", "--quiet", "--text")
    assert (result.code, result.stdout.count("FAIL"), result.stdout.count("SKIP")) == (4, 1, 1)
    for part in ("but got 401", "Not authenticated", "49 more steps: api/resource-01.yaml:4", "SKIP 100 steps"):
        assert part in result.stdout
    assert len(result.stdout) <= 1500


def test_fifty_failures_of_one_cause_are_one_example_in_json(klaus, fifty):
    result = klaus.run("run", "api", "--quiet", "--report", "junit")
    [step] = steps_of(result)
    assert (step["response"]["status"], step["sameCause"]["count"], len(step["sameCause"]["places"])) == (401, 49, 49)
    assert result.json["summary"]["failed"] == klaus.read("klaus-report.xml").count("<failure") == 50
    assert len(result.stdout) <= 3000
    jsonschema.validate(result.json, klaus.run("schema", "-t", "run-report").json)


def test_different_causes_stay_apart(klaus, serve):
    def answer(request):
        return (500, {}, {"error": request.query["why"]}) if request.query else echo(request)

    targets = ["/?why=disk", "/?why=disk", "/?why=lock", "/status/404"]
    steps = [f"request: {{method: GET, url: '$URL{target}'}}, assert: {{status: 200}}" for target in targets]
    steps += [f"request: {{method: GET, url: $URL}}, assert: {{body: [{{path: $.{key}, equals: 1}}]}}" for key in "aab"]
    steps += [f"request: {{method: GET, url: 'http://127.0.0.1:1/{path}'}}" for path in ("1", "orders")]
    steps += ["request: {method: GET, url: $URL}, capture: {id: $.id}"] * 2
    listed = "".join(f"- {{name: s{number}, continueOnError: true, {step}}}\n" for number, step in enumerate(steps))
    write_flow(klaus, serve(answer).url, listed)
    found = steps_of(klaus.run("run", "flow.yaml", "-q"))
    counts = {step["name"]: step.get("sameCause", {}).get("count", 0) for step in found}
    assert counts == {"s0": 1, "s2": 0, "s3": 0, "s4": 1, "s6": 0, "s7": 1, "s9": 1}


def test_rows_that_fail_alike_are_listed_as_ranges(klaus, serve):
    step = "- {name: get, request: {method: GET, url: $URL}, assert: {body: [{path: $.method, equals: '{{want}}'}]}}"
    write_flow(klaus, serve(echo).url, step)
    klaus.write("rows.csv", "want\n" + "".join("GET\n" if row == 5 else f"v{row}\n" for row in range(1, 21)))
    printed = klaus.run("run", "flow.yaml", "--data", "rows.csv", "-q", "--text").stdout
    assert "same cause in 18 more steps: flow.yaml:4 (rows 2-4,6-20)\n" in printed


def test_a_run_that_passes_is_one_line(klaus, serve):
    write_flow(klaus, serve(echo).url, "- {name: get, request: {method: GET, url: $URL}}")
    printed = klaus.run("run", "flow.yaml", "-q", "--text").stdout
    assert (printed.count("\n"), printed.startswith("1 flow, 1 step: 1 passed")) == (1, True)
