"""`run --failed` and `run --until`."""

import json

import pytest
from support.flows import echo, named_statuses, write_flow


@pytest.fixture
def server(serve):
    """Answers 500 on the paths in `broken`."""
    broken = set()
    server = serve(lambda request: (500 if request.path in broken else 200, {}, {}))
    server.broken = broken
    return server


def flow(klaus, server, name, path=None, head=""):
    step = f"- {{name: get, request: {{method: GET, url: '$URL/{path or name}'}}, assert: {{status: 200}}}}"
    write_flow(klaus, server.url, step, f"api/{name}.yaml", head)


def rerun(klaus, server, *arguments, **options):
    server.requests.clear()
    result = klaus.run("run", "--failed", *arguments, **options)
    return result.code, [request.path for request in server.requests]


def test_failed_flows_are_run_again_until_they_pass(klaus, server):
    for name in "abc":
        flow(klaus, server, name)
    server.broken.update({"/a", "/c"})
    assert klaus.run("run", "api").code == 4
    server.broken.remove("/a")
    assert rerun(klaus, server, "api") == (4, ["/a", "/c"])
    server.broken.clear()
    assert rerun(klaus, server, "api/b.yaml") == (0, [])
    assert rerun(klaus, server, cwd="api") == (0, ["/c"])
    result = klaus.run("run", "--failed")
    assert (result.code, result.json["checkedNothing"], "no failures" in result.stderr) == (0, True, True)


def test_failed_rows_keep_their_numbers_and_their_data_file(klaus, server):
    flow(klaus, server, "login")
    flow(klaus, server, "item", "{{id}}", head="needs: [login.yaml]")
    klaus.write("rows.csv", "id\nx\ny\nz\n")
    server.broken.add("/y")
    klaus.run("run", "api/item.yaml", "--data", "rows.csv")
    assert rerun(klaus, server, "api/item.yaml", "--data", "rows.csv") == (4, ["/login", "/y"])
    assert [each.get("iteration") for each in klaus.run("run", "--failed").json["flows"]] == [None, 2]


def test_flows_that_a_failure_kept_from_running_count_as_not_passed(klaus, server):
    flow(klaus, server, "a")
    flow(klaus, server, "b", head="needs: [a.yaml]")
    flow(klaus, server, "c")
    for options, again in (([], ["/a", "/b"]), (["--bail"], ["/a", "/b", "/c"])):
        server.broken.add("/a")
        klaus.run("run", "api", *options)
        server.broken.clear()
        assert rerun(klaus, server, "api") == (0, again)


def test_a_failure_in_one_environment_is_not_cleared_in_another_unasked(klaus, server):
    flow(klaus, server, "a", "{{site}}", head="env: local")
    for name in ("local", "staging"):
        klaus.write(f"environments/{name}.yaml", f"site: {name}")
    server.broken.add("/staging")
    klaus.run("run", "api", "-e", "staging")
    assert rerun(klaus, server) == (1, [])
    assert rerun(klaus, server, "-e", "staging") == (4, ["/staging"])


@pytest.mark.parametrize("option", [["--var", "site=a"], ["--header", "X-Site: a"], ["--openapi", "api.json"]])
def test_a_rerun_asks_for_the_options_that_the_failure_had(klaus, server, option):
    flow(klaus, server, "a")
    paths = {"/a": {"get": {"responses": {"200": {"description": "ok"}}}}}
    klaus.write("api.json", json.dumps({"openapi": "3.0.0", "info": {"title": "t", "version": "1"}, "paths": paths}))
    server.broken.add("/a")
    klaus.run("run", "api", *option)
    refused = klaus.run("run", "--failed")
    assert (refused.code, option[0] in refused.stderr) == (1, True)
    assert rerun(klaus, server, *option) == (4, ["/a"])


def test_every_row_runs_again_once_rows_have_moved(klaus, server):
    flow(klaus, server, "item", "{{id}}")
    klaus.write("rows.csv", "id\nx\ny\n")
    server.broken.add("/y")
    klaus.run("run", "api", "--data", "rows.csv")
    klaus.write("rows.csv", "id\nw\nx\ny\n")
    assert rerun(klaus, server) == (4, ["/w", "/x", "/y"])
    assert rerun(klaus, server) == (4, ["/y"])


def test_without_history_there_is_nothing_to_go_by(klaus, server):
    flow(klaus, server, "a")
    assert rerun(klaus, server, "api") == (1, [])


STEPS = """
- {name: create, request: {method: POST, url: $URL/create}}
- {name: read, request: {method: GET, url: $URL/read}}
- {name: break, request: {method: GET, url: $URL/status/500}}
finally:
- {name: delete, request: {method: DELETE, url: $URL/delete}}
"""


def test_until_stops_after_the_step_and_cleans_up(klaus, serve):
    server = serve(echo)
    write_flow(klaus, server.url, STEPS)
    assert klaus.run("run", "flow.yaml").code == 4
    server.requests.clear()
    result = klaus.run("run", "flow.yaml", "--until", "read")
    assert (result.code, [each.path for each in server.requests]) == (0, ["/create", "/read", "/delete"])
    assert "break skipped" in named_statuses(result)
    assert klaus.run("run", "--failed").code == 4


def test_an_unknown_step_is_refused_before_anything_is_sent(klaus, serve):
    server = serve(echo)
    write_flow(klaus, server.url, STEPS)
    result = klaus.run("run", "flow.yaml", "--until", "raed")
    assert (result.code, server.requests, 'did you mean "read"' in result.stderr) == (1, [], True)


def test_rows_that_changed_places_all_run_again(klaus, server):
    flow(klaus, server, "item", "{{id}}")
    klaus.write("rows.csv", "id\nx\ny\n")
    server.broken.add("/y")
    klaus.run("run", "api", "--data", "rows.csv")
    klaus.write("rows.csv", "id\ny\nx\n")
    assert rerun(klaus, server) == (4, ["/y", "/x"])
    assert rerun(klaus, server) == (4, ["/y"])


def test_a_rerun_is_not_green_while_another_data_file_has_failures(klaus, server):
    flow(klaus, server, "item", "{{id}}")
    server.broken.update({"/x", "/y"})
    for name in "xy":
        klaus.run("run", "api", "--data", klaus.write(f"{name}.csv", f"id\n{name}\n"))
    server.broken.clear()
    assert [rerun(klaus, server) for _ in range(2)] == [(3, ["/y"]), (0, ["/x"])]
