"""Commands and their options as data, which feeds argparse, `--help` and the manual."""

from __future__ import annotations

import os
from types import SimpleNamespace

from klaus.core.errors import UsageError, did_you_mean
from klaus.core.lean_import import import_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn

Arguments = SimpleNamespace

BODY_WITHOUT_OPTION = "a body goes after --body; --json only chooses the output"

# What curl, Newman, Hurl and pytest call our options.
_OTHER_TOOLS = {
    "--var": ("--variable", "--env-var", "--global-var"),
    "--env-file": ("--environment", "--variables-file"),
    "--body": ("--data", "--data-raw", "--data-binary"),
    "--form": ("--data-urlencode",),
    "--data": ("-d", "--iteration-data"),
    "--report": ("-r", "--reporters", "--report-junit", "--junitxml", "--junit-xml"),
    "--failed": ("--lf", "--last-failed"),
    "--bail": ("-x", "--exitfirst", "--fail-fast"),
    "--jobs": ("-n", "-j", "--parallel"),
    "--verbose": ("-v",),
}


class Option:
    """`usage` is as help shows it: "--json" for a switch, "-e, --env NAME" for a value.

    `parse` converts a value, and raises ValueError with what it expected. A value that is not given is None, or an
    empty list if the option repeats. Of several values the last counts, unless the option may be given only `once`.
    """

    def __init__(
        self,
        usage: str,
        summary: str,
        parse: Callable[[str], object] = str,
        *,
        repeats: bool = False,
        once: bool = False,
        choices: Sequence[str] = (),
    ) -> None:
        self.usage = usage
        self.summary = summary
        self.parse = parse
        self.repeats = repeats
        self.once = once
        # The values that a shell offers.
        self.choices = choices
        words = usage.replace(",", "").split()
        self.flags = [word for word in words if word.startswith("-")]
        self.takes_value = len(words) > len(self.flags)
        self.name = self.flags[-1][2:].replace("-", "_")

    @property
    def absent(self) -> object:
        """The value when the option is not given."""
        if not self.takes_value:
            return False
        return [] if self.repeats else None

    def value(self, given: list[str] | bool | None) -> object:
        if not isinstance(given, list):
            return given or self.absent
        if self.once and len(given) > 1:
            raise UsageError(f"{self.flags[-1]} is given {len(given)} times, and only one can be used")
        values = [self._convert(text) for text in given]
        return values if self.repeats else values[-1]

    def _convert(self, text: str) -> object:
        try:
            if not text:
                raise ValueError("a value")
            return self.parse(text)
        except ValueError as error:
            raise UsageError(f"{self.flags[-1]}: expected {error}") from None


