import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from klaus.core.errors import LoadError
from klaus.core.values import MAX_DEPTH, Exact, to_json
from klaus.yaml.document import parse_document, read_document
from klaus.yaml.source import MAX_FILE_SIZE


def read(text):
    return parse_document(text, "f.yaml").value


def fault(text):
    with pytest.raises(LoadError) as caught:
        read(text)
    (problem,) = caught.value.problems
    assert problem.path == ""
    assert problem.message.startswith(f"YAML syntax error (line {problem.line}, column {problem.column}): ")
    return problem


@pytest.mark.parametrize(
    "text",
    ["yes", "no", "on", "y", "12:30", "1_000", "0b11", "2024-01-01", "2024-13-45", "=", "<<", "1.2.3", "0x", "١"],
)
def test_what_only_yaml_1_1_converts_stays_text(text):
    assert read(f"a: {text}") == {"a": text}


def test_core_scalars():
    value = read("[010, 08, 0o10, 0x1F, +5, 1e3, -.5, 1., 1.10, TRUE, False, Null, ~, .inf, -.INF, .nan, '1']")
    assert to_json(value) == '[10,8,8,31,5,1e3,-0.5,1,1.10,true,false,null,null,null,null,null,"1"]'


def test_numbers_keep_every_digit():
    big, long, small = read("- 9007199254740993\n- 0.12345678901234567890123\n- 1e-7")
    assert (big, type(long), long.text, small.text) == (9007199254740993, Exact, "0.12345678901234567890123", "1e-7")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", None),
        ("# only a comment", None),
        ("\ufeff---\r\na: |\r\n  x\r\n  y\r\n...\r\n", {"a": "x\ny\n"}),
        ("{200: a, true: b, 1.0: c, 1: d, null: e}", {"200": "a", "true": "b", "1.0": "c", "1": "d", "null": "e"}),
        ("a:\t1\t\nb: x\ty\t# c\n\t\nc: 2", {"a": 1, "b": "x\ty", "c": 2}),
        ('{\n\t"a": [\n\t\t1,\n\t],\n}', {"a": [1]}),
        (
            "{u: http://h:80/p?x=1, r: ab?c, s: ?x, l: [:x]}",
            {"u": "http://h:80/p?x=1", "r": "ab?c", "s": "?x", "l": [":x"]},
        ),
        ('a: "\\ud83d\\ude00 \\ud83d"', {"a": "😀 \ud83d"}),
        ("a: x\x85\u2028\x7fy\nb: 'x\x85\u2029y'", {"a": "x\x85\u2028\x7fy", "b": "x\x85\u2029y"}),
        ("- &é.x 1\n- *é.x\n- &é.x 2\n- *é.x", [1, 1, 2, 2]),
        ("[!!str 1, !!int '2', ! 3, !!map {}]", ["1", 2, "3", {}]),
        ("a: >-\n  x\n  y\n\n   z\nb: |+\n  x\n\nc: one\n  two", {"a": "x y\n\n z", "b": "x\n\n", "c": "one two"}),
        ('"<<": {a: 1}', {"<<": {"a": 1}}),
    ],
)
def test_reads(text, expected):
    assert read(text) == expected


