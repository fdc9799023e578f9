import random

import pytest

from klaus.core.errors import ExpressionError, StepError
from klaus.engine.scope import Scope
from klaus.lang.condition import Condition
from klaus.lang.template import compile_template
from klaus.secrets.masking import Secrets


def holds(source, **captures):
    scope = Scope({}, {"given": "x"}, {}, Secrets())
    scope.captures.update(captures)
    return Condition(source, compile_template).evaluate({"log in": "passed"}, scope)[0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("steps.log in.status==passed", True),
        ("captures.n == 7", True),
        ("captures.n == 7.0", False),
        ('captures.s == "a b/é"', True),
        ("captures.none != null", False),
        ("captures.n == and", False),
        ("""captures.s == "{{ s | replace('x', "y") }}" and vars.n == 7""", True),
    ],
)
def test_values_are_compared_as_text(source, expected):
    assert holds(source, n=7, s="a b/é", none=None) is expected


@pytest.mark.parametrize(
    "source",
    [
        "",
        "n == 7",
        "captures.n === 7",
        "captures.n == 7 && x",
        "captures.n > 1",
        "steps.a.status == ok",
        "vars.a == b c",
    ],
)
def test_a_malformed_condition_is_refused(source):
    with pytest.raises(ExpressionError, match="invalid condition expression"):
        holds(source)


@pytest.mark.parametrize(
    "source", ["captures.given == x", "steps.a.status == passed", "steps.log in.status == {{given}}"]
)
def test_what_cannot_be_compared_is_an_error(source):
    with pytest.raises(StepError):
        holds(source)


def test_a_condition_is_the_comparison_that_it_spells():
    chance = random.Random(5)
    for _ in range(2000):
        value, literal = ("".join(chance.choices("a =!'", k=chance.randint(0, 3))) for _ in range(2))
        operator, space = chance.choice(["==", "!="]), " " * chance.randint(0, 2)
        source = f'{space}captures.v{space}{operator}{space}"{literal}"{space}'
        assert holds(source, v=value) == ((value == literal) == (operator == "=="))


def test_and_binds_tighter_than_or():
    chance = random.Random(6)
    for _ in range(500):
        groups = [[chance.random() < 0.6 for _ in range(chance.randint(1, 3))] for _ in range(chance.randint(1, 3))]
        source = " or ".join(" and ".join(f"captures.one == {int(each)}" for each in group) for group in groups)
        assert holds(source, one=1) == any(map(all, groups))
