"""Environment files: variables, protection and network settings."""

from __future__ import annotations

import os

from klaus.core.errors import ExpressionError, LoadError, Problem, did_you_mean
from klaus.flow.format.context import FileContext, References, foreign_variable, template_fault
from klaus.flow.format.flow import DEFAULTS, ENVIRONMENT_NAME
from klaus.flow.format.kinds import Constant, File, Flag, ScalarVariable, Text
from klaus.flow.format.shapes import Either, Field, ListOf, MapOf, Mapping, needs
from klaus.flow.project import ENVIRONMENTS, YAML_SUFFIXES
from klaus.flow.selection import reached_flows
from klaus.lang.template import Dynamic, compile_template, dynamic_dict
from klaus.yaml.document import read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import Path
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.lang.template import Variables
    from klaus.yaml.document import Document

_DOTENV_HINT = "give a file of NAME=value lines with --dotenv, and use them as {{env.NAME}}"


class _Certificate(File):
    """A path that comes from the process environment was chosen by whoever runs klaus, and may lie anywhere."""

    def compile(self, value: str, path: Path, context: FileContext) -> object:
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
        Field("$defaults", DEFAULTS, "What every request starts from.", '{auth: {bearer: "{{env.TOKEN}}"}}'),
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
    def __init__(self, message: str) -> None:
        self._message = message

    def render(self, variables: Variables) -> NoReturn:
        raise ExpressionError(self._message)


class _Value(ScalarVariable):
    """Braces in a value may be meant for another program, so they are only a fault if a flow uses the value."""

    def compile(self, value: Json, path: Path, context: FileContext) -> object:
        try:
            template = compile_template(value if isinstance(value, str) else "")
            fault = None if isinstance(template, str) else foreign_variable(template)
        except ExpressionError as error:
            fault = template_fault(error, str(path[-1]))
        if fault:
            return _Unusable(f"{context.document.file}: {path[-1]}: {fault}")
        return super().compile(value, path, context)


_VARIABLES = MapOf(_Value())


class EnvironmentFile:
    """The entries of an environment as they were typed, split into settings and variables."""

    def __init__(self, document: Document) -> None:
        content = {} if document.value is None else document.value
        if not isinstance(content, dict):
            problem = document.problem((), "an environment must be a map of names to values")
            if isinstance(content, str) and "=" in content:
                problem.hint = _DOTENV_HINT
            raise LoadError(problem).without_excerpts()
        self.document = document
        self.settings: JsonObject = {key: value for key, value in content.items() if key.startswith("$")}
        self.variables: JsonObject = {key: value for key, value in content.items() if not key.startswith("$")}

    @staticmethod
    def read(file: str) -> EnvironmentFile:
        try:
            return EnvironmentFile(read_document(file))
        except LoadError as error:
            name = os.path.basename(file)
            if ".env" in (name[:4], name[-4:]) and not name.endswith(YAML_SUFFIXES) and os.path.isfile(file):
                raise LoadError(Problem(file, "an environment must be YAML", hint=_DOTENV_HINT)) from None
            raise error.without_excerpts() from None

    def text(self, name: str) -> str:
        """A variable as it was typed."""
        value = self.variables[name]
        if isinstance(value, (dict, list)):
            raise LoadError(self.document.problem((name,), f"expected {ScalarVariable.label}")).without_excerpts()
        return "" if value is None else self.document.spelling((name,), value)

    def texts(self) -> dict[str, str]:
        return {name: self.text(name) for name in self.variables}


class Environment:
    """An environment as a run uses it, with its templates compiled."""

    def __init__(self, name: str = "", file: str = "") -> None:
        self.name = name
        self.file = file
        self.variables: Fields = {}
        self.settings: Fields = {}
        # Apart from the settings, which are filled in before the run: these may name captures.
        self.defaults: Fields = {}
        self.references = References()
        # The files of `$tls` that are missing, by key. That is no error yet: a replay or a flag may do without them.
        self.absent: dict[str, Problem] = {}

    @property
    def protected(self) -> bool:
        return bool(self.settings.get("$protected"))


def find_environment(name: str, project: Project) -> str:
    """The file of a named environment."""
    file = f"{ENVIRONMENTS}/{name}.yaml"
    try:
        ENVIRONMENT_NAME.parse(name)
    except ExpressionError as error:
        raise LoadError(Problem(file, str(error))) from None
    found = project.find_yaml(f"{ENVIRONMENTS}/{name}")
    if not found:
        known = environment_names(project)
        hint = f"known environments: {', '.join(known)}" if known else "`klaus init` writes environments/local.yaml"
        raise LoadError(Problem(file, f'environment "{name}" was not found{did_you_mean(name, known)}', hint=hint))
    return found


def environment_names(project: Project) -> list[str]:
    """The environments that can be found from the working folder."""
    folders = [os.path.join(folder, ENVIRONMENTS) for folder in project.search_folders]
    files = [file for folder in folders if os.path.isdir(folder) for file in os.listdir(folder)]
    return sorted({file.rpartition(".")[0] for file in files if file.endswith(YAML_SUFFIXES) and file[0] != "."})


def protected_environment(flow: Flow, project: Project) -> str | None:
    """The name of a protected environment that is the `env` of a flow which this one needs, includes or uses."""
    for name in dict.fromkeys(other.env for other in reached_flows(flow)):
        file = project.find_yaml(f"{ENVIRONMENTS}/{name}") if name and name != flow.env else None
        if file and load_environment(file, project).protected:
            return name
    return None


def load_environment(file: str, project: Project, name: str = "") -> Environment:
    entries = EnvironmentFile.read(file)
    # A file from elsewhere may keep its certificates beside it.
    root = project.root if project.holds(file) else os.path.dirname(os.path.abspath(file))
    context = FileContext(entries.document, root)
    environment = Environment(name or file, file)
    settings = SETTINGS.load(entries.settings, (), context)
    environment.variables = _VARIABLES.load(_usable_variables(entries, context), (), context)
    if context.problems:
        raise LoadError(*context.problems).without_excerpts()
    environment.defaults = settings.get("$defaults", {})
    environment.settings = dynamic_dict({key: value for key, value in settings.items() if key != "$defaults"})
    environment.references = context.references
    for absent, path in context.absent_files:
        problem = environment.absent[str(path[-1])] = entries.document.problem(path, f"file not found: {absent}")
        problem.excerpt = None
    return environment


def _usable_variables(entries: EnvironmentFile, context: FileContext) -> JsonObject:
    """Reports and leaves out a variable with no value, and a setting that lacks its `$` and so would do nothing."""
    variables = {}
    for name, value in entries.variables.items():
        is_guard = name.lower() == "protected" and "$protected" not in entries.settings
        if is_guard or (f"${name}" in SETTINGS.fields and isinstance(value, (dict, list))):
            setting = "$protected" if is_guard else f"${name}"
            hint = f"example: {setting}: {SETTINGS.fields[setting].example}"
            context.fail((name,), f'"{name}" would be an ordinary variable; the setting is "{setting}"', hint)
        elif value is None:
            hint = 'write "" for empty text, and put quotes around a value that starts with #'
            context.fail((name,), f"expected {ScalarVariable.label}, found nothing", hint)
        else:
            variables[name] = value
    return variables
