"""What scripts do not become."""

import random
import re

import pytest
from support.importing import Imported, collection, events, item, rows

CHECK = "pm.expect(d.a).to.eql(1)"


def imported(test=None, before=None, **rest):
    return Imported(collection(item("one", "http://h/", test, before), item("two", "http://h/{{x}}"), **rest))


@pytest.mark.parametrize(
    "script",
    [
        f"if (d.kind === 'x') {{ {CHECK} }}",
        f"if (d.kind) {{}} else {CHECK}",
        f"pm.test('t', () => {{ if (!d.kind) return; {CHECK} }})",
        f"d.kind && {CHECK}",
        f"d.kind ? {CHECK} : null",
        f"for (let i = 0; i < d.n; i++) {{ {CHECK} }}",
        f"while (d.n) {{ {CHECK} }}",
        f"switch (d.n) {{ case 1: {CHECK} }}",
        f"switch (d.n) {{ case 1: return }} {CHECK}",
        f"try {{ {CHECK} }} catch (e) {{}}",
        f"d.list.forEach(row => {{ {CHECK} }})",
        f"for (const n of [1, 2]) {{ if (d.n) break; {CHECK} }}",
        f"setTimeout(() => {{ {CHECK} }}, 10)",
        f"pm.sendRequest('http://h/', (error, response) => {{ {CHECK} }})",
        f"pm.test('t', function (done) {{ {CHECK}; done() }})",
        f"pm.test.skip('t', () => {{ {CHECK} }})",
        f"function never() {{ {CHECK} }}",
        f"d = other(); {CHECK}",
        f"if (d.wrapped) d = d.data\n{CHECK}",
        f"var alias = d; alias.a = 1; {CHECK}",
        "d.a.sort(); pm.expect(d.a[0]).to.eql(1)",
        "pm.expect(d.a === 1)",
        "pm.expect(d.a).to.be.truthy",
        "pm.expect(d.a).to.include.length.above(1)",
        "pm.response.to.have.jsonBody('d.a', undefined)",
        "pm.expect(d.a).to.equal({b: 1})",
        "pm.expect(d.a).to.eql(d.b)",
        "pm.expect(d.a || 'x').to.eql('x')",
        "pm.expect(d.a).to.match(/^a$/m)",
        "tests['t'] = d.a === 1 || d.b === 2",
        "tests['t'] = d.a != 1",
        "pm.expect(d.a.find(x => x.id == 1)).to.be.undefined",
        "pm.expect(d.a.filter(x => x.id > 1)).to.be.empty",
        "pm.expect(d.a.some(x => x.id === 1 && d.b === 2)).to.be.true",
        "pm.expect(d.a.map(x => x.id + 1)).to.include(2)",
        f"{CHECK}; }}",
    ],
)
def test_a_check_that_is_not_understood_is_noted_and_not_made(script):
    result = imported(f"var d = pm.response.json();\n{script}")
    assert "$.a" not in str(result.steps[0].get("assert"))
    assert "d.a" in "".join(note.source for note in result.notes)
    assert all(note.place.startswith("one, test script, line ") for note in result.notes)
    assert all(f"#   {line}" in result.text for note in result.notes for line in note.source.splitlines())


def test_the_statements_around_an_untranslated_one_are_kept():
    result = imported("pm.test('t', () => {\n  mystery()\n  pm.response.to.have.status(200)\n})")
    assert result.steps[0]["assert"] == {"status": 200}
    assert [(note.place, note.source) for note in result.notes] == [("one, test script, line 2", "mystery()")]


def test_an_inherited_script_runs_for_each_request_and_is_noted_once():
    result = imported(event=events("pm.response.to.be.success; postman.setNextRequest(null)"))
    assert [step["assert"] for step in result.steps] == [{"status": "2xx"}] * 2
    assert [note.place for note in result.notes] == ["the collection, test script, line 1"]


def test_a_conditional_capture_is_kept_and_noted():
    result = imported("if (pm.response.code === 200) { pm.globals.set('x', pm.response.json().a[0]['b-c']) }")
    assert result.steps[0]["capture"] == {"x": "$.a[0]['b-c']"}
    assert "assert" not in result.steps[0]
    assert "x is captured whatever the condition" in result.notes[0].reason


