import random

import pytest

from klaus.core.errors import LoadError
from klaus.flow.dotenv import read_dotenv, with_variable


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\ufeff# top\r\n\r\nA=x\r\n", "x"),
        ("  export A = two words  # why", "two words"),
        ("A: x", "x"),
        ("A=", ""),
        ("A= # none\nB=1", ""),
        ("A=#fff", "#fff"),
        ("A=a=b#c==", "a=b#c=="),
        ("A=it's", "it's"),
        (r"A=C:\new", r"C:\new"),
        ("A=$uper99", "$uper99"),
        ('A="a # b" # why', "a # b"),
        (r'A="a\n\"b\" \\ \d \${B}"', 'a\n"b" \\ \\d ${B}'),
        (r"A='a\n ${B}'", r"a\n ${B}"),
        ('A=`a "b"`', 'a "b"'),
        ('A="-----BEGIN\r\nB=x\r\n-----END"\r\n', "-----BEGIN\nB=x\n-----END"),
        ('A={"a": "b"}', '{"a": "b"}'),
        ("B=b\nOWN=file\nA=${B}/${OWN}/${C}/${C:-c}", "b/process//c"),
        ("A=1\nA=2", "2"),
    ],
)
def test_values(folder, text, value):
    folder.write(".env", text)
    variables = read_dotenv(".env", {"OWN": "process"})
    assert (variables["A"], variables["OWN"]) == (value, "process")


@pytest.mark.parametrize("line", ["quince", 'B="quince', "B='quince' x", 'B="quince\nC="x"', "two words=quince"])
def test_a_fault_names_its_line_and_quotes_nothing(folder, line):
    folder.write(".env", f"A=1\n\n{line}\n")
    with pytest.raises(LoadError) as caught:
        read_dotenv(".env", {})
    (problem,) = caught.value.problems
    assert (problem.line, problem.excerpt, "quince" in f"{problem} {problem.hint}") == (3, None, False)


def test_setting_a_variable_keeps_the_rest():
    text = "# top\r\nexport A='old' # why\r\nB=2"
    assert with_variable(text, ".env", "A", "new") == text.replace("'old'", "new")
    assert with_variable(text, ".env", "C", "3") == f"{text}\r\nC=3\r\n"


def test_what_is_set_reads_back(folder):
    chance = random.Random(1)
    for _ in range(300):
        value = "".join(chance.choices(["a", " ", "#", "'", '"', "`", "\\", "\n", "\r", "${B}", "é"], k=4))
        before = chance.choice(["", "A=\n", "A= # why\n", 'A="x\ny"\n'])
        folder.write(".env", with_variable(before + "B=b", ".env", "A", value))
        assert read_dotenv(".env", {}) == {"A": value, "B": "b"}
