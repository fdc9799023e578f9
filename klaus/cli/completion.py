"""Completion scripts for shells, written from the declared commands and options."""

from __future__ import annotations

from shlex import quote
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from klaus.cli.options import Command, Option

# How each shell lists the environments, without the cost of starting klaus for every key press.
_LIST_ENVIRONMENTS = "command ls environments 2>/dev/null | sed -n -E 's/[.]ya?ml$//p'"
_NAMES_OF_FILES = ("PATH", "FILE", "DIR", "SPEC", "FLOW", "COMMAND")


def _takes_files(usage: str) -> bool:
    return any(name in usage for name in _NAMES_OF_FILES)


def _is_environment(option: Option) -> bool:
    return option.name == "env"


def _short(summary: str) -> str:
    return summary.replace("`", "").partition(". ")[0].removesuffix(".")


def bash(commands: Sequence[Command], summaries: Mapping[str, str]) -> Iterator[str]:
    yield "_klaus() {"
    yield '  local word="${COMP_WORDS[COMP_CWORD]}" before="${COMP_WORDS[COMP_CWORD-1]}" words="" flags="" files=""'
    yield "  # Bash splits --env=NAME at the sign."
    yield '  if [[ $word == = ]]; then word=""; elif [[ $before == = ]]; then before="${COMP_WORDS[COMP_CWORD-2]}"; fi'
    yield f"  if [[ $COMP_CWORD == 1 ]]; then words={quote(' '.join(summaries))} flags='--help --version'; else"
    yield '  case "${COMP_WORDS[1]}" in'
    for command in commands:
        yield f'    {command.name}) case "$before" in'
        for option in (each for each in command.options if each.takes_value):
            yield f"      {'|'.join(option.flags)}) {_bash_values(option)} ;;"
        flags = " ".join([*(flag for option in command.options for flag in option.flags), "--help"])
        files = "yes" if _takes_files(command.operands) else ""
        yield f"      *) flags={quote(flags)} words={quote(' '.join(command.choices))} files={files} ;;"
        yield "    esac ;;"
    yield "  esac; fi"
    yield '  if [[ $word == -* ]]; then words="$flags" files=""; fi'
    yield '  COMPREPLY=($(compgen -W "$words" -- "$word"))'
    yield "  if [[ -z $files ]]; then compopt +o default 2>/dev/null; fi"
    yield "  return 0"
    yield "}"
    yield "complete -o default -F _klaus klaus klaus.pyz"


def _bash_values(option: Option) -> str:
    if _is_environment(option):
        return f'words="$({_LIST_ENVIRONMENTS})"'
    return "files=yes" if _takes_files(option.usage) else f"words={quote(' '.join(option.choices))}"


def zsh(commands: Sequence[Command], summaries: Mapping[str, str]) -> Iterator[str]:
    yield "#compdef klaus klaus.pyz"
    yield f"_klaus_environments() {{ compadd -- $({_LIST_ENVIRONMENTS}) }}"
    yield "_klaus() {"
    yield "  if (( CURRENT == 2 )); then"
    yield f"    local -a names=({' '.join(quote(f'{name}:{_short(text)}') for name, text in summaries.items())})"
    yield "    _describe command names"
    yield "    return"
    yield "  fi"
    yield "  shift words; (( CURRENT-- ))"
    yield "  case $words[1] in"
    for command in commands:
        specs = [spec for option in command.options for spec in _zsh_specs(option)]
        if command.operands:
            specs.append(f"*:argument:{_zsh_values(command.operands, command.choices)}")
        yield f"    {command.name}) _arguments -S {' '.join(map(quote, [*specs, '--help[Show the options]']))} ;;"
    yield "  esac"
    yield "}"
    yield "# It works both as a file in $fpath and when it is sourced."
    yield 'if [[ $funcstack[1] == _klaus ]]; then _klaus "$@"; else compdef _klaus klaus klaus.pyz; fi'


def _zsh_specs(option: Option) -> Iterator[str]:
    summary = _short(option.summary).translate({ord(sign): f"\\{sign}" for sign in "\\[]:"})
    values = "_klaus_environments" if _is_environment(option) else _zsh_values(option.usage, option.choices)
    for flag in option.flags:
        start = f"{'*' if option.repeats else ''}{flag}"
        if option.takes_value:
            yield f"{start}{'=' if flag.startswith('--') else '+'}[{summary}]:value:{values}"
        else:
            yield f"{start}[{summary}]"


def _zsh_values(usage: str, choices: Sequence[str]) -> str:
    if choices:
        return f"({' '.join(choices)})"
    return "_files" if _takes_files(usage) else " "


def fish(commands: Sequence[Command], summaries: Mapping[str, str]) -> Iterator[str]:
    yield 'function __klaus_command; set -l words (commandline -opc); test "$words[2]" = "$argv[1]"; end'
    yield f"function __klaus_environments; {_LIST_ENVIRONMENTS}; end"
    yield "complete -c klaus -f"
    yield "complete -c klaus.pyz -w klaus"
    for name, summary in summaries.items():
        yield f"complete -c klaus -n __klaus_command -a {name} -d {quote(_short(summary))}"
    for command in commands:
        start = f"complete -c klaus -n '__klaus_command {command.name}'"
        if command.choices or _takes_files(command.operands):
            yield f"{start} {_fish_values(command.operands, command.choices)}"
        for option in command.options:
            flags = " ".join(f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags)
            values = "-f -a '(__klaus_environments)'"
            if not _is_environment(option):
                values = _fish_values(option.usage, option.choices)
            yield f"{start} {flags} -d {quote(_short(option.summary))}" + (
                f" -r {values}" if option.takes_value else ""
            )


def _fish_values(usage: str, choices: Sequence[str]) -> str:
    return "-F" if _takes_files(usage) else f"-f -a {quote(' '.join(choices))}"


SHELLS = {"bash": bash, "zsh": zsh, "fish": fish}