def test_a_generated_value_is_the_same_at_each_use():
    result = imported(before="pm.environment.set('x', 'u' + Date.now())", variable=rows(x=""))
    assert result.flow["vars"] == {"xGenerated": "u{{newTimestamp}}"}
    assert result.steps[1]["request"]["url"] == "http://h/{{xGenerated}}"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("pm.globals.set('x', pm.response.json().a)", 'collection variable "x" hides'),
        ("pm.expect(pm.response.text()).to.eql(pm.environment.get('x'))", "scope"),
        ("pm.globals.set('old', pm.variables.get('x')); pm.variables.set('x', pm.response.code)", "follows it"),
        ("pm.collectionVariables.unset('x')", "unset"),
        ("pm.response.to.have.status(200); pm.response.to.have.status(201)", "always fails"),
    ],
)
def test_what_postman_would_do_differently_is_noted(script, reason):
    (note,) = imported(script, variable=rows(x="1")).notes
    assert reason in note.reason


@pytest.mark.parametrize(
    "script",
    [
        "(" * 5000 + ")" * 5000,
        "pm.expect(1)" + ".to" * 20000,
        "var a = 'xx';" + "a = a + a;" * 60,
        "var a = [1];" + "a = [a, a];" * 60 + "pm.expect(pm.response.json()).to.eql(a)",
        "var a = responseCode.code > 1;" + "a = a && a;" * 60,
        "var a = [1,1,1,1,1,1,1,1,1,1];" + "a.forEach(x => {" * 9 + "})" * 9,
    ],
    ids=["nesting", "chain", "text", "value", "condition", "loops"],
)
def test_a_script_that_would_explode_is_noted(script):
    assert imported(script).notes


STARTS = [
    *("d", "d.a", "pm.response.text()", "pm.response.code", "pm.response.headers.get('H')", "pm.globals.get('x')"),
    *("Math.random()", "new Date()", "moment()", "Date.now()", "_.random(1, 5)", "'a:b'", '"it\'s"', "3", "1.5", "[1]"),
]
METHODS = [
    *(".a", "[0]", ".length", ".split(E)", ".pop()", ".trim()", ".slice(E, E)", ".substr(E)", ".toString(36)"),
    *(".add(E, 'days')", ".format(E)", ".getDate()", ".setDate(E)", ".setTime(E)", ".toISOString()", ".includes(E)"),
    *(f".{name}(x => C)" for name in ("some", "find", "filter", "map", "every")),
    *(" + E", " * E", " - E", " / 1000", " === E", " > E"),
]
FUNCTIONS = ["Math.floor", "parseInt", "btoa", "atob", "JSON.stringify", "JSON.parse", "String", "new Date", "!"]
CALLBACKS = ["x.a", "x === E", "x.a === E && x.b.trim() === E", "x.a === E && x.b === E", "x.a.some(y => y.b === E)"]
USES = ["pm.globals.set('x', E)", "pm.expect(E).to.eql(E)", "pm.expect(E).to.not.exist", "pm.expect(E).to.include(E)"]


def filled(chance, pattern, depth):
    pattern = pattern.replace("=> C", f"=> {chance.choice(CALLBACKS)}")
    return re.sub(r"\bE\b", lambda _: expression(chance, depth - 1), pattern)


def expression(chance, depth):
    text = chance.choice(STARTS)
    for _ in range(chance.randint(0, max(depth, 0))):
        if chance.random() < 0.2:
            text = f"{chance.choice(FUNCTIONS)}({text})"
        else:
            text = f"({text}){filled(chance, chance.choice(METHODS), depth - 1)}"
    return text


def test_any_expression_becomes_a_valid_flow_or_a_note(klaus):
    chance = random.Random(1)
    scripts = [f"const d = pm.response.json(); {filled(chance, chance.choice(USES), 4)}" for _ in range(1500)]
    text = collection(*(item("a", "http://h/{{x}}", script) for script in scripts))
    report = klaus.run("import", klaus.write("suite.json", text)).json
    assert [note for note in report["untranslated"] if "left out" in note["reason"]][:3] == []
    assert report["steps"] == len(scripts)
