"""`klaus schema`."""

from __future__ import annotations

from klaus.cli.options import Command, Option
from klaus.core.errors import did_you_mean
from klaus.core.values import to_json
from klaus.flow.config import CONFIG
from klaus.flow.environment import SETTINGS
from klaus.flow.format.flow import FLOW
from klaus.flow.format.kinds import ScalarVariable
from klaus.report.run_json.schema import run_report_schema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.values import JsonObject


def _config_schema() -> JsonObject:
    """With each section in its place, where scripts that read `properties.run.properties` expect it."""
    schema = CONFIG.document_schema()
    sections = schema.pop("$defs")
    return {**schema, "properties": {name: sections[name] for name in schema["properties"]}}


def _environment_schema() -> JsonObject:
    variables = {"patternProperties": {"^[^$]": ScalarVariable().schema({})}}
    return {**SETTINGS.document_schema(), **variables}


_TARGETS = {
    "flow": FLOW.document_schema,
    "environment": _environment_schema,
    "config": _config_schema,
    "run-report": run_report_schema,
}


def _target(text: str) -> str:
    if text not in _TARGETS:
        raise ValueError(f'one of {", ".join(_TARGETS)}, not "{text}"{did_you_mean(text, _TARGETS)}')
    return text


COMMAND = Command(
    "schema",
    "",
    "Prints a JSON Schema, for editors and other tools. `klaus validate` checks more than a schema can say.",
    [
        Option(
            "-t, --target NAME",
            "`flow` (the default), `environment`, `config` for klaus.config.yaml, "
            "or `run-report` for the output of `run --json`.",
            _target,
        )
    ],
    "format",
)


def main(arguments: Arguments, console: Console) -> int:
    console.print(to_json(_TARGETS[arguments.target or "flow"](), indent=2))
    return 0