def test_merged_keys_yield_to_own_and_earlier_ones():
    value = read("x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2, d: 2}\nz:\n  c: 3\n  <<: [*x, *y]\n  a: 3\n")
    assert to_json(value["z"]) == '{"c":3,"a":3,"b":1,"d":2}'
    assert value["x"] == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("a: 1\nb: 2\na: 3", (3, 1), 'duplicate key "a"'),
        ('{"a": 1,\n "a": 2}', (2, 2), 'duplicate key "a"'),
        ("a: 1\n---\nb: 2", (2, 1), "second document"),
        ("a:\n\tb: 1", (2, 1), "indent with spaces"),
        ("a:\n  \tb: 1", (2, 3), "indent with spaces"),
        ("a: b: c", (1, 5), "quotes"),
        ("a:\xa01\nb: 2", (2, 2), "no-break"),
        ("a: 1\nb\nc: 2", (2, 1), "key: value"),
        ("a:\n    b: 1\n  c: 2", (3, 3), "indentation"),
        ('a: "x\nb: 2', (1, 4), "never closed"),
        ("a: [1, 2\n", (1, 4), "never closed"),
        ("a: {path: $.a[0]}", (1, 14), "quote"),
        ('a: "\\d+"', (1, 6), "single quotes"),
        ('a: "\\U0011FFFF"', (1, 4), "Unicode"),
        ("a: @x", (1, 4), "quotes"),
        ("a: */*", (1, 4), "no anchor"),
        ("a: &a [*a]", (1, 8), "its own anchor"),
        ("a: !secret", (1, 4), "quotes"),
        ("a: !!binary aGk=", (1, 4), "not supported"),
        ("a: !!set {x}", (1, 4), "not supported"),
        ("a: !!int x", (1, 10), "does not fit"),
        ("[a]: 1", (1, 1), "a key must be text"),
        ("<<: 1", (1, 5), "merges a map"),
        ("a: \0", (1, 4), "U+0000"),
        ("a: 1e9999999", (1, 4), "limit"),
        ("a: " + "9" * 5000, (1, 4), "limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_name_their_place_and_cause(text, position, words):
    problem = fault(text)
    assert (problem.line, problem.column) == position
    assert words in f"{problem.message} {problem.hint}"
    assert text.split("\n")[problem.line - 1].startswith(problem.excerpt)


@pytest.mark.parametrize(
    "text", ["a: {{x}}", "a: {{ x }}/p", "- {{x}}", "a: [{{x}}]", "a: {u: http://h/{{x}}}", "{{x}}: 1"]
)
def test_an_unquoted_template_says_to_quote_it(text):
    problem = fault(text)
    assert "quote the template" in problem.message
    assert "| raw" in problem.message
    assert problem.column == text.index("{{") + 1


@pytest.mark.parametrize(
    "nest",
    [
        lambda depth: "[" * depth + "]" * depth,
        lambda depth: "- " * depth + "1.10",
        lambda depth: "{a: " * depth + "1.10" + "}" * depth,
        lambda depth: f"- &a {'[' * 200}{']' * 200}\n- {'[' * (depth - 201)}*a{']' * (depth - 201)}",
    ],
)
def test_depth_is_limited(nest):
    assert parse_document(nest(MAX_DEPTH), "f").position((0, 0))
    for depth in (MAX_DEPTH + 1, 200_000):
        assert f"limit of {MAX_DEPTH} levels" in fault(nest(depth)).message


def test_alias_expansion_is_limited():
    lines = [f"l{level + 1}: &l{level + 1} [{f'*l{level}, ' * 9}]" for level in range(30)]
    assert "aliases expand beyond the limit" in fault("\n".join(["l0: &l0 text", *lines])).message


FLOW = """\
x-base: &base
  version: 1.10
steps:
  - name: one
    list: [007, {on: True}]
    empty:
  - <<: *base
    again: *base
"""


@pytest.mark.parametrize(
    ("path", "value_at", "key_at"),
    [
        ((), (1, 1), (1, 1)),
        (("steps",), (4, 3), (3, 1)),
        (("steps", 0), (4, 5), (4, 5)),
        (("steps", 0, "name"), (4, 11), (4, 5)),
        (("steps", 0, "list", 1, "on"), (5, 22), (5, 18)),
        (("steps", 0, "empty"), (6, 11), (6, 5)),
        (("steps", 0, "absent", 3), (4, 5), (4, 5)),
        (("steps", 0, "name", 0), (4, 11), (4, 11)),
        (("steps", 1, "version"), (2, 12), (2, 3)),
        (("steps", 1, "again"), (8, 12), (8, 5)),
        (("steps", 1, "again", "version"), (2, 12), (2, 3)),
    ],
)
def test_positions(path, value_at, key_at):
    document = parse_document(FLOW.replace("\n", "\r\n"), "f.yaml")
    assert (document.position(path), document.key_position(path)) == (value_at, key_at)


def test_spellings_survive_aliases_and_merges():
    document = parse_document(FLOW + "  - [&n 0x10, *n, 5]", "f.yaml")
    assert document.spelling(("steps", 0, "list", 0), 7) == "007"
    assert document.spelling(("steps", 0, "list", 1, "on"), True) == "True"
    assert document.spelling(("steps", 1, "version"), document.value["steps"][1]["version"]) == "1.10"
    assert document.spelling(("steps", 1, "again", "version"), document.value["steps"][1]["version"]) == "1.10"
    assert [document.spelling(("steps", 2, index), n) for index, n in enumerate([16, 16, 5])] == ["0x10", "0x10", "5"]


def test_json_has_positions_and_spellings():
    document = parse_document('{\n\t"a"\n\t:[1.10, true,\n\t\t{"b":"\\ud83d\\ude00"}]}', "f.json")
    assert document.value == {"a": [1.1, True, {"b": "😀"}]}
    assert (document.spelling(("a", 0), document.value["a"][0]), document.spelling(("a", 1), True)) == ("1.10", "true")
    assert document.position(("a", 2, "b")) == (4, 8)


def test_problems_describe_the_text_that_was_loaded(tmp_path):
    file = tmp_path / "f.yaml"
    file.write_text(FLOW)
    document = read_document(str(file))
    file.write_text("changed: [")
    with ThreadPoolExecutor(8) as pool:
        problems = pool.map(lambda _: document.problem(("steps", 0, "name"), "bad", at_key=True), range(8))
    assert {(str(problem), problem.excerpt) for problem in problems} == {
        (f"{file}:4:5: steps.0.name: bad", "  - name: one")
    }


def read_fault(path):
    with pytest.raises(LoadError) as caught:
        read_document(str(path))
    assert caught.value.problems[0].message.startswith("failed to read file: ")
    return caught.value.problems[0]


def test_unreadable_files(tmp_path):
    file = tmp_path / "f.yaml"
    assert read_fault(file).file == str(file)
    assert read_fault(tmp_path).line is None
    file.write_bytes(b"\xef\xbb\xbfa: 1\r\nb: caf\xe9\r\n")
    problem = read_fault(file)
    assert (problem.line, problem.column) == (2, 7)
    assert "line 2 is not UTF-8; save the file as UTF-8" in problem.message
    os.truncate(file, MAX_FILE_SIZE + 1)
    assert "limit of 64 MiB" in read_fault(file).message
