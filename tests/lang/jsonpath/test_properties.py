import json
import random
import shutil
import subprocess

import pytest

from klaus.core.errors import ExpressionError
from klaus.core.values import MISSING, equal, parse_json, to_json
from klaus.lang.jsonpath.parser import parse_path
from klaus.lang.jsonpath.path import compile_path

SCALARS = parse_json('[0, 1, -2, 1.5, 1e400, 1e-9, "", "a", "1", " 2 ", "(", "é😀", true, false, null]')
NAMES = ["a", "b", "length", "0", "a-b", "é"]
SEGMENTS = [
    ".a",
    ".b",
    ".length",
    ".0",
    "[0]",
    "[-1]",
    "['a-b']",
    ".é",
    ".*",
    "..a",
    "..*",
    "[0,'a']",
    "[::-1]",
    "[?@.a]",
]
OPERANDS = ["@", "@.a", "@.b", "@.length", "0", "1", "1.5", "'1'", "'a'", "''", "true", "null", "undefined", "(-2)"]
OPERATORS = ["==", "!=", "===", "!==", "<", "<=", ">", ">=", "&&", "||", "+", "-", "*", "/", "%"]
FRAGMENTS = [
    *"$@.[]()?*,:'\"\\/^~! -e0\n\0😀\ud800",
    *SEGMENTS,
    *OPERANDS,
    *OPERATORS,
    *["[?(", ")]", "length(", "count(", "match(@,", "value(", ".match(/a/i)", ".includes(@)", ".trim()", ".toString()"],
    *["@property", "@root", "typeof ", "1e400", "9" * 30, "[(@.length-1)]", "/a/.test(", r"\u00e9"],
]


def document(rng, scalars=SCALARS, depth=0):
    kind = rng.choice([list, dict, *[None] * depth])
    if kind is None or depth == 4:
        return rng.choice(scalars)
    children = [document(rng, scalars, depth + 1) for _ in range(rng.randint(0, 4))]
    return children if kind is list else dict(zip(rng.sample(NAMES, 4), children))


def expression(rng, depth=0):
    if depth == 3 or rng.random() < 0.3 * depth:
        return rng.choice(["", "", "", "!", "- ", "+ ", "typeof "]) + rng.choice(OPERANDS)
    text = f"{expression(rng, depth + 1)} {rng.choice(OPERATORS)} {expression(rng, depth + 1)}"
    return f"({text})" if rng.random() < 0.5 else text


def damaged_path(rng):
    parts = ["$", *rng.choices(SEGMENTS, k=rng.randint(0, 2))]
    if rng.random() < 0.6:
        parts += ["[?(", *expression(rng, 1).split(), ")]"]
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(len(parts) + 1)
        parts[at : at + rng.randint(0, 1)] = [rng.choice(FRAGMENTS)]
    return "".join(parts)


def is_accepted(text, value):
    """Also checks that the shortcut for plain paths agrees with the parser, and `find` with `matches`."""
    try:
        path = compile_path(text)
    except ExpressionError as error:
        assert "column" in str(error)
        return False
    found, matches = path.find(value), path.matches(value)
    assert equal(found, parse_path(text).find(value)), text
    assert (found is MISSING and not matches) or equal(found, matches) or equal([found], matches), text
    to_json(matches)
    return True


def test_any_text_is_refused_or_evaluated():
    rng = random.Random(1)
    assert 500 < sum(is_accepted(damaged_path(rng), document(rng)) for _ in range(3000)) < 2500


def test_tracking_parents_changes_no_match():
    rng = random.Random(2)
    for _ in range(1000):
        path, value = "$" + "".join(rng.choices(SEGMENTS, k=rng.randint(1, 3))), document(rng)
        matches = compile_path(path).matches(value)
        assert len(compile_path(f"{path}~").matches(value)) == len(matches)
        with_member = [match for match in matches if type(match) is dict and "b" in match]
        assert equal(compile_path(f"{path}.b^").matches(value), with_member)


ORACLE = """
const [conditions, items] = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(conditions.map((condition) => {
  const test = new Function("item", "return " + condition.replaceAll("@.", "item?.").replaceAll("@", "item"));
  return items.flatMap((item, index) => (test(item) ? [index] : []));
})));
"""


def disagreements_with_node(rng, count):
    scalars = [0, 1, -2, 1.5, "", "a", "1", " 2 ", "0x1", "1,2", True, False, None]
    items = [*scalars, [], [1], [1, 2], [None], *({"a": a, "b": rng.choice(scalars)} for a in [*scalars, [1], {}])]
    conditions = [expression(rng) for _ in range(count)]
    request = json.dumps([conditions, items]).encode()
    answers = json.loads(subprocess.run(["node", "-e", ORACLE], input=request, capture_output=True, check=True).stdout)
    return [
        text for text, wanted in zip(conditions, answers) if compile_path(f"$[?({text})]~").matches(items) != wanted
    ]


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_parenthesised_filters_agree_with_node():
    assert disagreements_with_node(random.Random(3), 600) == []
