"""Values of rows and --var that would not reach a flow."""

import pytest

from klaus.core.errors import LoadError
from klaus.flow.environment import load_environment
from klaus.flow.given import check_given
from klaus.flow.project import Project


@pytest.fixture
def check(folder):
    folder.write("e.yaml", 'base: "http://{{host}}"\nhost: localhost\n')
    folder.flow("a.yaml", "vars: {id: 1}", url="{{base}}/{{id}}")
    folder.flow("login.yaml", step="capture: {id: $.id, note: $.note}")
    folder.flow("mid.yaml", "needs: [login.yaml]")
    folder.flow("b.yaml", "needs: [mid.yaml]", url="{{base}}/{{id}}")
    folder.flow("c.yaml", url="{{base}}/{{user}}")

    def check(file, variables=(), row=None):
        targets = [(folder.load(file), load_environment("e.yaml", Project()))]
        return check_given(targets, variables, set(row or ()), row and "d.csv")

    return check


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("a.yaml", ["Id"]), '--var: "Id" would not be used'),
        (("a.yaml", ["HOST"]), "{{host}}"),
        (("a.yaml", [], {"ID": 1}), 'd.csv: "ID" would not be used'),
        (("b.yaml", [], {"id": 1}), "it needs login.yaml"),
    ],
)
def test_refusals(check, arguments, words):
    with pytest.raises(LoadError) as caught:
        check(*arguments)
    assert words in str(caught.value)


def test_spare_values_do_no_harm(check):
    assert check("a.yaml", ["other"], {"id": 1, "ID": 2}) == []
    assert check("b.yaml", [], {"host": "x", "note": "unused"}) == []


def test_a_table_without_a_header_is_not_quoted(check):
    with pytest.raises(LoadError) as caught:
        check("c.yaml", [], {"kim": "bo", "quince": "x"})
    (warning,) = check("a.yaml", [], {"kim": "bo", "quince": "x"})
    assert "nothing defines user" in str(caught.value)
    assert "every row sends the same" in warning.message
    assert "quince" not in f"{caught.value} {warning}"
