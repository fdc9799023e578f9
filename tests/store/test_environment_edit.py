import random

import pytest

from klaus.core.errors import LoadError
from klaus.store.environment_edit import edit_environment
from klaus.yaml.document import parse_document


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        (
            "# top\nbase: x\n\n# about\ncolour: red  # beside\nsize: small # gone\n",
            {"added": "yes", "colour": "green", "base": "x"},
            '# top\nbase: x\n\n# about\ncolour: green  # beside\nadded: "yes"\n',
        ),
        ("v: 1.10\non: True\nn: 1", {"v": "1.10", "on": "True", "n": "2"}, 'v: 1.10\non: True\nn: "2"'),
        ("\ufeffa: 1\r\nb: 2\nc: 3\r\n", {"b": "x", "c": "3", "d": "z"}, "\ufeffb: x\nc: 3\r\nd: z\r\n"),
        ("$tls:\n  a: [1.0]\na: x\n$protected: true", {"b": "z"}, "$tls:\n  a: [1.0]\n$protected: true\nb: z\n"),
        ("", {"a": "one\ntwo"}, 'a: "one\\ntwo"\n'),
        ("# nothing yet", {"a": "b"}, "# nothing yet\na: b\n"),
        ("a: x\n", {}, ""),
        ("a: x\nb: z", {"a": "x", "c": "w"}, "a: x\nc: w\n"),
        ("a: # why\nb: 'x'\n", {"a": "v", "b": "w"}, 'a: v # why\nb: "w"\n'),
        ("key: | # pem\n  x\n  y\n\nb: z\n", {"key": "k", "b": "z"}, "key: k # pem\n\nb: z\n"),
        ("key: |\n  x\n\nb: z\n", {"b": "z"}, "\nb: z\n"),
        ("a:\n- 1\nb:\n  c: 1\n", {"a": "x", "b": "z"}, "a: x\nb: z\n"),
        ("---\n  a: x\n...\n", {"a": "x", "b": "z"}, "---\n  a: x\n  b: z\n...\n"),
        ("a: &v old\nb: *v\n", {"a": "new", "b": "old"}, "a: new\nb: old\n"),
        ("<<: {a: x}\n", {"a": "z"}, "<<: {a: x}\na: z\n"),
        ('{"a": "1", "b": "2"}', {"b": "x,y", "c": "3"}, '{"b": "x,y", "c": "3"}'),
        ("{}\n", {"a": "b"}, '{"a": "b"}\n'),
    ],
)
def test_edits(before, values, after):
    assert edit_environment(before, "e.yaml", values) == after


@pytest.mark.parametrize(
    ("before", "values", "words"),
    [
        ("a: [", {}, "YAML syntax error"),
        ("- a", {}, "must be a map"),
        ("$protected: true", {"$protected": "false"}, "cannot be a variable"),
        ("<<: {a: x}", {}, "without altering"),
        ("a: &v x\n$proxy: *v", {"a": "z"}, "without altering"),
    ],
)
def test_refusals(before, values, words):
    with pytest.raises(LoadError, match=words):
        edit_environment(before, "e.yaml", values)


def test_any_sequence_of_edits_gives_what_was_asked():
    rng = random.Random(4)
    words = ["a", "b", "1", "no", "x: y", "#", "", "<<", "é\r\n", "{{env.X}}", "'"]
    for start in ["# kept\n$protected: true", "# kept\n{$protected: true}", "a: >\n  x\n# kept\n$protected: true\n"]:
        text = start
        for _ in range(150):
            values = {rng.choice(words): rng.choice(words) for _ in range(rng.randrange(5))}
            text = edit_environment(text, "e.yaml", values)
            assert parse_document(text, "e.yaml").value == {"$protected": True, **values}
            assert "# kept\n" in text
