"""Times dist/klaus.pyz as a whole process beside a bare http.client script, and prints a Markdown table.

Each command runs once untimed, then they take turns; figures are medians. A run counts only if its exit code, its
output and the number of requests that the server saw are right. k6, newman and tavern-ci take part when on PATH.
"""

import argparse
import os
import platform
import shutil
import sys
from pathlib import Path

from bench import rows
from bench.measure import Unavailable, WrongOutcome, open_bench
from bench.peers import PROGRAMS

COLUMNS = ["Work", "klaus", "Compared with", "Ratio", "Peak memory", "Target", "Met"]


def parse_options():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("filters", nargs="*", metavar="TEXT", help="only rows with any of these in their name")
    parser.add_argument("--all", action="store_true", help="also the slow rows: more shapes, and ten times the size")
    parser.add_argument("--repeat", type=int, default=5, metavar="N", help="timed runs of each command (default 5)")
    parser.add_argument("--no-peers", action="store_true", help="leave out k6, Newman and Tavern")
    parser.add_argument("--list", action="store_true", help="print the rows' names and stop")
    parser.add_argument("--zipapp", type=Path, default=Path(__file__).resolve().parents[2] / "dist/klaus.pyz")
    options = parser.parse_intermixed_args()
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def chosen_rows(options):
    table = rows.ALL if options.all else rows.QUICK
    filters = [text.lower() for text in options.filters] or [""]
    chosen = {name: row for name, row in table.items() if any(text in name.lower() for text in filters)}
    return chosen or sys.exit("bench: no row matches; --all --list shows them")


def duration(seconds):
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def memory_cells(bench, comparison):
    klaus = bench.run(comparison.klaus)
    met = "yes" if klaus.megabytes < comparison.max_megabytes else "NO"
    return [duration(klaus.seconds), "", "", f"{klaus.megabytes:.0f} MB", f"{comparison.max_megabytes} MB", met]


def target_cells(comparison, ratio):
    if comparison.min_speed:
        return [f"{comparison.min_speed}x as fast", "yes" if 1 / ratio >= comparison.min_speed else "NO"]
    if comparison.max_ratio:
        return [str(comparison.max_ratio), "yes" if ratio <= comparison.max_ratio else "NO"]
    return ["", ""]


def time_cells(bench, comparison, repeat, peers):
    present = [name for name in peers if name in comparison.peers]
    klaus, base, *others = bench.medians(
        [comparison.klaus, comparison.base, *map(comparison.peers.get, present)], repeat
    )
    ratio = klaus.seconds / base.seconds
    cells = [duration(klaus.seconds), f"{comparison.base_name}, {duration(base.seconds)}"]
    cells.append(f"{ratio:.2f}" if comparison.min_speed is None else f"{1 / ratio:.2f}x as fast")
    cells.append(f"{klaus.megabytes:.0f} MB")
    cells += target_cells(comparison, ratio)
    peer_cells = {
        name: f"{figures.seconds / base.seconds:.2f} ({figures.megabytes:.0f} MB)"
        for name, figures in zip(present, others)
    }
    return cells + [peer_cells.get(name, "") for name in peers]


def print_line(cells, width):
    print("|", " | ".join(cells + [""] * (width - len(cells))), "|", flush=True)


def print_table(bench, chosen, repeat, peers):
    """Returns how many rows could not be measured because a command went wrong."""
    width, wrong = len(COLUMNS + peers), 0
    print_line(COLUMNS + peers, width)
    print_line(["---"] * width, width)
    for name, row in chosen.items():
        try:
            comparison = row(bench)
            cells = time_cells(bench, comparison, repeat, peers) if comparison.base else memory_cells(bench, comparison)
        except Unavailable as reason:
            cells = [f"skipped: {reason}"]
        except WrongOutcome as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            cells, wrong = ["FAILED"], wrong + 1
        print_line([name, *cells], width)
        for folder in filter(Path.is_dir, bench.scratch.iterdir()):
            shutil.rmtree(folder)
    return wrong


def main():
    options = parse_options()
    chosen = chosen_rows(options)
    if options.list:
        print(*chosen, sep="\n")
        return 0
    peers = [name for name, program in PROGRAMS.items() if shutil.which(program) and not options.no_peers]
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"Python {platform.python_version()}, {machine}; medians of {options.repeat} runs.\n")
    with open_bench(options.zipapp) as bench:
        return 1 if print_table(bench, chosen, options.repeat, peers) else 0


if __name__ == "__main__":
    sys.exit(main())
