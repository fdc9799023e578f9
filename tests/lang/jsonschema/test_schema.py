import pytest

from klaus.core.values import parse_json
from klaus.lang.jsonschema.schema import MAX_VIOLATIONS, SchemaError, compile_schema, misspelt_keywords


def reasons(schema, value, **options):
    return [str(violation) for violation in compile_schema(schema, **options).violations(value)]


def test_every_violation_has_its_place_in_the_value_and_in_the_schema():
    schema = {
        "required": ["founded"],
        "properties": {"a/b": {"items": {"$ref": "#/$defs/price"}}},
        "additionalProperties": False,
        "$defs": {"price": {"type": "integer", "maximum": 2}},
    }
    found = compile_schema(schema).violations({"a/b": [1, 2.5], "extra": 0})
    assert [(v.pointer, v.message, v.expected, v.schema_pointer) for v in found] == [
        ("", "must have required property 'founded'", {"missingProperty": "founded"}, "#/required"),
        ("/a~1b/1", "must be integer, not number", {"type": "integer"}, "#/$defs/price/type"),
        ("/a~1b/1", "must be <= 2", {"comparison": "<=", "limit": 2}, "#/$defs/price/maximum"),
        ("", "must NOT have additional property 'extra'", {"additionalProperty": "extra"}, "#/additionalProperties"),
    ]


def test_violations_are_capped():
    assert len(reasons({"items": {"type": "string"}}, list(range(5000)))) == MAX_VIOLATIONS


def test_a_choice_reports_the_branch_that_was_meant():
    cat = {"properties": {"kind": {"const": "cat"}, "lives": {"maximum": 9}}, "required": ["lives", "name"]}
    dog = {"properties": {"kind": {"const": "dog"}}}
    assert reasons({"oneOf": [dog, cat, {"type": "null"}]}, {"kind": "cat", "lives": 10}) == [
        "(root) must have required property 'name'",
        "/lives must be <= 9",
    ]
    assert reasons({"anyOf": [{"type": "string"}, {"type": "null"}]}, 1) == ["(root) must match a schema in anyOf"]
    assert reasons({"oneOf": [{}, {}]}, 1) == ["(root) must match exactly one schema in oneOf, but matches 2"]


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ('{"type": "integer"}', ["1.0", "1e30", "12345678901234567890123"], ["true", "1.5", "1e-30"]),
        ('{"multipleOf": 0.01}', ["19.99", "0", "1e99999"], ["0.001", "1e-99999"]),
        ('{"multipleOf": 3}', ["9007199254740993"], ["9007199254740992", "1e400"]),
        ('{"maximum": 0.1}', ["0.1"], ["0.10000000000000000001"]),
        ('{"enum": [1, [0], {"a": 1}]}', ["1.0", "[0]"], ["true", "[false]", '{"a": true}', '"1"']),
        ('{"uniqueItems": true}', ["[1, true]", "[[0], [false]]"], ["[1, 1.0]", '[{"a":1,"b":2}, {"b":2,"a":1}]']),
        ('{"format": "int32"}', ["2147483647", '"text"'], ["2147483648"]),
        ('{"format": "date"}', ['"2024-02-29"'], ['"2023-02-29"', '"2024-02-29\\n"']),
        ('{"format": "duration"}', ['"P1DT0.5S"', '"P2W"'], ['"P"', '"P1DT"']),
        ('{"format": "hostname"}', ['"a-1.test"'], ['"-a.test"', '"a..b"']),
        ('{"pattern": "^[\\\\w-.]+$"}', ['"a-b.c"'], ['"a b"', '"a\\n"']),
        ('{"type": "string", "nullable": true}', ["null"], ["1"]),
    ],
)
def test_verdicts(schema, valid, invalid):
    compiled = compile_schema(parse_json(schema))
    assert [text for text in valid + invalid if not compiled.violations(parse_json(text))] == valid


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"type": "banana"}, '#/type: "banana" is not a type'),
        ({"type": "strng"}, 'did you mean "string"'),
        ({"type": ["string", None]}, "in quotes"),
        ({"properties": {"a": {"required": True}}}, "#/properties/a/required: must list"),
        ({"properties": {"a": "string"}}, "#/properties/a: a schema must be an object"),
        ({"minLength": -1}, "whole number"),
        ({"minimum": "1"}, "must be a number"),
        ({"multipleOf": 0}, "above 0"),
        ({"anyOf": []}, "one or more"),
        ({"items": [{}]}, "prefixItems"),
        ({"pattern": "("}, "#/pattern"),
        ({"$defs": {"unused": {"$ref": "#/nope"}}}, "points to nothing"),
        ({"$ref": "other.json"}, "another document"),
        ({"$ref": "http://[x"}, "another document|not a URI"),
        ({"$ref": "#"}, "endless loop"),
        ({"anyOf": [{"not": {"$ref": "#"}}]}, "endless loop"),
        ({"$schema": "https://example.test/mine"}, "dialect"),
    ],
)
def test_invalid_schemas(schema, message):
    with pytest.raises(SchemaError, match=message):
        compile_schema(schema)


def test_other_documents_are_loaded_once_while_compiling():
    asked = []

    def load(uri):
        asked.append(uri)
        return {"$defs": {"id": {"type": "integer"}}}

    reference = {"$ref": "parts/common.json#/$defs/id"}
    schema = compile_schema({"prefixItems": [reference, reference]}, base_uri="file:///p/order.json", load=load)
    assert asked == ["file:///p/parts/common.json"]
    assert schema.violations(["x"])[0].schema_pointer == "parts/common.json#/$defs/id/type"


def test_a_long_chain_of_references():
    chain = {f"n{index}": {"$ref": f"#/$defs/n{index + 1}"} for index in range(3000)}
    schema = compile_schema({"$ref": "#/$defs/n0", "$defs": {**chain, "n3000": {"type": "string"}}})
    assert schema.violations("a") == []
    assert schema.violations(1)


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_schemas_that_double_at_each_level_do_not_take_for_ever(keyword):
    levels = {f"n{index}": {keyword: [{"$ref": f"#/$defs/n{index + 1}"}] * 2} for index in range(40)}
    assert reasons({"$ref": "#/$defs/n0", "$defs": {**levels, "n40": {"type": "string"}}}, 1)


def test_recursive_choices_do_not_take_for_ever():
    branches = [{"properties": {"next": {"$ref": "#"}, "op": {"const": op}}} for op in "abc"]
    value = {"op": "z"}
    for _ in range(40):
        value = {"next": value, "op": "c"}
    assert reasons({"oneOf": branches}, value) == [f"{'/next' * 40} must match a schema in oneOf"]


def test_the_deepest_value_is_checked():
    assert reasons({"type": "array", "items": {"$ref": "#"}}, parse_json("[" * 256 + "]" * 256)) == []


def test_only_near_misses_are_misspelt():
    schema = {
        "requierd": ["a"],
        "x-tpye": 1,
        "nullable": True,
        "owner": "kim",
        "properties": {"tpye": {"minlength": 1}},
        "const": {"tpye": 1},
    }
    assert misspelt_keywords(schema) == [
        ((), "requierd", "required"),
        (("properties", "tpye"), "minlength", "minLength"),
    ]
