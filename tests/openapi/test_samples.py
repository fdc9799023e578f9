"""Samples, as an independent validator judges them."""

import json
import random

import jsonschema
import pytest

from klaus.core.values import to_json
from klaus.lang.jsonschema.schema import compile_schema
from klaus.openapi.document import Api
from klaus.openapi.samples.sampler import Sampler


def sample(tmp_path, schema, components=None, **options):
    body = {"content": {"application/json": {"schema": schema}}}
    paths = {"/": {"post": {"requestBody": body}}}
    file = tmp_path / "api.json"
    file.write_text(json.dumps({"openapi": "3.1.0", "paths": paths, "components": {"schemas": components or {}}}))
    api = Api(str(file))
    return Sampler(api.requests, **{"blank": True, **options}).of(api.operations[0].body.content["application/json"])


def text(pattern, **more):
    return {"type": "string", "pattern": pattern, **more}


@pytest.mark.parametrize("options", [{}, {"blank": False, "detail": 3}])
@pytest.mark.parametrize(
    "schema",
    [
        text(r"^[A-Z]{3}-\d{4}$"),
        text(r"^(?:\+?[1-9]\d{1,14}|none)$", minLength=9),
        text(r"^[a-z]+(-[a-z]+)*$", minLength=40, maxLength=40),
        text(r"^(?=.*\d)(?=.*[A-Z])(?=.*[!@#$])\S{8,}$"),
        text(r"^(?!a)[^\s/]{2}\.(json|ya?ml)$"),
        text(r"^(['\"])x\1$"),
        text(r"^[\u3041-\u3096]+$"),
        text(r"\.png$", minLength=10),
        text(r"@corp\.test$", format="email"),
        {"type": "string", "format": "email", "minLength": 30},
        {"type": "string", "maxLength": 0},
        {"type": "string", "not": {"enum": ["", "example"]}},
        *({"type": "string", "format": name} for name in ("date", "uuid", "ipv4", "ipv6", "regex")),
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
        {"type": "number", "minimum": 0.3, "multipleOf": 0.25},
        {"type": "integer", "exclusiveMaximum": -7, "multipleOf": 1.5},
        {"type": "integer", "minimum": 9007199254740993},
        {"allOf": [{"type": "number", "multipleOf": 4}, {"type": "integer", "multipleOf": 6, "minimum": 1}]},
        {"type": "integer", "example": "ten", "default": 0, "minimum": 10},
        {"type": ["null", "string"], "enum": [None, "a"]},
        {"type": "array", "minItems": 3, "uniqueItems": True, "items": {"type": "string", "format": "uuid"}},
        {"minItems": 2, "uniqueItems": True, "items": {"required": ["a"], "properties": {"a": {"type": "integer"}}}},
        {"prefixItems": [{"const": 1}, {"type": "boolean"}], "items": False, "minItems": 2},
        {"type": "array", "contains": {"const": "x"}, "minContains": 2},
        {"type": "object", "minProperties": 2, "additionalProperties": {"type": "integer", "minimum": 3}},
        {"type": "object", "minProperties": 2, "propertyNames": {"pattern": "^[A-Z]{2}$"}},
        {"minProperties": 1, "patternProperties": {"^x-": {"const": 1}}, "additionalProperties": False},
        {"required": ["a"], "dependentRequired": {"a": ["b"]}, "properties": {"b": {"const": 2}}},
        {"required": ["a"], "if": {"required": ["a"]}, "then": {"required": ["b"]}},
        {"oneOf": [{"required": ["a"]}, {"required": ["b"]}], "type": "object"},
        {"type": "object", "oneOf": [{"properties": {name: {"type": "string"}}} for name in "abc"]},
        {"oneOf": [{"type": "integer"}, {"type": "number", "maximum": 4}]},
    ],
    ids=json.dumps,
)
def test_a_sample_meets_its_schema(tmp_path, schema, options):
    made = sample(tmp_path, schema, **options)
    jsonschema.validate(json.loads(to_json(made.value)), schema, format_checker=jsonschema.FormatChecker())
    assert made.is_valid


