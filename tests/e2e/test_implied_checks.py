"""What fails a step although it does not assert it."""

import pytest
from support.flows import always, echo, steps_of, write_flow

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
