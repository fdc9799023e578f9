"""The style of the HTML report, and the pieces of markup that its sections share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

_MARKS = {PASSED: ("✓", "#15803d"), FAILED: ("✗", "#c62828"), ERROR: ("✗", "#c62828"), SKIPPED: ("–", "#666666")}

STYLE = """
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--well:#f5f6f8;--line:#dfe2e8;--text:#1a1d24;--dim:#5d6574;
--good:#15803d;--good-wash:#e6f6ec;--bad:#c62828;--bad-wash:#fdecec;--bar:#8c9ae8}
@media(prefers-color-scheme:dark){:root{--page:#111318;--card:#1a1d24;--well:#13151b;--line:#2e333e;--text:#e4e7ed;
--dim:#9aa2b1;--good:#5bd08a;--good-wash:#14291e;--bad:#ff8585;--bad-wash:#351b1e;--bar:#6572c4}}
*{box-sizing:border-box}
body{max-width:64rem;margin:0 auto;padding:1.5rem 1rem;background:var(--page);color:var(--text);
font:14px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
h1{margin:0;font-size:1.5rem}h2{margin:2rem 0 .75rem;font-size:1.05rem}h3{margin:0 0 .5rem;font-size:1rem}
p{margin:.5rem 0}small,footer{color:var(--dim);font-size:.8rem}footer{margin-top:2rem}
code,pre{font:12.5px/1.55 ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace}
pre{max-height:28rem;margin:.5rem 0;padding:.5rem .75rem;overflow:auto;border-radius:6px;background:var(--well)}
mark{background:var(--bad-wash);color:var(--bad)}pre mark{display:inline-block;min-width:100%}
font{color:var(--bad);font-weight:600}font.passed{color:var(--good)}font.skipped{color:var(--dim)}
.verdict{padding:1rem 1.25rem;border-radius:10px;background:var(--bad-wash)}.verdict p{margin:.25rem 0 0}
.verdict.passed{background:var(--good-wash)}.verdict.skipped{background:var(--line)}
.card{margin:.5rem 0;padding:.75rem 1rem;border:1px solid var(--line);border-radius:10px;background:var(--card)}
summary{cursor:pointer}section details{margin-top:.5rem}.message{margin:1rem 0 .25rem}
table{width:100%;margin-top:.5rem;border-collapse:collapse}th{color:var(--dim);font-weight:500}
td,th{padding:.3rem .5rem;vertical-align:top}td{border-top:1px solid var(--line)}
.steps td:not(:nth-child(2)){width:1%;white-space:nowrap}.steps td:first-child{min-width:6rem}
.steps td:nth-child(n+3){color:var(--dim);text-align:right;font-variant-numeric:tabular-nums}
.coverage :is(td,th):not(:first-child){overflow-wrap:normal}.difference{table-layout:fixed}
code.expected{color:var(--good)}code.actual{color:var(--bad)}.difference code,pre{white-space:pre-wrap}
progress{width:8rem;height:6px;border:0;border-radius:3px;appearance:none;background:var(--line);vertical-align:middle}
progress::-webkit-progress-bar{border-radius:3px;background:var(--line)}
progress::-webkit-progress-value{border-radius:3px;background:var(--bar)}
progress::-moz-progress-bar{border-radius:3px;background:var(--bar)}
.chart{display:block;width:100%;height:124px;border:solid var(--line);border-width:1px 0}
.axis{display:flex;justify-content:space-between;margin:.2rem 0}.axis font{margin-left:.75rem}
.chart path{stroke:currentColor}.first,font.first{color:var(--bar)}.second,font.second{color:#1a9aa3}
.third,font.third{color:#c98a12}.chart .bad{color:var(--bad)}.bars progress{width:100%}
.bars td:not(:nth-child(2)){width:1%;white-space:nowrap}.figures{overflow-x:auto}.figures td{overflow-wrap:normal}
@media(max-width:40rem){.steps td:is(:nth-child(3),:last-child){display:none}
.steps td:first-child{min-width:0}.card{padding:.75rem}}
"""


def mark(status: str, words: str = "") -> str:
    """A font element, as its colour outlives a policy that blocks styles."""
    sign, colour = _MARKS[status]
    return f'<font class="{status}" color="{colour}">{sign}&nbsp;{words or status}</font>'


def milliseconds(duration: float) -> str:
    if duration >= 999.5:
        return f"{duration / 1000:.1f}&nbsp;s"
    return f"{round(duration, 1 if duration < 10 else 0):g}&nbsp;ms"


def table(kind: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """The cells are markup."""
    yield f'<table class="{kind}" cellpadding="4">\n'
    if headings:
        yield "<tr>" + "".join(f'<th align="left">{heading}</th>' for heading in headings) + "</tr>\n"
    yield from (f"<tr><td>{'</td><td>'.join(cells)}</td></tr>\n" for cells in rows)
    yield "</table>\n"
