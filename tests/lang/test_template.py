import random
import re

import pytest

from klaus.core.errors import ExpressionError, StepError
from klaus.engine.scope import Scope
from klaus.lang.template import ValueTemplate, compile_template, render
from klaus.secrets.masking import Secrets

VARIABLES = {"n": 7, "s": "a b/é", "o": {"ids": [4, 5]}, "a.b": "dotted", "none": None, "day": "2026-03-01", "t": "12"}


def rendered(source, variables=VARIABLES):
    return render(compile_template(source, ValueTemplate), Scope({"KEY": "key"}, variables, {}, Secrets()))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{n}}", "7"),
        ("{{ n | raw }}", 7),
        ("x{{n | raw}}", "x7"),
        ("{{o.ids[1]}} {{a.b}} {{o}}", '5 dotted {"ids":[4,5]}'),
        ("{{t | number}}", 12),
        ("{{'TRUE' | bool}}", True),
        ("{{s | json}}", '"a b/é"'),
        ("{{s | urlencode}}", "a%20b%2F%C3%A9"),
        ("{{'hi' | base64}}", "aGk="),
        ("{{'abc' | sha256}}", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (
            "{{'The quick brown fox jumps over the lazy dog' | hmacSha256(env.KEY)}}",
            "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8",
        ),
        ("{{gone | default('{}')}} {{none | default(n)}} {{n | default('x')}}", "{} 7 7"),
        ("{{gone | default(3) | raw}}", 3),
        ("{{gone | default(true)}} {{gone | default(null)}} {{gone | default(-1.5)}}", "true null -1.5"),
        ("{{env.UNSET | urlencode | default('-')}}", "-"),
        ("{{day | shift('-1d')}}", "2026-02-28"),
        ("{{'2026-03-01T01:00:00.123+02:00' | shift('1h30m')}}", "2026-03-01T00:30:00.123Z"),
        ("{{'1700000000' | shift('1m')}} {{'1700000000000' | shift('1m')}}", "1700000060 1700000060000"),
        ("{{ '{{' }}n}} {{}} {n} {\"a\":{{n}}}", '{{n}} {{}} {n} {"a":7}'),
    ],
)
def test_rendering(source, value):
    assert (rendered(source), type(rendered(source))) == (value, type(value))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{n | rwa}}", 'unknown filter "rwa"'),
        ("{{n | default}}", "needs an argument"),
        ("{{n | raw('x')}}", "takes no argument"),
        ("{{n | shift('soon')}}", "not an offset"),
        ("{{n |}}", "invalid template"),
    ],
)
def test_a_malformed_template_is_refused_when_compiled(source, message):
    with pytest.raises(ExpressionError, match=message):
        compile_template(source)


@pytest.mark.parametrize("source", ["{{s | number}}", "{{s | bool}}", "{{s | shift('1h')}}", "{{o.nope}}", "{{ }}"])
def test_a_value_that_does_not_fit_is_a_step_error(source):
    with pytest.raises(StepError):
        rendered(source)


def test_plain_placeholders_are_found_as_the_original_finds_them():
    chance = random.Random(3)
    for _ in range(5000):
        source = "".join(chance.choices(["{", "}", "{{", "}}", "a", " ", "b"], k=chance.randint(0, 12)))
        expected = [name.strip() for name in re.findall(r"\{\{([^}]+)\}\}", source)]
        assert [each.name for each in getattr(compile_template(source), "placeholders", [])] == expected


def test_any_text_renders_or_gives_a_step_error():
    chance = random.Random(4)
    pieces = ["{{", "}}", "|", "'", '"', "(", ")", "n", "o", ".", "[", "]", "0", " ", "default", "raw", "shift", "env."]
    outcomes = set()
    for _ in range(5000):
        try:
            rendered("{{" + "".join(chance.choices(pieces, k=chance.randint(1, 7))) + "}}")
            outcomes.add("rendered")
        except StepError:
            outcomes.add("refused")
    assert outcomes == {"rendered", "refused"}
