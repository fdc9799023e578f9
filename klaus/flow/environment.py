"""Environment files: variables, protection and network settings."""

from __future__ import annotations

import os

from klaus.core.errors import ExpressionError, LoadError, Problem, did_you_mean
from klaus.flow.format.context import FileContext, References
from klaus.flow.format.flow import ENVIRONMENT_NAME
from klaus.flow.format.kinds import Constant, File, Flag, ScalarVariable, Text
from klaus.flow.format.shapes import Either, Field, ListOf, MapOf, Mapping, needs
from klaus.lang.template import Dynamic, compile_template
from klaus.yaml.document import read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from klaus.flow.format.context import Path
    from klaus.flow.format.shapes import Fields
    from klaus.flow.project import Project
    from klaus.lang.template import Variables

FOLDER = "environments"


class _Certificate(File):
    """A path that comes from the process environment was chosen by whoever runs klaus, and may lie anywhere."""

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        template = context.template(value, path)
        return template if isinstance(template, Dynamic) else super().compile(value, path, context)


_TEXTS = ListOf(Text())
_TLS = Mapping(
    "tls",
    "TLS settings.",
    [
        Field("ca", _Certificate(), "Certificates to trust, in PEM.", "../certs/ca.pem"),
        Field("cert", _Certificate(), "A client certificate, in PEM.", "../certs/client.pem"),
        Field("key", _Certificate(), "Its private key, unless `cert` holds it.", "../certs/client.key"),
        Field("insecure", Flag(), "Skips verifying the server.", "true"),
    ],
    [needs("key", "cert")],
)
SETTINGS = Mapping(
    "environment",
    "The `$` keys of an environment file. Every other key is a variable.",
    [
        Field("$protected", Flag(), "Refuses to run without `--allow-protected`.", "true"),
        Field("$tls", _TLS, "A private CA or a client certificate.", "{ca: ../certs/ca.pem}"),
        Field("$proxy", Either(Constant(False), Text()), "A proxy's URL, or false for none.", "http://proxy:3128"),
        Field("$unixSocket", Text(), "Connects to this socket instead of the URL's host.", "/run/api.sock"),
        Field(
            "$resolve",
            Either(Text(), _TEXTS, MapOf(Text())),
            "Addresses to use instead of DNS, as HOST:PORT:ADDRESS.",
            '["api.test:443:127.0.0.1"]',
        ),
        Field("$allowHosts", _TEXTS, "The only hosts that a URL may name.", '[localhost, "*.test"]'),
    ],
)


class _Unusable(Dynamic):
    def __init__(self, fault: ExpressionError) -> None:
        self._message = str(fault)

    def render(self, variables: Variables) -> Any:
        raise ExpressionError(self._message)


class _Value(ScalarVariable):
    """Braces in a value may be meant for another program, so they are only a fault if a flow uses the value."""

    def compile(self, value: Any, path: Path, context: FileContext) -> Any:
        try:
            compile_template(value if isinstance(value, str) else "")
        except ExpressionError as fault:
            return _Unusable(fault)
        return super().compile(value, path, context)


_VARIABLES = MapOf(_Value())


class Environment:
    def __init__(self, name: str = "", file: str = "") -> None:
        self.name = name
        self.file = file
        self.variables: Fields = {}
        self.settings: Fields = {}
        self.references = References()
        # By key of `$tls`. A replay, or a flag, may make the file unnecessary.
        self.absent: dict[str, Problem] = {}

    @property
    def protected(self) -> bool:
        return bool(self.settings.get("$protected"))


def find_environment(name: str, project: Project) -> str:
    """The file of a named environment."""
    file = f"{FOLDER}/{name}.yaml"
    try:
        ENVIRONMENT_NAME.parse(name)
    except ExpressionError as error:
        raise LoadError(Problem(file, str(error))) from None
    found = project.find_upward(file) or project.find_upward(f"{FOLDER}/{name}.yml")
    if not found:
        known = environment_names(project)
        hint = f"known environments: {', '.join(known)}" if known else "`klaus init` writes environments/local.yaml"
        raise LoadError(Problem(file, f'environment "{name}" was not found{did_you_mean(name, known)}', hint=hint))
    return found


def environment_names(project: Project) -> list[str]:
    """Those that can be found from the working folder."""
    folders = [os.path.join(folder, FOLDER) for folder in project.search_folders]
    files = [file for folder in folders if os.path.isdir(folder) for file in os.listdir(folder)]
    return sorted({file.rpartition(".")[0] for file in files if file.endswith((".yaml", ".yml"))})


def load_environment(file: str, project: Project, name: str = "") -> Environment:
    try:
        return _load(file, project, name)
    except LoadError as error:
        raise error.without_excerpts() from None


def _load(file: str, project: Project, name: str) -> Environment:
    from klaus.core.files import is_inside

    document = read_document(file)
    # A file from elsewhere may keep its certificates beside it.
    root = project.root if is_inside(file, project.root) else os.path.dirname(os.path.abspath(file))
    context = FileContext(document, root)
    content = {} if document.value is None else document.value
    environment = Environment(name or file, file)
    if isinstance(content, dict):
        settings = {key: value for key, value in content.items() if key.startswith("$")}
        environment.settings = SETTINGS.load(settings, (), context)
        content = {key: value for key, value in content.items() if key not in settings}
    environment.variables = _VARIABLES.load(content, (), context)
    environment.absent = {
        str(path[-1]): document.problem(path, f"file not found: {name}") for name, path in context.absent_files
    }
    if context.problems:
        raise LoadError(*context.problems)
    environment.references = context.references
    return environment
