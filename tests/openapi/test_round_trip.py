"""Generated flows, run under the contract against the document's own mock and against a real application."""

from pathlib import Path

import pytest
from support.cli import REPO
from support.mocks import Mock
from support.shop_app import make_app, serving

PUBLIC = REPO.parent / "shared" / "data" / "openapi"
DOCUMENTS = [
    *sorted((Path(__file__).parent / "documents").iterdir()),
    *sorted(path for path in PUBLIC.glob("*/*") if path.suffix in (".json", ".yaml", ".yml")),
]
# Only the fragment of their path, which is never sent, tells these from a sibling, so the mock answers as that one.
UNRECOGNISABLE = {
    "box": {
        "get-shared-items-app-items",
        "get-shared-items-folders",
        "get-shared-items-web-links",
        "post-metadata-templates-schema-classifications",
    }
}


def generate(klaus, source):
    """The process variables that the flows need."""
    result = klaus.run("generate", source)
    assert result.code == 0, result
    return {name: f"value-of-{name}" for name in result.json["variables"]}


def faults(result):
    steps = [step for flow in result.json["flows"] for step in flow["steps"] if step["status"] != "passed"]
    return {
        step["name"]: step.get("error") or [a["message"] for a in step["assertions"] if not a["ok"]] for step in steps
    }


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_flows_pass_against_the_mock_and_cover_every_operation(klaus, document):
    credentials = generate(klaus, document)
    mock = Mock(klaus, "--openapi", document)
    result = klaus.run("run", "api", "--var", f"baseUrl={mock.url}", "--openapi", document, env=credentials)
    assert set(faults(result)) == UNRECOGNISABLE.get(document.parent.name, set()), faults(result)
    assert [each for each in result.json["coverage"]["details"] if not each["hits"]] == []


def test_flows_pass_against_a_fastapi_app_as_generated(klaus):
    with serving(make_app()) as url:
        credentials = generate(klaus, f"{url}/openapi.json")
        result = klaus.run("run", "api", "--openapi", f"{url}/openapi.json", "--min-coverage", "100", env=credentials)
    assert faults(result) == {}
    assert (result.code, result.statuses) == (0, ["passed"] * 9)


def test_a_broken_handler_is_caught_by_the_contract_alone(klaus):
    with serving(make_app(broken=True)) as url:
        credentials = generate(klaus, f"{url}/openapi.json")
        assert klaus.run("run", "api", env=credentials).code == 0
        result = klaus.run("run", "api", "--openapi", f"{url}/openapi.json", env=credentials)
    where = f"{url}/openapi.json#/components/schemas/Receipt/properties/total/type"
    assert faults(result) == {"receipt-receipts-number-get": [f"body /total must be integer, not string ({where})"]}
    assert result.code == 4