def reference(name):
    return {"$ref": f"#/components/schemas/{name}"}


def nested_arrays(levels, length, innermost):
    return {
        "a" * depth: {
            "type": "array",
            "minItems": length,
            "items": reference("a" * (depth + 1)) if depth < levels else innermost,
        }
        for depth in range(1, levels + 1)
    }


@pytest.mark.parametrize(
    "components",
    [
        {"a": {"type": "integer", "minimum": 2, "maximum": 1}},
        {"a": {"type": "object", "required": ["a"], "properties": {"a": reference("a")}}},
        {"a": {"type": "array", "minItems": 10**9}},
        nested_arrays(3, 1000, {"type": "integer"}),
        nested_arrays(30, 1000, {"type": "integer"}),
        nested_arrays(30, 1, False),
        nested_arrays(30, 1, reference("a")),
        nested_arrays(30, 1000, reference("a")),
        nested_arrays(60, 1, {"type": "integer"}),
        {"a": {"type": "string", "minLength": 10**12}},
        {"a": text("^((a{1000}){1000}){1000}$")},
        {
            "a" * depth: {
                "type": "object",
                "required": list("xyz"),
                "additionalProperties": reference("a" * (depth + 1)) if depth < 30 else {},
            }
            for depth in range(1, 31)
        },
    ],
)
def test_a_schema_that_no_reasonable_value_meets_is_given_up_on(tmp_path, components):
    assert not sample(tmp_path, reference("a"), components).is_valid


def random_schema(dice, depth):
    def inner():
        return random_schema(dice, depth - 1)

    leaves = [
        lambda: {"type": dice.choice(["string", "integer", "number", "boolean", "null", "array", "object"])},
        lambda: {dice.choice(["minimum", "exclusiveMaximum", "multipleOf"]): dice.choice([1, 2, 2.5])},
        lambda: {dice.choice(["minLength", "maxItems", "minItems", "minProperties"]): dice.randrange(3)},
        lambda: {"enum": [random_value(dice, 1), random_value(dice, 0)]},
        lambda: {"required": dice.sample("abc", 2), "uniqueItems": True},
    ]
    branches = [
        lambda: {"properties": {name: inner() for name in dice.sample("abc", 2)}},
        lambda: {dice.choice(["allOf", "anyOf", "oneOf", "prefixItems"]): [inner(), inner()]},
        lambda: {dice.choice(["items", "contains", "not", "additionalProperties"]): inner()},
        lambda: {dice.choice(["unevaluatedItems", "unevaluatedProperties"]): dice.choice([False, inner()])},
        lambda: {"if": inner(), dice.choice(["then", "else"]): inner()},
    ]
    return {key: value for _ in range(2) for key, value in dice.choice(branches if depth else leaves)().items()}


def random_value(dice, depth):
    scalars = [0, 1, 2, 2.5, 5, "", "ab", True, False, None]
    if depth == 0 or dice.random() < 0.3:
        return dice.choice(scalars)
    items = [random_value(dice, depth - 1) for _ in range(dice.randrange(4))]
    return dice.choice([items, dict(zip(dice.sample("abc", 3), items))])


def test_random_schemas_get_the_same_verdicts_from_both_validators(tmp_path):
    dice = random.Random(5)
    for _ in range(250):
        schema = random_schema(dice, dice.randrange(3))
        ours, theirs = compile_schema(schema), jsonschema.Draft202012Validator(schema)
        made = sample(tmp_path, schema)
        assert made.is_valid == theirs.is_valid(json.loads(to_json(made.value))), schema
        for value in (random_value(dice, 2) for _ in range(10)):
            assert (not ours.violations(value)) == theirs.is_valid(value), (schema, value)
