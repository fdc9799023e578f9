"""The charts and tables of a load test or of fuzzing, as HTML."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.report.escape import xml_text
from klaus.report.findings import HEIGHT, WIDTH
from klaus.report.html.parts import table

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.report.findings import Section

# Given as attributes too, since those outlive a policy that blocks styles.
_COLOURS = {"first": "#6572c4", "second": "#1a9aa3", "third": "#c98a12", "bad": "#c62828"}


def section_markup(section: Section) -> Iterator[str]:
    yield f'<section class="card figures">\n<h3>{section["title"]}</h3>\n'
    if "lines" in section:
        yield from _line_chart(section)
    elif "bars" in section:
        yield from _bar_chart(section["bars"])
    elif "rows" in section:
        yield from table("numbers", section["headings"], ([*map(xml_text, row)] for row in section["rows"]))
    else:
        yield from (f"<p><mark>{xml_text(note)}</mark></p>\n" for note in section["notes"])
    yield "</section>\n"


def _line_chart(section: Section) -> Iterator[str]:
    lines, label = section["lines"], f"{section['title']} over time, up to {section['top']}"
    legend = " ".join(
        f'<font class="{each["tone"]}" color="{_COLOURS[each["tone"]]}">— {each["name"]}</font>' for each in lines
    )
    yield f'<p class="axis"><small>{section["top"]}</small> <small>{legend}</small></p>\n'
    yield (
        f'<svg class="chart" width="{WIDTH}" height="{HEIGHT}" viewBox="0 -2 {WIDTH} {HEIGHT + 4}" '
        f'preserveAspectRatio="none" role="img" aria-label="{label}" fill="none" stroke-width="1.75">\n'
    )
    for line in lines:
        paint = f'class="{line["tone"]}" stroke="{_COLOURS[line["tone"]]}" vector-effect="non-scaling-stroke"'
        yield f'<path {paint} d="{line["path"]}"/>\n'
    yield f'</svg>\n<p class="axis"><small>0</small> <small>{section["end"]}</small></p>\n'


def _bar_chart(bars: list[tuple[str, int]]) -> Iterator[str]:
    most = max(1, *(count for _, count in bars))
    rows = (
        (xml_text(name), f'<progress value="{int(count)}" max="{most}" aria-hidden="true"></progress>', f"{count:,}")
        for name, count in bars
    )
    return table("bars", (), rows)
