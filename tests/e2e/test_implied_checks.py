"""What fails a step although it does not assert it."""

import pytest
from support.flows import always, echo, steps_of, write_flow

SSE = {"Content-Type": "text/event-stream"}
ABSENT = "{body: [{path: $.gone, exists: false}]}"
STATUS_VERDICTS = {
    (500, ""): "failed",
    (503, "assert: {body: [{path: $.method, equals: GET}]}"): "failed",
    (500, "capture: {code: {status: true}}"): "failed",
    (500, f"loop: {{until: {ABSENT}}}"): "failed",
    (500, "loop: {until: {status: 404}}"): "failed",
    (404, f"assert: {ABSENT}"): "failed",
    (404, f"loop: {{until: {ABSENT}}}"): "failed",
    (401, "assert: {bodyText: {not: {contains: secret}}, duration: {maxMs: 60000}}"): "failed",
    (403, "assert: {headers: [{name: x-debug, exists: false}], body: [{path: $.method, notEquals: PUT}]}"): "failed",
    (401, "assert: {body: [{path: '$[?@.blocked]', length: {lt: 1}}]}"): "failed",
    (401, "assert: {body: [{path: '$[?@.blocked]', via: length, equals: 0}]}"): "failed",
    (401, "assert: {url: {not: {contains: login}}}"): "failed",
    (401, "assert: {bodySchema: {not: {required: [password]}}}"): "failed",
    (429, "loop: {until: {body: [{path: $, length: {lt: 50}}]}}"): "failed",
    (429, "set: {n: 0}, loop: {until: {values: [{value: '{{n}}', equals: 0}]}}"): "failed",
    (400, "assert: {body: [{path: $.method, length: {lt: 50}}]}"): "passed",
    (500, "assert: {status: any}"): "passed",
    (500, "assert: {status: 5xx}"): "passed",
    (404, "loop: {until: {status: 404}}"): "passed",
    (404, ""): "passed",
    (404, "assert: {body: [{path: $.gone, exists: false}, {path: $.method, equals: GET}]}"): "passed",
    (404, "assert: {status: any, body: [{path: $.gone, exists: false}]}"): "passed",
    (200, f"assert: {ABSENT}"): "passed",
}
GRAPHQL_VERDICTS = {
    "{status: 200}": "failed",
    "{status: any}": "failed",
    "{body: [{path: $.data.errors, equals: []}]}": "failed",
    "{body: [{path: $, subset: {data: {}}}]}": "failed",
    "{graphqlErrors: true}": "passed",
    "{status: [200, 400]}": "passed",
    "{body: [{path: '$.errors[0].message', equals: boom}]}": "passed",
    "{body: [{path: $, subset: {errors: [{message: boom}]}}]}": "passed",
    "{bodySchema: {required: [errors]}}": "passed",
}


def test_a_status_that_is_not_asserted(klaus, serve):
    steps = [
        f"- {{name: s{n}, continueOnError: true, request: {{method: GET, url: $URL/status/{status}}}, {rest}}}"
        for n, (status, rest) in enumerate(STATUS_VERDICTS)
    ]
    write_flow(klaus, serve(echo).url, "\n".join(steps))
    result = klaus.run("run", "flow.yaml")
    assert dict(zip(STATUS_VERDICTS, result.statuses)) == STATUS_VERDICTS
    [failure] = steps_of(result)[0]["assertions"]
    assert (failure["kind"], failure["actual"], failure["location"]) == ("status", 500, "flow.yaml:4")


@pytest.mark.parametrize(("xpath", "count", "status"), [("//Key", 0, "failed"), ("//Code", 1, "passed")])
def test_a_count_of_no_nodes_looks_for_absence(klaus, serve, xpath, count, status):
    server = serve(lambda request: (403, {"Content-Type": "text/xml"}, "<Error><Code/></Error>"))
    checks = f"{{body: [{{xpath: 'count({xpath})', equals: {count}}}]}}"
    write_flow(klaus, server.url, f"- {{name: a, request: {{method: GET, url: $URL}}, assert: {checks}}}")
    assert klaus.run("run", "flow.yaml").statuses == [status]


