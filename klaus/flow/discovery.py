"""Which files are flows. A broken flow counts as one, so that it is reported and not left out of a run that passes."""

from __future__ import annotations

import os
import re

from klaus.core.errors import LoadError, Problem
from klaus.flow.project import CONFIG_NAME, ENVIRONMENTS, YAML_SUFFIXES, yaml_files
from klaus.yaml.document import parse_sources, read_document
from klaus.yaml.source import Source, read_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.core.values import Json
    from klaus.flow.project import Project
    from klaus.yaml.builder import Path
    from klaus.yaml.document import Document

_DEEPEST_STEPS = 4
_KEYS_OF_FLOWS = frozenset(("env", "vars", "cookies", "defaults", "needs", "finally"))
# Keys of a step, each with those inside it that other tools do not put there.
_TELLING_KEYS = {"listen": {"as"}, "assert": {"values", "bodySchema", "bodyText"}}
_KEYS_OF_ANYTHING = frozenset(("name", "description", "tags"))


def find_flows(paths: Iterable[str], project: Project) -> list[tuple[str, Document | LoadError]]:
    """Each file that is named, and the flows below each folder that is."""
    found: list[tuple[str, Source | LoadError, bool]] = []
    outside: list[str] = []
    for path in paths:
        is_folder = os.path.isdir(path)
        for file in yaml_files(path, outside) if is_folder else [path]:
            source = _read(file)
            if not is_folder or isinstance(source, LoadError) or _is_worth_parsing(source.text):
                found.append((file, source, is_folder))
    documents = parse_sources([source for _, source, _ in found if isinstance(source, Source)], _has_form_of_flow)
    flows: list[tuple[str, Document | LoadError]] = []
    for file, source, is_in_folder in found:
        document = documents[source] if isinstance(source, Source) else source
        if not is_in_folder:
            flows.append((file, document))
        elif _is_flow(file, document):
            leads_out = os.path.islink(file) and not project.holds(file)
            flows.append((file, _leads_out(file) if leads_out else document))
    return flows + [(link, _leads_out(link)) for link in outside if _holds_flows(link, project)]


def read_flow(file: str) -> Document:
    source = read_source(file)
    document = parse_sources([source], _has_form_of_flow)[source]
    if isinstance(document, LoadError):
        raise document
    return document


def is_project_file(path: str) -> bool:
    """Whether klaus would read the file as a flow, an environment, a .env file or the config."""
    for name in (os.path.abspath(path), os.path.realpath(path)):
        folder, base = os.path.split(name.lower())
        stem, suffix = os.path.splitext(base)
        if (base == ".env" or base.startswith(".env.")) and os.path.isfile(name):
            return True
        if suffix in YAML_SUFFIXES:
            if stem == CONFIG_NAME or os.path.basename(folder) == ENVIRONMENTS:
                return True
            if os.path.isfile(name) and _is_flow(name, _parse(name)):
                return True
    return False


def _read(file: str) -> Source | LoadError:
    try:
        return read_source(file)
    except LoadError as error:
        return error


def _parse(file: str) -> Document | LoadError:
    try:
        return read_document(file)
    except LoadError as error:
        return error


def _has_form_of_flow(value: Json) -> bool:
    return type(value) is dict and "name" in value and type(value.get("steps")) is list


def _is_worth_parsing(text: str) -> bool:
    """Other files are not cached, and an API description or a data file can take seconds to parse."""
    if "\nsteps:" in text:
        return True
    if re.search(r"""(?m)^["']?(?:openapi|swagger)["']?:""", text):
        return False
    return bool(re.search(r"""(?m)(?:steps|request|ws|use|include)["']?\s*:|^name:|^\s*steps?\b""", text))


def _is_flow(file: str, document: Document | LoadError) -> bool:
    if isinstance(document, LoadError):
        return _reads_like_flow(file)
    top = document.value
    if isinstance(top, dict):
        if "steps" in top:
            # An environment may have a variable of that name.
            return isinstance(top["steps"], list) or os.path.basename(os.path.dirname(file)) != ENVIRONMENTS
        own_keys = top.keys() - _KEYS_OF_ANYTHING
        if "name" in top and own_keys and own_keys <= _KEYS_OF_FLOWS:
            return True
    return stray_step(top) is not None


def _reads_like_flow(file: str) -> bool:
    """For a file that does not parse, or is not UTF-8."""
    try:
        with open(file, "rb") as stream:
            text = stream.read(1 << 20).replace(b"\0", b"").decode("ascii", "ignore")
    except OSError:
        return True
    if re.search(r"""(?m)(?:^|\A\s*\{[^{]*?)["']?steps["']?\s*:""", text):
        return True
    if re.search(r"(?im)^\s*steps?\b", text) and re.search(r"\b(?:request|ws|use|include):", text):
        return True
    return _spells_a_step(text)


def _spells_a_step(text: str) -> bool:
    return all(re.search(part, text) for part in (r"-[ {]*name:", r"\b(?:request|ws):", r"\burl:"))


def stray_step(value: Json, path: Path = ()) -> Path | None:
    """The place of the first thing that can only be a step, in a file that has no `steps` at its top."""
    # Steps that are indented under a block of text become part of it.
    if _is_step(value, path) or (isinstance(value, str) and len(path) == 1 and _spells_a_step(value)):
        return path
    if len(path) < _DEEPEST_STEPS and isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if (place := stray_step(item, (*path, key))) is not None:
                return place
    return None


def _is_step(value: Json, path: Path) -> bool:
    if not isinstance(value, dict):
        return False
    if any(isinstance(value.get(key), dict) and "url" in value[key] for key in ("request", "ws")):
        # Recordings and stubs of other tools pair a request with a response, and do not name the pair.
        return "name" in value or "response" not in value
    # A list at the top with `include` in it is likelier to be Ansible's.
    is_under_key = len(path) > 1 and isinstance(path[0], str)
    if not is_under_key or "name" not in value:
        return False
    if any(isinstance(value.get(key), dict) and not own.isdisjoint(value[key]) for key, own in _TELLING_KEYS.items()):
        return True
    return str(value.get("use", value.get("include"))).endswith(YAML_SUFFIXES)


def _holds_flows(link: str, project: Project) -> bool:
    """Only two levels are looked at, as such a link may lead to a build tool's whole cache."""
    from glob import escape, iglob

    files = (
        file for depth in ("*", "*/*") for suffix in YAML_SUFFIXES for file in iglob(f"{escape(link)}/{depth}{suffix}")
    )
    sources = ((file, _read(file)) for file in files if os.path.isfile(file) and not project.holds(file))
    return any(
        isinstance(source, Source) and _is_worth_parsing(source.text) and _is_flow(file, _parse(file))
        for file, source in sources
    )


def _leads_out(link: str) -> LoadError:
    hint = "name it on the command line in place of its folder, or remove the link"
    return LoadError(Problem(link, "this link leads out of the project", hint=hint))
