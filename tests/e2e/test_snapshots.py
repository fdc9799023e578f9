"""Snapshots: stored only on request, compared by path, and free of secrets."""

import json

import pytest
from support.flows import steps_of, write_flow

ORDER = {"id": 7, "lines": [{"id": "a", "n": 1}], "accessToken": "plum-tree-42-orchard", "note": "pear-tree-77"}
STORED = "__snapshots__/flow/order"
XML = {"Content-Type": "application/xml"}


@pytest.fixture
def answer(klaus, serve):
    """A flow of one step. Change the list to change the server's answer."""
    current = [200, {}, ORDER]
    url = serve(lambda request: tuple(current)).url

    def write(snapshot="{}", rest=""):
        step = f"- {{name: order, request: {{method: GET, url: $URL}}, assert: {{snapshot: {snapshot}}}, {rest}}}"
        write_flow(klaus, url, step)
        return current

    return write


def differing_paths(result):
    assert result.code == 4, result
    return [each["path"] for each in steps_of(result)[0]["assertions"][-1]["differences"]]


def test_json(klaus, answer):
    current = answer("{ignore: [$..id]}", "capture: {note: {path: $.note, secret: true}}")
    missing = klaus.run("run", "flow.yaml")
    assert (missing.code, "--update-snapshots" in missing.stdout) == (4, True)
    assert not (klaus.root / "__snapshots__").exists()

    assert klaus.run("run", "flow.yaml", "--update-snapshots").code == 0
    lines = [{"id": "(ignored string)", "n": 1}]
    stored = {"id": "(ignored number)", "lines": lines, "accessToken": "***", "note": "***"}
    assert klaus.read(f"{STORED}.json") == json.dumps(stored, indent=2) + "\n"

    current[2] = {**ORDER, "id": 8, "accessToken": "another-token-entirely"}
    assert klaus.run("run", "flow.yaml").code == 0
    current[2] = {**ORDER, "id": "8", "lines": [{"n": 2}], "more": None}
    assert differing_paths(klaus.run("run", "flow.yaml")) == ["$.id", "$.lines[0].id", "$.lines[0].n", "$.more"]


def test_xml(klaus, answer):
    current = answer("{ignore: [//Id, //@at]}")
    current[1:] = (
        XML,
        '<r xmlns="urn:a" at="1"><Id>1</Id><K>a&amp;b</K><K>c</K><p>x <b>y</b></p><Password>pw</Password></r>',
    )
    assert klaus.run("run", "flow.yaml", "--update-snapshots").code == 0
    assert klaus.read(f"{STORED}.xml").split("\n") == [
        '<r at="(ignored)" xmlns="urn:a">',
        *(
            "  <Id>(ignored)</Id>",
            "  <K>a&amp;b</K>",
            "  <K>c</K>",
            "  <p>x <b>y</b></p>",
            "  <Password>***</Password>",
        ),
        *("</r>", ""),
    ]
    current[2] = current[2].replace("<Id>1", "\n <!-- new -->\n<Id>2").replace('at="1"', 'at="2"')
    assert klaus.run("run", "flow.yaml").code == 0
    current[2] = current[2].replace("<K>c", "<K>d").replace(' at="2"', "")
    assert differing_paths(klaus.run("run", "flow.yaml")) == ["/r/@at", "/r/K[2]"]


def test_text_as_git_checks_it_out(klaus, answer):
    current = answer("{file: expected/page.txt}")
    current[1:] = {"Content-Type": "text/plain"}, "one\ntwo"
    klaus.write("expected/page.txt", "\ufeffone\r\ntwo\r\n")
    assert klaus.run("run", "flow.yaml").code == 0
    current[2] = "one\n2\nthree"
    assert differing_paths(klaus.run("run", "flow.yaml")) == ["line 2", "line 3"]


def test_a_failed_step_updates_nothing(klaus, answer):
    answer()[0] = 500
    assert klaus.run("run", "flow.yaml", "--update-snapshots").code == 4
    assert not (klaus.root / "__snapshots__").exists()


def test_each_row_has_its_own_unless_a_file_is_named(klaus, serve):
    url = serve(lambda request: (200, {}, {"path": request.path})).url
    klaus.write("users.csv", "user\nann\nbob\n")
    step = "- {name: order, request: {method: GET, url: '$URL/{{user}}'}, assert: {snapshot: %s}}"
    write_flow(klaus, url, step % "{}")
    assert klaus.run("run", "flow.yaml", "--data", "users.csv", "--update-snapshots").code == 0
    assert "/bob" in klaus.read(f"{STORED}.users-2.json")
    assert klaus.run("run", "flow.yaml", "--data", "users.csv", "--jobs", "2").code == 0

    write_flow(klaus, url, step % "{file: one.json}")
    for _ in range(2):
        updated = klaus.run("run", "flow.yaml", "--data", "users.csv", "--update-snapshots")
        assert (updated.statuses, "/ann" in klaus.read("one.json")) == (["passed", "failed"], True)


def test_a_replay_is_held_to_the_snapshot_as_it_is_now(klaus, answer):
    answer()
    assert klaus.run("run", "flow.yaml", "--update-snapshots", "--record", "tape").code == 0
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 0
    klaus.write(f"{STORED}.json", klaus.read(f"{STORED}.json").replace("7", "8", 1))
    assert differing_paths(klaus.run("run", "flow.yaml", "--replay", "tape")) == ["$.id"]


@pytest.mark.parametrize(
    ("snapshot", "rest"),
    [
        ("{file: flow.yaml}", ""),
        ("{ignore: [$]}", ""),
        ("{ignore: ['$[']}", ""),
        ("{}", "loop: {until: {snapshot: {}}}"),
    ],
)
def test_mistakes_are_refused_at_load(klaus, answer, snapshot, rest):
    answer(snapshot, rest)
    assert klaus.run("run", "flow.yaml", "--update-snapshots").code == 2
