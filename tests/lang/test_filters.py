import base64
import re

import pytest

from klaus.core.errors import ExpressionError, StepError
from klaus.core.values import parse_json, to_json
from klaus.engine.scope import Scope
from klaus.lang.template import ValueTemplate, compile_template, render
from klaus.secrets.masking import Secrets

CLAIMS = base64.urlsafe_b64encode('{"sub":"kim","n":"ÿ>?"}'.encode()).decode().rstrip("=")
VARIABLES = {
    **parse_json('{"price": 10.50, "big": 9007199254740993, "ids": [1, 2.0], "user": {"tags": [], "name": " Kim "}}'),
    "signed": f"e30.{CLAIMS}.c2ln",
    "table": 'id,name\r\n1,"a,b"\r\n\r\n2,c\r\n',
    "zero": 0,
}


def rendered(source, **more):
    return render(compile_template(source, ValueTemplate), Scope({}, {**VARIABLES, **more}, {}, Secrets()))


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("0.1' | add(0.2)", "0.3"),
        ("big | add(1)", "9007199254740994"),
        ("price | sub(price)", "0"),
        ("price | mul(3)", "31.5"),
        ("price | div(4)", "2.625"),
        ("1' | div(3)", "0.3333333333333333333333333333"),
        ("big | mod(10)", "3"),
        ("2.5' | round", "3"),
        ("-1.005' | round(2)", "-1.01"),
        ("price", '"10.5"'),
        ("price | raw", "10.50"),
        ("12.50' | number", "12.50"),
        ("ids | json", '"[1,2]"'),
        ("ids | length", "2"),
        ("user.name | trim | upper", '"KIM"'),
        ("user.name | lower | length", "5"),
        ("a, b' | split(', ')", '["a","b"]'),
        ("' | split(',')", "[]"),
        ("ids | join(',')", '"1,2"'),
        ("a-b-c' | replace('-', ', ')", '"a, b, c"'),
        ("a-b' | replace('-','')", '"ab"'),
        (r"id=17;' | regex('id=(\d{1,3})')", '"17"'),
        ("x' | regex('y') | default('none')", '"none"'),
        ("user | path('$.tags[*]')", "[]"),
        ("[1.0]' | fromJson", "[1.0]"),
        ("<a><b>1</b></a>' | xpath('//b')", '"1"'),
        ("table | fromCsv", '[{"id":"1","name":"a,b"},{"id":"2","name":"c"}]'),
        ("a%20b+%C3%A9' | urlDecode", '"a b é"'),
        ("w78-Pw' | base64Decode", '"ÿ>?"'),
        ("w78+Pw==' | base64Decode", '"ÿ>?"'),
        ("signed | jwt | path('$.sub')", '"kim"'),
        ("abc' | sha256('base64')", '"ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="'),
        (
            "what do ya want for nothing?' | hmacSha256('Jefe', 'base64')",
            '"W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="',
        ),
        (
            "2026-03-01T23:30:05.042-02:00' | formatDate('%a, %d %b %Y %H:%M:%S.%L')",
            '"Mon, 02 Mar 2026 01:30:05.042"',
        ),
        ("1772323200' | formatDate('%Y-%m-%d')", '"2026-03-01"'),
        ("1772323200123' | formatDate('%s %%')", '"1772323200 %"'),
    ],
)
def test_filters(source, written):
    is_literal = source.partition("|")[0].strip().endswith("'")
    assert to_json(rendered("{{" + "'" * is_literal + source + "}}")) == written


@pytest.mark.parametrize(
    "source",
    [
        *("user | add(1)", "price | add(user)", "price | div(zero)", "'1e999' | add('1e-999')", "zero | length"),
        *("ids | upper", "price | join(',')", "table | path('$.a')", "user | path('$.gone')", "table | fromJson"),
        *("user.name | jwt", "'a.b.c' | jwt", "'a!' | base64Decode", "'/w==' | base64Decode", "'%ff' | urlDecode"),
        *("ragged | fromCsv", "'a,a' | fromCsv", "user.name | formatDate('%Y')", "'<a><b/><b/></a>' | xpath('//b')"),
    ],
)
def test_a_filter_that_cannot_apply_is_an_error(source):
    template = "{{" + source + "}}"
    compile_template(template)
    with pytest.raises(StepError):
        rendered(template, ragged="a,b\n1\n")


@pytest.mark.parametrize(
    "source",
    [
        *("n + 1", "n+1", "n * 2", "n - m", "n | add", "n | add('x')", "n | div(0)", "n | round(1.5)", "n | trim(1)"),
        *("n | replace('a')", "n | add(1, 2)", "n | regex('(')", "n | path('a[')", "n | xpath('a[')", "n | split('')"),
        *("n | formatDate('YYYY')", "n | formatDate('%-d')", "n | sha256('b64')"),
    ],
)
def test_a_mistake_is_found_at_load(source):
    with pytest.raises(ExpressionError):
        compile_template("{{" + source + "}}")


def test_random_values_are_fresh_and_yield_to_a_variable():
    source = "{{randomInt}} {{randomWord}} {{randomEmail}}"
    assert re.fullmatch(r"[1-9]\d{8} [a-z]{12} [a-z]{12}@example\.com", rendered(source))
    assert rendered(source) != rendered(source)
    assert rendered("{{randomInt}}", randomInt="mine") == "mine"
