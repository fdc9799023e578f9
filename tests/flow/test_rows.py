import pytest

from klaus.core.errors import LoadError
from klaus.flow.rows import read_rows

CLEAN = [{"id": "007", "name": "Zoë"}, {"id": "2", "name": "a,b"}]


@pytest.fixture
def rows(tmp_path):
    def read(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return read_rows(str(tmp_path / name))

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", 'id,name\n007,Zoë\n2,"a,b"'),
        ("D.CSV", '\ufeffid,name\r\n007,Zoë\r\n2,"a,b"\r\n'),
        ("d.csv", "id;name\r007;Zoë\r2;a,b\r"),
        ("d.csv", "sep=~\nid~name\n007~Zoë\n2~a,b\n"),
        ("d.csv", "id\tname\n007\tZoë\n2\ta,b\n"),
        ("d.tsv", "id\tname\n007\tZoë\n2\ta,b\n"),
        ("d.csv", "\n;\nid;name\n\n007;Zoë\n ; \n2;a,b\n;\n"),
        ("d.csv", "Users\n\nid;name\n007;Zoë\n2;a,b\n"),
        ("d.csv", "Test users, May;\nid;name\n007;Zoë\n2;a,b\n"),
        ("d.csv", " id ;name\xa0\n007;Zoë\n2;a,b\n"),
        ("d.csv", 'id, name\n007, Zoë\n2, "a,b"\n'),
        ("d.csv", ";id;;name;;\n;007;;Zoë\n;2;;a,b;;;\n"),
        ("d.json", '[{"id": "007", "name": "Zoë", "gone": null}, {"id": "2", "name": "a,b"}]'),
        ("d.yaml", "- {id: '007', name: Zoë}\n- id: '2'\n  name: a,b\n  gone:\n"),
    ],
)
def test_files_as_people_save_them(rows, name, text):
    assert rows(name, text) == CLEAN


def test_cells_stay_as_they_are(rows):
    long = "x" * 200_000
    assert rows("d.csv", f'a,b,c,d\r\n x ,,"1\r\n""2""",{long}') == [{"a": " x ", "b": "", "c": '1\n"2"', "d": long}]


def test_one_column(rows):
    assert rows("d.csv", 'name\n"Doe, Jo"\nAl\n') == [{"name": "Doe, Jo"}, {"name": "Al"}]


def test_nested_values_keep_their_types(rows):
    assert rows("d.yaml", "- {n: 1, user: {tags: [a, null]}}") == [{"n": 1, "user": {"tags": ["a", None]}}]


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("d.csv", "", None, "no rows"),
        ("d.json", '[{"a": "NaN"},\n{"a": NaN}]', 2, "NaN is not JSON"),
        ("d.json", "[{'a': None}]", 1, "None is not JSON"),
        ("d.json", '// rows\n[{"a":1}]', 1, "no comments"),
        ("d.csv", "```csv\na\n1\n```\n", 1, "Markdown fence"),
        ("d.csv", "a,b\n,\n", 1, "header but no rows"),
        ("d.csv", "a,b, a\n1,2,3\n", 1, "columns 1 and 3 of the header"),
        ("d.csv", 'a,b\n"1\n1",2\n3\n', 4, "ends after 1 of the 2 columns"),
        ("d.csv", "sep=,\na,b\n1,2,3\n", 3, "column 3 has a value"),
        ("d.csv", '"sep="\na,b\n1,2\n', 1, "a quote cannot separate"),
        ("d.csv", "a,,c\n1,2,3\n", 2, "column 2 has a value"),
        ("d.csv", 'a,b\n1,"2\n3,4\n', 2, "never closed"),
        ("d.csv", 'a,b\n1,"2"x\n', 2, "malformed"),
        ("d.csv", "price\n1,5\n2,5\n", 1, "fills one cell"),
        ("d.csv", "name,\nAl,note\nBo,\n", 1, "fills one cell"),
        ("d.csv", "a,b;c\n1,2;3\n", 1, "cannot tell"),
        ("d.json", "[]", 1, "no rows"),
        ("d.json", '{"a": 1}', 1, "expected a list of rows"),
        ("d.json", '[{"a": 1},\n{"a"', 2, "never closed"),
        ("d.yaml", "- a: 1\n- 2\n", 2, "expected a map"),
    ],
)
def test_faults_name_file_line_and_cause(rows, name, text, line, words):
    with pytest.raises(LoadError) as caught:
        rows(name, text)
    (problem,) = caught.value.problems
    assert problem.file.endswith(name)
    assert problem.line == line
    assert words in problem.message