class Command:
    """`operands` is as help shows them: "FILE...", "[FILE...]", "SPEC", "[TOPIC]" or "". They arrive as a list.

    `optional_with` names an option with which the operands may be left out.
    """

    def __init__(
        self,
        name: str,
        operands: str,
        description: str,
        options: Sequence[Option],
        topic: str,
        *,
        optional_with: str = "",
        choices: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.operands = operands
        self.description = description
        self.options = options
        # The page of `klaus docs` that says more.
        self.topic = topic
        self.optional_with = optional_with
        # The operands that a shell offers.
        self.choices = choices

    @property
    def usage(self) -> str:
        return " ".join(filter(None, ["klaus", self.name, self.operands, "[options]" if self.options else ""]))


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isascii() and text.isdigit() and len(text) < 16 and least <= int(text) <= (most or int(text)):
            return int(text)
        raise ValueError(f'a whole number from {least}{f" to {most}" if most else " up"}, not "{text}"')

    return parse


def comma_list(noun: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        items = [item.strip() for item in text.split(",")]
        if not all(items):
            raise ValueError(f'a list with no empty {noun}, not "{text}"')
        return items

    return parse


def percentage(text: str) -> float:
    digits = text.rstrip("%")
    if not (digits.isascii() and digits.replace(".", "", 1).isdecimal() and float(digits) <= 100):
        raise ValueError(f'a percentage from 0 to 100, not "{text}"')
    return float(digits) if "." in digits else int(digits)


def name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ValueError("NAME=VALUE")
    return name, value


def parse_arguments(command: Command, words: Sequence[str]) -> Arguments | None:
    """None if help was asked for. Options may stand before, between and after the operands."""
    by_flag = {flag: option for option in command.options for flag in option.flags}
    options, operands = _separate(words, by_flag)
    if "-h" in options or "--help" in options:
        return None
    given = _parse_options(command, options, by_flag) if options else {}
    if operands or command.optional_with not in given:
        _check_operands(command, operands)
    if os.name == "nt" and command.operands.strip("[]") in ("FILE...", "FLOW..."):
        operands = [file for operand in operands for file in _expanded(operand)]
    values = {option.name: option.value(given.get(option.name)) for option in command.options}
    return Arguments(operands=operands, **values)


def _parse_options(command: Command, words: list[str], by_flag: dict[str, Option]) -> dict[str, list[str] | bool]:
    # Looking for translations of argparse's messages would take longer than all the rest of it.
    untranslated = SimpleNamespace(gettext=str, ngettext=lambda one, several, count: one if count == 1 else several)
    [argparse] = import_with(["argparse"], {"gettext": untranslated})

    class _Parser(argparse.ArgumentParser):  # type: ignore[misc, name-defined]
        def error(self, message: str) -> NoReturn:
            raise UsageError(message)

    def fixed_width(prog: str) -> object:
        """Help is ours. Left to find the terminal's width, argparse would import shutil and with it the compressors."""
        return argparse.HelpFormatter(prog, width=80)

    parser = _Parser(f"klaus {command.name}", add_help=False, allow_abbrev=False, formatter_class=fixed_width)
    # Declaring an option costs time, so argparse only hears of those that were typed.
    for option in {by_flag[flag] for word in words if (flag := _flag_of(word)) in by_flag}:
        parser.add_argument(*option.flags, dest=option.name, action="append" if option.takes_value else "store_true")
    given, unknown = parser.parse_known_args(words)
    if unknown:
        flag = _flag_of(unknown[0])
        raise UsageError(f"unknown option {flag}{_advice(flag, command, by_flag)}")
    return dict(vars(given))


def _advice(flag: str, command: Command, by_flag: dict[str, Option]) -> str:
    for ours, theirs in _OTHER_TOOLS.items():
        if flag in theirs and ours in by_flag:
            return f'; did you mean "{ours}"?'
    return did_you_mean(flag, by_flag) or f" (see: klaus {command.name} --help)"


def _expanded(pattern: str) -> list[str]:
    """The shells of Windows leave wildcards to the program."""
    if "*" not in pattern and "?" not in pattern:
        return [pattern]
    from glob import glob

    if not (found := glob(pattern.replace("[", "[[]"), recursive=True)):
        raise UsageError(f"no file matches {pattern}")
    return sorted(file.replace(os.sep, "/") for file in found)


def _flag_of(word: str) -> str:
    return word.partition("=")[0] if word.startswith("--") else word[:2]


def _separate(words: Sequence[str], by_flag: dict[str, Option]) -> tuple[list[str], list[str]]:
    """Joins each option to its value, which may then start with a dash."""
    options: list[str] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        elif word in by_flag and by_flag[word].takes_value and (value := next(rest, None)) is not None:
            options.append(f"{by_flag[word].flags[-1]}={value}")
        else:
            options.append(word)
    return options, operands


def _check_operands(command: Command, operands: list[str]) -> None:
    form = command.operands
    if not operands and form and not form.startswith("["):
        raise UsageError(f"missing {form.rstrip('.')}; usage: {command.usage}")
    if "..." not in form and len(operands) > len(form.split()):
        extra = operands[len(form.split())]
        if extra.startswith(("{", "[")) and any(option.name == "body" for option in command.options):
            # It is not quoted, as a body may hold a password.
            raise UsageError(BODY_WITHOUT_OPTION)
        raise UsageError(f'unexpected argument "{extra}"; usage: {command.usage}')
