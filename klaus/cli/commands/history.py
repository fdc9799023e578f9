"""`klaus history`."""

from __future__ import annotations

import time
from itertools import chain, islice

from klaus.cli.options import Command, Option, comma_list, whole_number
from klaus.core.errors import UsageError, did_you_mean
from klaus.core.results import ERROR, FAILED, WHOLE_RUN
from klaus.core.values import to_json
from klaus.report.escape import plural
from klaus.report.history import Table, change_lines, curl_lines, json_array, only_fields
from klaus.report.shorten import first_few
from klaus.store.history import reader as history
from klaus.store.history.files import prune
from klaus.store.history.runs import about_run_of, network_of
from klaus.store.home import history_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.values import JsonObject

_LAST = 20
_FIELDS = ["startedAt", "runId", "flow", "step", "status", "durationMs"]
_POLL_SECONDS = 0.1
_MOST_NAMED = 5
_MOST_COMPARED = 20

COMMAND = Command(
    "history",
    "[show RUN | diff [RUN] | prune]",
    "Lists the latest steps that ran in this folder, newest first.\n"
    "`show RUN` prints a run's entries in full, as JSON. RUN is a run's id, the start of one, or `last`.\n"
    "`diff [RUN]` shows what changed in each failed step's response since it last passed. RUN is `last` by default.\n"
    "`prune --keep-days N` removes older history.",
    [
        Option("--flow NAME", "Only this flow."),
        Option("--label NAME", "Only runs with this label."),
        Option("--failed", "Only steps that failed or had an error."),
        Option("--last N", f"How many steps to list. Default {_LAST}.", whole_number(1)),
        Option("--fields LIST", f"Which fields to list. Default {','.join(_FIELDS)}.", comma_list("field")),
        Option("--follow", "List oldest first, then each step as it finishes. JSON comes as an object a line."),
        Option("--json", "Print JSON, the default unless stdout is a terminal."),
        Option("--text", "Print a table, the default on a terminal. With `show`: indent the JSON."),
        Option("--step NAME", "With `show` or `diff`: only this step, or its turns, or the steps that it includes."),
        Option("--iteration N", "With `show` or `diff`: only this row of `--data`, counted from 1.", whole_number(1)),
        Option("--curl", "With `show`: print each request as a curl command, with shell variables for secrets."),
        Option("--keep-days N", "With `prune`: keep today (UTC) and the N days before it.", whole_number(0)),
    ],
    "history",
)
_FILTERS = ("flow", "label", "failed")
_OPTIONS_OF = {
    "": (*_FILTERS, "last", "fields", "follow", "json", "text"),
    "show": (*_FILTERS, "step", "iteration", "curl", "json", "text"),
    "diff": ("flow", "label", "step", "iteration", "json", "text"),
    "prune": ("keep_days",),
}


def main(arguments: Arguments, console: Console) -> int:
    action = _action(arguments)
    _check_options(action, arguments)
    if action == "show":
        _show(arguments, console)
    elif action == "diff":
        _diff(arguments, console)
    elif action == "prune":
        _prune(arguments.keep_days, console)
    elif arguments.follow:
        _follow(arguments, console)
    else:
        _list(arguments, console)
    return 0


def _action(arguments: Arguments) -> str:
    action: str = arguments.operands[0] if arguments.operands else ""
    if action not in _OPTIONS_OF:
        raise UsageError(f'unknown action "{action}"{did_you_mean(action, _OPTIONS_OF) or f"; usage: {COMMAND.usage}"}')
    if action == "show" and not any(arguments.operands[1:]):
        raise UsageError("missing RUN; `klaus history show last` shows the latest run")
    if extra := arguments.operands[2 if action in ("show", "diff") else 1 :]:
        raise UsageError(f'unexpected argument "{extra[0]}"; usage: {COMMAND.usage}')
    return action


def _check_options(action: str, arguments: Arguments) -> None:
    for option in COMMAND.options:
        value = getattr(arguments, option.name)
        if value is not None and value is not False and option.name not in _OPTIONS_OF[action]:
            home = next(name for name, options in _OPTIONS_OF.items() if option.name in options)
            raise UsageError(f"{option.flags[-1]} belongs to `{f'klaus history {home}'.strip()}`")
    if arguments.json and (arguments.text or arguments.curl):
        raise UsageError(f"--json and --{'text' if arguments.text else 'curl'} cannot be combined")


def _selection(arguments: Arguments) -> history.Selection:
    return history.Selection(flow=arguments.flow, failed=arguments.failed, label=arguments.label)


def _latest(arguments: Arguments) -> Iterator[JsonObject]:
    entries = history.newest_first(flow=arguments.flow, failed=arguments.failed, label=arguments.label)
    return islice(entries, arguments.last or _LAST)


def _list(arguments: Arguments, console: Console) -> None:
    fields = arguments.fields or _FIELDS
    if console.wants_json(arguments.json, arguments.text):
        console.print_pieces(json_array(to_json(only_fields(entry, fields)) for entry in _latest(arguments)))
    elif lines := Table(fields).lines(_latest(arguments)):
        console.print_pieces(lines)
    else:
        console.error(f"no entries were found in {history_folder()}")


