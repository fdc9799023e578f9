import subprocess
import sys
from pathlib import Path

import pytest

from klaus.core.errors import ExpressionError, StepError
from klaus.core.values import MISSING, equal, parse_json
from klaus.lang.jsonpath import select as jsonpath_select
from klaus.lang.jsonpath.path import compile_path

REPO = Path(__file__).resolve().parents[3]
SUITE = REPO.parent / "shared" / "data" / "jsonpath" / "cts.json"
FLEET = parse_json("""{
  "depot-id": 7, "home port": "Bergen", "flag": "a😀", "none": null, "$ref": "#", "codes": {"200": "ok"},
  "hull": {"length": 30}, "decks": ["upper", "main", "lower"], "limit": 2,
  "boats": [
    {"id": 1, "name": "Tern", "crew": 0, "ready": true, "tags": ["fast"], "serial": 9007199254740993},
    {"id": 2, "name": "Auk", "crew": "4", "ready": 1, "tags": [], "serial": 0.10000000000000000001},
    {"id": 3, "name": "Skua (old)", "crew": null, "engine": {"power": 9.5}}
  ]
}""")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("$", FLEET),
        ("$.depot-id", 7),
        ("$.home port", "Bergen"),
        ('$["home port"]', "Bergen"),
        ("$.$ref", "#"),
        ("hull.length", 30),
        ("$.hull[length]", 30),
        ("$.none", None),
        ("$.none.x", MISSING),
        ("$.codes.length", MISSING),
        ("$.codes[200]", "ok"),
        ("$.decks.1", "main"),
        ("$.decks.[1]", "main"),
        ("$.decks[-1]", "lower"),
        ("$.decks[-4]", MISSING),
        ("$.decks[3]", MISSING),
        ("$.decks.length", 3),
        ("$.flag.length", 3),
        ("$.flag[0]", "a"),
        ("$.decks[(@.length-1)]", "lower"),
        ("$.decks[(@.length-4)]", MISSING),
        ("$.decks[::-1]", ["lower", "main", "upper"]),
        ("$.decks[7:]", MISSING),
        ("$.boats[0][id,name]", [1, "Tern"]),
        ("$.boats[*]['id','engine']", [1, 2, 3, {"power": 9.5}]),
        ("$.boats[*].tags.length", [1, 0]),
        ("$..power", [9.5]),
        ("$.codes.*~", ["200"]),
        ("$.decks[*]~", [0, 1, 2]),
        ("$.hull~", "hull"),
        ("$.hull.length^", {"length": 30}),
        ("$..power^^.id", [3]),
        ("$..limit^^", MISSING),
        ("$.boats[?(@.id == 2)].length", MISSING),
        ("$.hull[?(@property == 'length')]", [30]),
        ("$.boats[?(@.tags[?(@property == 0)] && @property == 0)].id", [1]),
    ],
)
def test_find(path, expected):
    assert equal(compile_path(path).find(FLEET), expected)


@pytest.mark.parametrize(
    ("condition", "standard", "parenthesised"),
    [
        ("@.crew", [1, 2, 3], [2]),
        ("!@.crew", [], [1, 3]),
        ("@.tags", [1, 2], [1, 2]),
        ("@.crew == 4", [], [2]),
        ("@.crew > 3", [], [2]),
        ("@.ready == 1", [2], [1, 2]),
        ("@.ready == true", [1], [1, 2]),
        ("@.ready == null", [], [3]),
        ("@.tags.length == 1", [], [1]),
        ("length(@.tags) == 1", [1], [1]),
        ("@.tags.*", [1], [1]),
        ("count(@.tags.*) == 0 && @.id > $.limit", [3], [3]),
        ("@.engine.power > 9 || @.id == 1", [1, 3], [1, 3]),
        ("@.tags == $.boats[0].tags", [1], [1]),
        ("@.serial == 9007199254740992", [], []),
        ("@.serial == 9007199254740993", [1], [1]),
        ("@.serial > 0.1", [1, 2], [1, 2]),
        ("@.name == 'Skua (old)' || @.name == ')'", [3], [3]),
        (r"match(@.name, '\\p{Lu}\\w+')", [1, 2], [1, 2]),
        ("search(@.name, $.boats[2].name)", [], []),
    ],
)
def test_parentheses_choose_javascripts_meaning(condition, standard, parenthesised):
    assert compile_path(f"$.boats[?{condition}].id").matches(FLEET) == standard
    assert compile_path(f"$.boats[?({condition}) && (@)].id").matches(FLEET) == standard
    assert compile_path(f"$.boats[?({condition})].id").matches(FLEET) == parenthesised


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("@.ready === 1", [2]),
        ("@.ready !== undefined", [1, 2]),
        ("@.name.startsWith('T') || @.name.endsWith(')')", [1, 3]),
        ("@.absent.startsWith('T')", []),
        ("@.tags.includes('fast')", [1]),
        ("['Auk', 'Gull'].indexOf(@.name) !== -1", [2]),
        ("@.name.toLowerCase().trim().length === 3", [2]),
        ("@.name.match(/^t/i)", [1]),
        (r"@.name.match(/\((\w+)[)]/)[1] == 'old'", [3]),
        (r"!/\)/.test(@.name)", [1, 2]),
        ("@.id % 2 == 1 && @.id * 2 - 1 > @root.limit", [3]),
        ("(@.crew || 5) > 4", [1, 3]),
        ("typeof @.crew === 'string'", [2]),
        ("@.hasOwnProperty('engine')", [3]),
        ("@.serial + 1 === 9007199254740994", [1]),
    ],
)
def test_javascript_in_filters(condition, ids):
    assert compile_path(f"$.boats[?({condition})].id").matches(FLEET) == ids


