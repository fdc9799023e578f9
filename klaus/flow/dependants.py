"""Finds the captures that other flows send as credentials, so that masking does not depend on which flows run."""

from __future__ import annotations

import os
from contextlib import suppress

from klaus.core.errors import LoadError
from klaus.flow.format.context import References
from klaus.flow.loading import Loader
from klaus.flow.project import yaml_files
from klaus.flow.selection import reached_flows
from klaus.yaml.source import read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.flow.model import Flow
    from klaus.flow.project import Project


def secrets_of_dependants(flows: Iterable[Flow], project: Project) -> dict[Flow, References]:
    """For each flow, its captures that some flow which needs or includes it sends as a credential."""
    captures = {flow: names for flow in flows if (names := flow.capture_names())}
    if not captures:
        return {}
    sources = {flow: {os.path.realpath(each.file) for each in (flow, *reached_flows(flow))} for flow in captures}
    sent: dict[str, References] = {}
    for dependant in _flows_naming(set().union(*sources.values()), project):
        for reached in reached_flows(dependant):
            sent.setdefault(os.path.realpath(reached.file), References()).secrets.update(dependant.references.secrets)
    found = {}
    for flow, names in captures.items():
        references = found[flow] = References()
        for file in sorted(sources[flow] & sent.keys()):
            references.add_secrets([each for _, each in sorted(sent[file].secrets.items()) if each.root in names])
    return found


def _flows_naming(files: set[str], project: Project) -> list[Flow]:
    """The flows that need or include one of the files, directly or through others.

    Only a file whose text has one of the names is parsed, and a broken one is left out.
    """
    loader, flows, texts = Loader(project), [], {}
    with suppress(LoadError):
        for file in yaml_files(os.path.relpath(project.root)):
            with suppress(LoadError):
                text = read_text(file)
                if "needs" in text or "include" in text:
                    texts[file] = text
    names = sorted({os.path.basename(file) for file in files})
    for name in names:
        for file in [file for file, text in texts.items() if name in text]:
            del texts[file]
            with suppress(LoadError):
                flows.append(loader.load_file(file))
                names.append(os.path.basename(file))
    return flows
