"""`finally` removes what its own steps made, and nothing else."""

import itertools

import pytest
from support.flows import write_flow

DROP = 'finally: [{name: drop, request: {method: DELETE, url: "$URL/{{id}}"}}]'
MAKE = "- {name: %s, request: {method: POST, url: %s}, capture: {id: $.id}, continueOnError: true}\n"


@pytest.fixture
def store(serve):
    ids = itertools.count(1)

    def handler(request):
        return (201, {}, {"id": next(ids)}) if request.path == "/new" else (404, {}, {})

    server = serve(handler)
    server.deleted = lambda: [request.path for request in server.requests if request.method == "DELETE"]
    return server


def test_each_turn_of_an_include_removes_its_own(klaus, store):
    write_flow(klaus, store.url, MAKE % ("make", '"$URL/{{item}}"'), "lib.yaml", DROP)
    steps = "- {name: lib, include: lib.yaml, forEach: {in: [new, refused, new]}}\n" + MAKE % ("other", "$URL/new")
    write_flow(klaus, store.url, steps)
    assert klaus.run("run", "flow.yaml").statuses[-3:] == ["passed", "skipped", "passed"]
    assert store.deleted() == ["/2", "/1"]


def test_a_later_miss_does_not_cost_the_cleanup(klaus, store):
    write_flow(klaus, store.url, MAKE % ("a", "$URL/new") + MAKE % ("b", "$URL/refused"), head=DROP)
    klaus.run("run", "flow.yaml")
    assert store.deleted() == ["/1"]


@pytest.mark.parametrize("source", ["vars: {id: precious}", "needs: [lib.yaml]"])
def test_a_name_from_elsewhere_does_not_stand_in_for_a_capture(klaus, store, source):
    write_flow(klaus, store.url, MAKE % ("shared", "$URL/new"), "lib.yaml")
    gate = "- {name: gate, request: {method: GET, url: $URL}, assert: {status: 200}}\n"
    write_flow(klaus, store.url, gate + MAKE % ("own", "$URL/new"), head=f"{source}\n{DROP}")
    assert klaus.run("run", "flow.yaml").statuses[-2:] == ["skipped", "skipped"]
    assert store.deleted() == []


def test_cleanup_keeps_a_token_that_was_never_renewed(klaus, store):
    steps = """
        - {name: gate, request: {method: GET, url: $URL}, assert: {status: 200}}
        - {name: renew, request: {method: POST, url: $URL/new}, capture: {token: $.id}}
    """
    drop = 'finally: [{name: drop, request: {method: DELETE, url: $URL/x, auth: {bearer: "{{token}}"}}}]'
    write_flow(klaus, store.url, steps, head=drop)
    klaus.run("run", "flow.yaml", "--var", "token=first")
    assert store.requests[-1].headers["Authorization"] == "Bearer first"


def test_later_and_included_captures_do_not_redirect_a_cleanup(klaus, store):
    head = 'vars: {name: mine}\nfinally: [{name: drop, request: {method: DELETE, url: "$URL/{{name}}/{{id}}"}}]'
    write_flow(klaus, store.url, MAKE % ("make", "$URL/new"), "lib.yaml", head)
    later = "- {name: later, request: {method: POST, url: $URL/new}, capture: {name: $.id}}"
    write_flow(klaus, store.url, MAKE % ("own", "$URL/new") + "- {name: lib, include: lib.yaml}\n" + later, head=DROP)
    assert klaus.run("run", "flow.yaml").code == 0
    assert store.deleted() == ["/1", "/mine/2"]
