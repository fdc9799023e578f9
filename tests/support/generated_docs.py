"""Writes docs/format.md and docs/cli.md from the declarations of the format and the commands: `make docs`."""

import re

from support.cli import REPO

from klaus.cli.main import COMMANDS, command_module
from klaus.core.values import to_json
from klaus.flow.config import CONFIG
from klaus.flow.environment import SETTINGS
from klaus.flow.format.entries import NESTED
from klaus.flow.format.flow import FLOW
from klaus.flow.format.kinds import Number
from klaus.flow.format.shapes import Either, ListOf, MapOf, Mapping
from klaus.lang.filters.table import FILTERS
from klaus.lang.matchers import MATCHERS

_FORMAT_HEAD = """\
# Format reference

Every key of a flow, an environment file and klaus.config.yaml, with every matcher and filter. `make docs` generates
this page from the declaration that klaus loads files by.

A key in bold is required, and a key that is not listed is an error. A value that is a link is a mapping with the keys
of that section. `klaus validate` checks flows against all of this.

`klaus schema` prints it as JSON Schema. A schema cannot check the syntax of templates, paths, regexes, conditions and
environment names, the files that a flow names, that step names are unique, that `failIf` and `until` hold an assertion,
or that an assertion or a capture suits its kind of step.
"""
_CLI_HEAD = """\
# Command reference

Every command with its options, as `klaus COMMAND --help` shows them. `make docs` generates this page.

Options may stand before or after the other arguments. `klaus --version` prints the version, and with `--json` also
what is vendored.

| Exit code | Meaning |
|---|---|
| 0 | Success; for `run`, no step failed |
| 1 | Bad usage, or output that could not be written |
| 2 | A flow, environment, config or other input file is wrong |
| 3 | A step could not be carried out; this beats 4 |
| 4 | An assertion failed |
| 130, 143 | Ended by SIGINT or SIGTERM |
"""


def _table(heading, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(heading), *lines[1:]]) + "\n"


def _parts(kind):
    if isinstance(kind, Mapping):
        return [field.kind for field in kind.fields.values()]
    return kind.options if isinstance(kind, Either) else [kind.item] if isinstance(kind, (ListOf, MapOf)) else []


def mappings_below(root):
    """`root` and each mapping that it can hold, once, in the order of first mention."""
    found, waiting = {}, [root]
    while waiting:
        kind = waiting.pop()
        if kind not in found:
            found[kind] = None
            waiting += reversed(_parts(kind))
    return [kind for kind in found if isinstance(kind, Mapping)]


def _label(kind):
    if isinstance(kind, Mapping):
        return f"[{kind.name}](#{kind.name.lower()})"
    if isinstance(kind, (ListOf, MapOf)):
        item = _label(kind.item)
        return f"{'list' if isinstance(kind, ListOf) else 'map'} of {f'({item})' if ' ' in item else item}"
    if isinstance(kind, Either):
        first, last = kind.options[0], kind.options[-1]
        if len(kind.options) == 2 and isinstance(last, ListOf) and last.item is first:
            return f"{_label(first)}, or a list of those"
        return " or ".join(map(_label, kind.options))
    return kind.label + (" or a template" if isinstance(kind, Number) and str in kind.types else "")


def _field_row(field):
    default = "" if field.default is None else f" Default `{to_json(field.default)}`."
    key = f"**`{field.name}`**" if field.required else f"`{field.name}`"
    return key, _label(field.kind), field.summary + default, f"`{field.example}`"


def _section(mapping):
    """The matchers are listed under their own mapping alone."""
    shares_matchers = mapping is not NESTED and set(MATCHERS) <= set(mapping.fields)
    fields = [field for name, field in mapping.fields.items() if not (shares_matchers and name in MATCHERS)]
    summary = mapping.summary + (" It also takes all the [matchers](#matchers)." if shares_matchers else "")
    table = _table(("Key", "Value", "Meaning", "Example"), map(_field_row, fields))
    rules = "".join(f"- {rule.summary}\n" for rule in mapping.rules)
    return "\n".join(filter(None, [f"### {mapping.name}\n", f"{summary}\n", table, rules]))


def _filters():
    rows = [(f"`{each.example}`", each.summary) for each in FILTERS.values()]
    intro = "Filters chain, as in `{{name | urlencode}}`. An argument is a quoted literal, a number or a variable.\n"
    return f"## Template filters\n\n{intro}\n{_table(('Filter', 'Meaning'), rows)}"


def format_page():
    described = []

    def chapter(title, root):
        """A mapping that an earlier chapter has is only linked to."""
        fresh = [mapping for mapping in mappings_below(root) if mapping not in described]
        described.extend(fresh)
        return [f"## {title}\n", *map(_section, fresh)]

    chapters = [*chapter("Flows", FLOW), _filters(), *chapter("Environment files", SETTINGS)]
    return "\n".join([_FORMAT_HEAD, *chapters, *chapter("klaus.config.yaml", CONFIG)])


def _command_section(command):
    description = re.sub(r"\n+", "\n\n", command.description)
    text = f"## {command.name}\n\n`{command.usage}`\n\n{description} See [{command.topic}]({command.topic}.md).\n"
    rows = [(f"`{option.usage}`", option.summary) for option in command.options]
    return f"{text}\n{_table(('Option', 'Meaning'), rows)}" if rows else text


def commands():
    return [command_module(name).COMMAND for name in COMMANDS]


def cli_page():
    return "\n".join([_CLI_HEAD, *map(_command_section, commands())])


PAGES = {"format": format_page, "cli": cli_page}


def main():
    for topic, generate in PAGES.items():
        (REPO / "docs" / f"{topic}.md").write_bytes(generate().encode())
