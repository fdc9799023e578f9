"""klaus.config.yaml: defaults for command-line options."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError
from klaus.flow.format.context import FileContext
from klaus.flow.format.kinds import Flag, Number, Word
from klaus.flow.format.shapes import Either, Field, ListOf, Mapping
from klaus.flow.project import CONFIG_NAME
from klaus.yaml.document import read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.flow.format.shapes import Fields
    from klaus.flow.project import Project
    from klaus.yaml.document import Document

FILE = f"{CONFIG_NAME}.yaml"
MAX_JOBS = 32

_WORDS = Either(Word(), ListOf(Word(), at_least_one=True))
_RUN = Mapping(
    "run",
    "Defaults for `klaus run`. Protection, record and replay, output mode, variables, data and tags are per run.",
    [
        Field("env", Word(), "As `--env`.", "local"),
        Field("report", _WORDS, "As `--report`.", "junit"),
        Field("reportFile", _WORDS, "As `--report-file`.", "out/report.xml"),
        Field("history", Flag(), "false is `--no-history`.", "false"),
        Field("mask", Flag(), "false is `--no-mask`.", "true"),
        Field("jobs", Number(whole=True, least=1, most=MAX_JOBS, templated=False), "As `--jobs`.", "4"),
        Field("openapi", Word(), "As `--openapi`; a path is relative to this file.", "openapi.yaml"),
        Field("baseline", Word(), "As `--baseline`; relative to this file.", "api-baseline.yaml"),
        Field("dotenv", Word(), "As `--dotenv`; relative to this file, and passed over where it is absent.", ".env"),
        Field("minCoverage", Number(least=0, most=100, templated=False), "As `--min-coverage`.", "80"),
    ],
)
_UI = Mapping(
    "ui",
    "Defaults for `klaus ui`.",
    [
        Field("port", Number(whole=True, least=0, most=65535, templated=False), "As `--port`.", "4884"),
        Field("host", Word(), "As `--host`.", "127.0.0.1"),
        Field("open", Flag(), "false is `--no-open`.", "false"),
    ],
)
CONFIG = Mapping(
    "config",
    "Defaults for command-line options. A flag beats them.",
    [Field("run", _RUN, "For `klaus run`.", "{env: local}"), Field("ui", _UI, "For `klaus ui`.", "{port: 4884}")],
)


class Config:
    def __init__(self, file: str | None, sections: Fields) -> None:
        self.file = file
        self.run: Fields = sections.get("run", {})
        self.ui: Fields = sections.get("ui", {})

    def path(self, key: str) -> str | None:
        """The file that a key of `run` names, from the working folder."""
        if not self.file or key not in self.run:
            return None
        name: str = self.run[key]
        return os.path.normpath(os.path.join(os.path.dirname(self.file), name))

    @property
    def dotenv(self) -> str | None:
        """Git ignores the file, so a fresh checkout has none and takes its variables from the process."""
        file = self.path("dotenv")
        return file if file and os.path.exists(file) else None


class ConfigError(LoadError):
    """`config` holds the reports that the faulty file names, which must still be replaced."""

    config = Config(None, {})


def load_config(project: Project) -> Config:
    file = project.find_yaml(CONFIG_NAME)
    if not file:
        return Config(None, {})
    document = read_document(file)
    context = FileContext(document, project.root)
    sections = CONFIG.load({} if document.value is None else document.value, (), context)
    if context.problems:
        error = ConfigError(*context.problems)
        error.config = Config(file, {"run": _report_keys(document, project)})
        raise error
    return Config(file, sections)


def _report_keys(document: Document, project: Project) -> Fields:
    """`report` and `reportFile`, unless either is wrong: a format without its file would go to the default file."""
    section = document.value.get("run") if isinstance(document.value, dict) else None
    if not isinstance(section, dict):
        return {}
    written = {key: section[key] for key in ("report", "reportFile") if key in section}
    return _RUN.load(written, (), FileContext(document, project.root)) or {}
