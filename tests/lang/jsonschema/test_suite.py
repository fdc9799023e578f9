"""The official JSON Schema test suite, where a copy of it lies beside the repository."""

from pathlib import Path

import pytest

from klaus.core.values import parse_json
from klaus.lang.jsonschema.schema import SchemaError, compile_schema

SUITE = Path(__file__).resolve().parents[4] / "shared" / "data" / "json-schema"
ROOTS = {
    "http://localhost:1234/": "remotes/{}",
    "https://json-schema.org/draft/2020-12/": "metaschemas/draft2020-12/{}.json",
    "http://json-schema.org/draft-07/": "metaschemas/draft-07/{}.json",
}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"

pytestmark = pytest.mark.skipif(not SUITE.is_dir(), reason="the JSON Schema test suite is absent")


def read(path):
    return parse_json(path.read_text(encoding="utf-8"))


def load(uri):
    root = next(root for root in ROOTS if uri.startswith(root))
    return read(SUITE / ROOTS[root].format(uri[len(root) :]))


def disagreements(files, dialect=None):
    found = []
    for file in files:
        for group in read(file):
            schema = group["schema"]
            if dialect and isinstance(schema, dict):
                schema = {"$schema": dialect, **schema}
            try:
                compiled = compile_schema(schema, load=load)
                wrong = [case for case in group["tests"] if case["valid"] == bool(compiled.violations(case["data"]))]
            except SchemaError:
                wrong = group["tests"]
            found += [(file.stem, case["description"]) for case in wrong]
    return found


def test_draft_7():
    assert disagreements((SUITE / "tests/draft7").glob("*.json"), DRAFT_7) == []


def test_2020_12_differs_only_in_asserting_formats_and_refusing_custom_dialects():
    found = disagreements((SUITE / "tests/draft2020-12").glob("*.json"))
    on_purpose = [case for case in found if case[0] == "vocabulary" or "only an annotation by default" in case[1]]
    assert found == on_purpose


@pytest.mark.parametrize(
    "name",
    [
        *("date", "time", "date-time", "email", "ipv4", "ipv6", "uri", "uri-reference", "uuid", "json-pointer"),
        *("relative-json-pointer", "regex", "unknown", "../ecmascript-regex"),
    ],
)
def test_formats(name):
    assert disagreements([SUITE / f"tests/draft2020-12/optional/format/{name}.json"]) == []
