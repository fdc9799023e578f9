"""Our reader against stock PyYAML, against its own slow path, and against the public YAML test suite."""

import json
import random
from pathlib import Path

import pytest
import yaml

from klaus.core.errors import LoadError
from klaus.core.values import equal, parse_json
from klaus.yaml import tokens as yaml_tokens
from klaus.yaml.builder import Tree
from klaus.yaml.document import parse_document
from klaus.yaml.source import YamlError

SUITE = Path(__file__).resolve().parents[3] / "shared/data/yaml/cases.json"

# Scalars on which YAML 1.1 and 1.2 agree.
WORDS = ["a", "b c", "é", "http://h:80/p#f", "x: y", "x #y", "it's", 'q"q', "\\", "", " pad ", "-", "- x", "[a]", "a,b"]
WORDS += ["{{t}}", "$.a[0]", "one\ntwo\n", "one\n\n  two", "long words " * 12, "---", "\ttab", "😀", "true", "12"]
FRAGMENTS = [
    "a",
    "b c",
    "k: ",
    "j:",
    '"q"',
    "'s'",
    '"k": ',
    "- ",
    "-",
    "\n",
    "\n",
    "\n  ",
    "\n  ",
    "\n    ",
    "\n ",
    " ",
]
FRAGMENTS += [" # c", "#", ":", ": ", ", ", ",", "[", "]", "{", "}", "? ", "&x ", "*x ", "|", ">-", "\t", "1.10", "---"]
FRAGMENTS += ["\n- ", "\nm: ", "\n  n: ", "\n  - ", "[a, b]", "{ p: 1, q: [r] }", '"', "'", "<<: ", "../f", "-1", "..."]


def random_value(rng, depth=0):
    roll = rng.random()
    if depth > 3 or roll < 0.1 + depth * 0.2:
        return rng.choice([*WORDS, 7, -3, 1.5, True, False, None])
    if rng.random() < 0.4:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return {rng.choice(WORDS): random_value(rng, depth + 1) for _ in range(rng.randrange(5))}


def random_text(rng):
    return rng.choice(["", "r:\n  ", "r: ", "- "]) + "".join(rng.choices(FRAGMENTS, k=rng.randrange(1, 10)))


def test_reads_what_stock_pyyaml_writes_in_any_style():
    rng = random.Random(1)
    for _ in range(1500):
        value = random_value(rng)
        text = yaml.safe_dump(
            [value, value] if rng.random() < 0.2 else value,
            default_flow_style=rng.choice([False, False, None, True]),
            default_style=rng.choice([None, None, None, '"', "'", "|", ">"]),
            indent=rng.choice([2, 4]),
            width=rng.choice([20, 80, 1000]),
            allow_unicode=rng.random() < 0.5,
            explicit_start=rng.random() < 0.2,
            line_break=rng.choice(["\n", "\r\n"]),
            sort_keys=False,
        )
        assert equal(parse_document(text, "f").value, yaml.safe_load(text)), text


def outcome(text):
    """The value and the offsets of all its parts, or None for an error."""
    try:
        tree = Tree(text, locate=True)
    except YamlError:
        return None

    def offsets(value, path):
        yield [token[2] for token in tree.place(path)[0]]
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield from offsets(value[key], (*path, key))

    return repr(tree.value), list(offsets(tree.value, ()))


def test_the_short_cut_agrees_with_the_scanner(monkeypatch):
    rng = random.Random(2)
    texts = [random_text(rng) for _ in range(10_000)]
    quick = [outcome(text) for text in texts]
    assert sum(map(bool, quick)) > 2000
    monkeypatch.setattr(yaml_tokens._Tokenizer, "_block_entries", lambda self: ())
    monkeypatch.setattr(yaml_tokens._Tokenizer, "_flow_entries", lambda self: ())
    for text, expected in zip(texts, quick):
        assert outcome(text) == expected, text


def suite_cases():
    if not SUITE.exists():
        pytest.skip("the YAML test suite is not here")
    return json.loads(SUITE.read_text(encoding="utf-8"))


def stock_reads(text, expected):
    try:
        return equal(yaml.safe_load(text), expected)
    except yaml.YAMLError:
        return False


def test_suite_has_no_misread_case_and_none_that_only_stock_pyyaml_reads():
    read = 0
    for case in suite_cases():
        if case["json"] is None:
            continue
        try:
            expected = parse_json(case["json"].strip() or "null")
        except ValueError:
            with pytest.raises(LoadError):
                parse_document(case["yaml"], "several documents")
            continue
        try:
            assert equal(parse_document(case["yaml"], "f").value, expected), case["id"]
            read += 1
        except LoadError:
            assert not stock_reads(case["yaml"], expected), case["id"]
    assert read >= 246


def test_suite_invalid_cases_are_refused_but_for_a_few_lenient_ones():
    accepted = [case["id"] for case in suite_cases() if case["fail"] and outcome(case["yaml"])]
    assert len(accepted) <= 13, accepted