@pytest.mark.parametrize(
    ("headers", "body", "rest", "status"),
    [
        ({"Content-Type": "text/plain"}, '{"errors": [1]}', "", "failed"),
        ({"Content-Type": "text/plain"}, '{"data": 1}', "", "passed"),
        ({"Content-Type": "text/html"}, "<p>Log in", "assert: {status: 200}", "failed"),
        ({"Content-Type": "text/html"}, "<p>Log in", "assert: {bodyText: {contains: Log}}", "passed"),
        ({"Content-Encoding": "br"}, {"data": 1}, "", "failed"),
        (SSE, 'data: {"data": 1}\n\n', "sse: {}", "passed"),
        (SSE, 'data: {"errors": [1]}\n\n', "sse: {}", "failed"),
        (SSE, 'data: {"errors": [1]}\n\n', "sse: {}, assert: {events: [{path: $.errors, length: 1}]}", "passed"),
    ],
)
def test_graphql_errors_outside_a_json_body(klaus, serve, headers, body, rest, status):
    server = serve(always(body, headers=headers))
    write_flow(klaus, server.url, f"- {{name: a, request: {{url: $URL, graphql: {{query: '{{ me }}'}}}}, {rest}}}")
    assert klaus.run("run", "flow.yaml").statuses == [status]


def test_a_server_error_is_retried(klaus, serve):
    statuses = iter([503, 500, 200])
    server = serve(lambda request: (next(statuses), {}, {}))
    write_flow(klaus, server.url, "- {name: up, request: {method: GET, url: $URL}, retry: {count: 5, intervalMs: 0}}")
    assert (klaus.run("run", "flow.yaml").statuses, len(server.requests)) == (["passed"], 3)


def test_graphql_errors_that_are_not_asserted(klaus, serve):
    request = "request: {url: $URL, graphql: {query: '{ me }'}}, continueOnError: true"
    steps = [f"- {{name: s{n}, {request}, assert: {checks}}}" for n, checks in enumerate(GRAPHQL_VERDICTS)]
    server = serve(always({"data": {"errors": []}, "errors": [{"message": "boom"}]}))
    write_flow(klaus, server.url, "\n".join(steps))
    result = klaus.run("run", "flow.yaml")
    assert dict(zip(GRAPHQL_VERDICTS, result.statuses)) == GRAPHQL_VERDICTS
    assert "boom" in steps_of(result)[0]["assertions"][0]["message"]


@pytest.mark.parametrize(
    "headers",
    [{"Content-Encoding": "br"}, {"Content-Encoding": "gzip, br"}, {"Content-Type": "text/html; charset=x-none"}],
)
def test_no_check_passes_on_a_body_that_was_not_decoded(klaus, serve, headers):
    checks = [
        "bodyText: {not: {contains: secret}}",
        "body: [{path: $, contains: a}]",
        "body: [{xpath: //secret, exists: false}]",
        "bodySchema: {type: string}",
        "snapshot: {}",
    ]
    request = "request: {method: GET, url: $URL}, continueOnError: true"
    steps = [f"- {{name: s{n}, {request}, assert: {{{check}}}}}" for n, check in enumerate(checks)]
    write_flow(klaus, serve(always("<a/>", headers={"Content-Type": "text/html", **headers})).url, "\n".join(steps))
    statuses = klaus.run("run", "flow.yaml", "--update-snapshots").statuses
    assert len(statuses) == len(checks)
    assert "passed" not in statuses


def test_letters_in_an_undeclared_charset_are_not_taken_for_absent(klaus, serve):
    checks = {"not: {contains: café}": "failed", "notEquals: café": "failed", "not: {contains: tea}": "passed"}
    request = "request: {method: GET, url: $URL}, continueOnError: true"
    steps = [f"- {{name: s{n}, {request}, assert: {{bodyText: {{{check}}}}}}}" for n, check in enumerate(checks)]
    server = serve(always("café".encode("latin-1"), headers={"Content-Type": "text/plain"}))
    write_flow(klaus, server.url, "\n".join(steps))
    assert dict(zip(checks, klaus.run("run", "flow.yaml").statuses)) == checks
