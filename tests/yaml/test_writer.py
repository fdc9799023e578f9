import random

import pytest
import yaml

from klaus.core.values import equal, parse_json, to_json
from klaus.yaml.document import parse_document
from klaus.yaml.writer import dump_yaml, scalar_text

PIECES = [
    "a",
    "é",
    "😀",
    " ",
    "\n",
    "\n",
    "\t",
    "\r",
    ": ",
    ":",
    " #",
    "-",
    "?",
    ",",
    "[",
    "}",
    "'",
    '"',
    "\\",
    "{{x}}",
    "$.a",
]
PIECES += [
    "no",
    "null",
    "~",
    "1e3",
    "0o10",
    "08",
    "1_0",
    "12:30",
    "2024-01-01",
    "<<",
    "=",
    "---",
    "\x85",
    "\u2028",
    "\0",
]


def random_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(5)))


def random_value(rng, depth=0):
    if rng.random() < 0.1 + depth * 0.25:
        return random_text(rng) if rng.random() < 0.8 else rng.choice([0, -7, 2.5, 10**30, True, False, None])
    if rng.random() < 0.5:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return {random_text(rng): random_value(rng, depth + 1) for _ in range(rng.randrange(4))}


def test_layout():
    value = {
        "name": "Log in",
        "tags": ["smoke", "a,b"],
        "steps": [
            {
                "request": {"url": "{{base}}/x", "headers": {}, "body": "one\n\ntwo\n"},
                "body": [{"path": "$.id", "regex": "^\\d+$"}, [[1], "yes"]],
            }
        ],
    }
    assert dump_yaml(value).splitlines() == [
        "name: Log in",
        'tags: [smoke, "a,b"]',
        "steps:",
        "  - request:",
        '      url: "{{base}}/x"',
        "      headers: {}",
        "      body: |",
        "        one",
        "",
        "        two",
        "    body:",
        "      - { path: $.id, regex: '^\\d+$' }",
        "      - - [1]",
        '        - "yes"',
    ]


def test_yaml_1_1_and_1_2_read_back_the_same_value():
    rng = random.Random(3)
    for value in [{"k" * 2000: {"a": 1}}, ["\ud83d"], *(random_value(rng) for _ in range(2000))]:
        text = dump_yaml(value)
        assert equal(parse_document(text, "f").value, value), text
        assert equal(yaml.safe_load(text), value), text


@pytest.mark.parametrize(
    "spelling", ["1e+21", "1e-7", "-1.5e-9", "0.00001", "1.0", "10.50", "1E3", "0.12345678901234567890123"]
)
def test_numbers_keep_their_spelling(spelling):
    text = dump_yaml({"n": parse_json(spelling)})
    assert to_json(parse_document(text, "f").value["n"]) == spelling
    assert text.endswith(f": {spelling}\n")


def test_a_scalar_takes_one_line():
    assert [scalar_text(value) for value in ("a\nb", "plain", "1", 1, None)] == ['"a\\nb"', "plain", '"1"', "1", "null"]
