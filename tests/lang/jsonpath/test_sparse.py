"""Reading a text sparsely finds what reading all of it does, and refuses the same texts."""

import json
import random

import pytest

from klaus.core.values import MISSING, parse_json, to_json
from klaus.lang.jsonpath.plain import JsonPath
from klaus.lang.jsonpath.sparse import read_sparsely

NAMES = ["a", "b", "0", "length"]
KEYS = [*NAMES, 0, 1, 2, -1, 5000]
SCALARS = ["1", "1.50", "1e3", "1E9999999", "true", "null", '"text"', '"]},"', '""']


def random_text(chance, depth):
    def blank():
        return chance.choice(["", "", " ", "\n\t"])

    kind, count = chance.random(), chance.randrange(4)
    if depth == 0 or kind < 0.2:
        return chance.choice(SCALARS)
    values = [blank() + random_text(chance, depth - 1) + blank() for _ in range(count)]
    if kind < 0.55:
        return f"[{blank()}{','.join(values)}]"
    return "{" + ",".join(f'{blank()}"{chance.choice(NAMES)}"{blank()}:{value}' for value in values) + blank() + "}"


def found_by(read, paths):
    try:
        value = read()
    except ValueError:
        return "refused"
    return ["nothing" if (found := path.find(value)) is MISSING else to_json(found) for path in paths]


def compare(text, wanted):
    paths = [JsonPath("", keys) for keys in wanted]
    expected = found_by(lambda: parse_json(text), paths)
    assert found_by(lambda: read_sparsely(text, wanted), paths) == expected, (text, wanted)
    return expected


def test_random_texts_whole_and_damaged():
    chance = random.Random(7)
    outcomes = []
    for _ in range(6000):
        text = random_text(chance, 4)
        if chance.random() < 0.4:
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(["", ",", "]", "}", ":", '"', "1"]) + text[at + chance.randrange(2) :]
        wanted = [chance.choices(KEYS, k=chance.randrange(4)) for _ in range(chance.randint(1, 3))]
        outcomes.append(compare(text, wanted))
    assert outcomes.count("refused") > 1000
    assert sum(each != "refused" and set(each) != {"nothing"} for each in outcomes) > 1000


@pytest.mark.parametrize(
    ("value", "keys"), [({f"k{n}": n for n in range(3000)}, ["k2999"]), (list(range(3000)), [2999])]
)
def test_the_end_of_a_long_object_or_list(value, keys):
    assert compare(json.dumps(value), [keys]) == ["2999"]


def test_what_no_path_leads_to_is_left_out():
    text = '{"n": 2, "items": [{"id": 1, "more": [1]}, {"id": 2}], "other": {"deep": 1}}'
    assert read_sparsely(text, [["n"], ["items", 0, "id"]]) == {
        "n": 2,
        "items": [{"id": 1, "more": None}],
        "other": None,
    }


def test_too_deep_a_part_is_refused_even_if_no_path_leads_to_it():
    assert compare('{"n": 1, "deep": ' + "[" * 300 + "]" * 300 + "}", [["n"]]) == "refused"