def test_a_falsy_root_is_a_match():
    assert [compile_path("$").matches(value) for value in (0, None, MISSING)] == [[0], [None], []]


def test_a_malformed_regex_in_the_document_matches_nothing():
    assert compile_path("$[?search(@, @)]").find(["(", "a"]) == ["a"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("", "column 1: .* the path ends"),
        ("$.a[?(@.b ==", r'"\$\.a\[\?\(@\.b ==" at column 13: expected'),
        ("$.a.", "column 5: expected a name"),
        ("$a", "column 2"),
        ("@.a", "column 1"),
        ("$.a == 1", "column 4"),
        ("$['a", "column 3: the string is never closed"),
        ("$.a.length()", "only in a filter"),
        ("$.a.@string()", "only in a filter"),
        ("$^", "root has no parent"),
        ("$.a^^", "root has no parent"),
        ("$.*~.a", "must end the path"),
        ("$[?(@.a =~ /x/)]", "write search"),
        ("$[?(@.a = 1)]", 'write "=="'),
        ("$[?@.a === 1]", "wholly in parentheses"),
        ("$[?@.a.startsWith('x')]", "wholly in parentheses"),
        ("$[?(@.a == red)]", 'unknown word "red"'),
        ("$[?(@.a-b == 1)]", 'unknown word "b"'),
        ("$[?(@.a.startswith('x'))]", 'did you mean "startsWith"'),
        ("$[?(@.a.some(x => x))]", r"some\(\) is not supported"),
        ("$[?(@parent.a)]", "@parent is not supported"),
        ("$[?(@.* == 1)]", "several values"),
        ("$[?(@.a.match(/(/))]", "invalid regex"),
        ("$[?(@.a.match(/a/y))]", "flags"),
        ("$[?(@.a.match(/a/g).length > 1)]", "g flag"),
        ("$[?match(@.a, '(')]", "column 15: invalid regex"),
        ("$[?@.a == 1e9999999]", "out of range"),
        pytest.param("$" + "[?(@" * 30 + ")]" * 30, "limit of 20", id="deep"),
        pytest.param("$[?(" + "!" * 300 + "@)]", "limit of 200", id="operators"),
        pytest.param("$" + "[*]" * 4000, "limit of 10,000", id="long"),
    ],
)
def test_refusals_give_the_place_and_the_cause(path, message):
    with pytest.raises(ExpressionError, match=message):
        compile_path(path)


def test_paths_at_the_limits_work():
    assert compile_path("$" + "[?(@" * 9 + "[?(" + "-" * 200 + "@)]" + ")]" * 9).find(
        parse_json("[" * 10 + "1" + "]" * 10)
    )
    assert len(compile_path("$..*").find(parse_json("[" * 256 + "]" * 256))) == 255


@pytest.mark.parametrize(
    "path", ["$" + "[0,0]" * 40, "$" + "..*" * 20, "$" + "..*" * 20 + "~", "$..[?@..[?@..[?@..x]]]"]
)
def test_a_path_that_multiplies_its_matches_is_stopped(monkeypatch, path):
    monkeypatch.setattr(jsonpath_select, "MAX_VISITS", 10_000)
    with pytest.raises(StepError, match="limit of 10,000 values"):
        compile_path(path).find(parse_json("[" * 60 + "]" * 60))


def test_plain_paths_load_no_parser():
    program = """
import sys
from klaus.lang.jsonpath.path import compile_path
assert compile_path("$.a-b[0]['c'].length").find({"a-b": [{"c": "xy"}]}) == 2
print(*[name for name in sys.modules if name.startswith("klaus.lang.")])
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=REPO, capture_output=True, text=True)
    assert done.stdout.split() == ["klaus.lang.jsonpath", "klaus.lang.jsonpath.plain", "klaus.lang.jsonpath.path"]


@pytest.mark.skipif(not SUITE.is_file(), reason="the JSONPath compliance suite is absent")
def test_compliance_suite():
    cases = parse_json(SUITE.read_text(encoding="utf-8"))["tests"]
    assert len(cases) > 700
    assert [case["selector"] for case in cases if not complies(case)] == ["$.1"]


def complies(case):
    try:
        path = compile_path(case["selector"])
    except ExpressionError:
        return case.get("invalid_selector")
    if case.get("invalid_selector"):
        return False
    return any(equal(path.matches(case["document"]), result) for result in case.get("results") or [case["result"]])