def _follow(arguments: Arguments, console: Console) -> None:
    """Ends with Ctrl-C, or when nobody reads any more."""
    fields = arguments.fields or _FIELDS
    table = None if console.wants_json(arguments.json, arguments.text) else Table(fields)
    for entries in _batches(arguments):
        as_json = (f"{to_json(only_fields(entry, fields))}\n" for entry in entries)
        console.print_pieces(table.lines(entries) if table else as_json)
        if console.stdout.is_closed:
            return


def _batches(arguments: Arguments) -> Iterator[Iterator[JsonObject]]:
    selection, tail = _selection(arguments), history.Tail()
    listed = list(_latest(arguments))
    yield reversed(listed)
    while True:
        yield (entry for entry in tail.read() if selection.takes(entry) and entry not in listed)
        # Only the first reading can repeat a step: one that finished while the list was being made.
        listed.clear()
        time.sleep(_POLL_SECONDS)


def _show(arguments: Arguments, console: Console) -> None:
    stored = _narrowed(_find_run(arguments), arguments)
    if not arguments.curl:
        texts = (f"\n{to_json(entry, indent=2)}" if arguments.text else text for entry, text in stored)
        console.print_pieces(json_array(texts))
        return
    first_entry, _ = next(stored)
    about, entries = about_run_of(first_entry), chain([first_entry], (entry for entry, _ in stored))
    lines = (line for entry in entries for line in curl_lines(entry, network_of(about, entry)))
    if not (first := next(lines, None)):
        raise UsageError("none of those steps has a request that curl can repeat")
    console.print_pieces(chain([first], lines))


def _diff(arguments: Arguments, console: Console) -> None:
    """A step that is asked for by name is compared even if it passed."""
    from klaus.app.changes import changes_since_last_pass

    run_id = _find_run(arguments)
    entries = (entry for entry, _ in _narrowed(run_id, arguments) if entry["flow"] != WHOLE_RUN)
    wanted = (entry for entry in entries if arguments.step or entry["status"] in (FAILED, ERROR))
    compared = [changes_since_last_pass(entry) for entry in islice(wanted, _MOST_COMPARED)]
    if not compared:
        raise UsageError(f"run {run_id} has no failed step; name one to compare with --step")
    if console.wants_json(arguments.json, arguments.text):
        console.print_pieces(json_array(map(to_json, compared)))
    else:
        console.print_pieces(line for found in compared for line in change_lines(found))
    if left := sum(1 for _ in wanted):
        console.error(f"{plural(left, 'more step')} not compared; choose with --flow, --step or --iteration")


def _find_run(arguments: Arguments) -> str:
    reference: str = arguments.operands[1] if arguments.operands[1:] else "last"
    if reference == "last":
        for entry in history.newest_first(flow=arguments.flow, label=arguments.label):
            if "runId" in entry:
                return str(entry["runId"])
        raise UsageError(f"no such run was found in {history_folder()}")
    found = history.run_ids(reference)
    if not found:
        raise UsageError(f'run "{reference}" was not found in {history_folder()}; `klaus history` lists the latest')
    if len(found) > 1 and reference not in found:
        raise UsageError(f'"{reference}" is the start of {len(found)} run ids: {first_few(found, _MOST_NAMED)}')
    return reference if reference in found else found[0]


def _narrowed(run_id: str, arguments: Arguments) -> Iterator[tuple[JsonObject, str]]:
    """The entries that the options select. It raises only if there is none, so no output is left half done."""
    selection, is_empty = _selection(arguments), True
    steps: dict[str, None] = {}
    for entry, text in history.stored_run(run_id):
        steps[entry["step"]] = None
        is_named = _is_step(entry["step"], arguments.step) and arguments.iteration in (None, entry.get("iteration"))
        if is_named and selection.takes(entry):
            is_empty = False
            yield entry, text
    if arguments.step and not any(_is_step(name, arguments.step) for name in steps):
        hint = did_you_mean(arguments.step, steps) or f"; it has: {first_few(list(steps), _MOST_NAMED)}"
        raise UsageError(f'run {run_id} has no step "{arguments.step}"{hint}')
    if is_empty:
        raise UsageError(f"run {run_id} has no {'failed step' if arguments.failed else 'entry'} that matches")


def _is_step(name: str, wanted: str | None) -> bool:
    return wanted in (None, name) or name.startswith((f"{wanted}[", f"{wanted}/"))


def _prune(keep_days: int | None, console: Console) -> None:
    if keep_days is None:
        raise UsageError("prune needs --keep-days N; 0 keeps today alone")
    removed = prune(keep_days)
    console.print_pieces(f"removed: {path}\n" for path, _ in removed)
    console.print(f"{plural(len(removed), 'file')} removed, {sum(size for _, size in removed) / 1e6:.1f} MB freed")
