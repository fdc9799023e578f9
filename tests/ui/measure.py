"""Times the web UI's screens on large inputs: from the click or the address until the content is drawn.

make build && PYTHONPATH=tests .venv/bin/python tests/ui/measure.py
"""

import json
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from support.api import Served
from support.cli import PYTHON, REPO, Klaus
from support.ui import Ui, history_line, launch_chromium

REPEATS = 5
ITEMS = [{"id": n, "name": f"item {n}", "tags": ["a", "b"], "price": n / 4, "note": "x" * 50} for n in range(80_000)]
BODIES = {
    "/ok": ({}, {"id": 1}),
    "/json": ({"Content-Type": "application/json"}, json.dumps({"items": ITEMS})),
    "/text": ({}, "a line of plain text\n" * 500_000),
    "/events": ({"Content-Type": "text/event-stream"}, "".join(f'data: {{"n": {n}}}\n\n' for n in range(10_000))),
}
_DRAWN = """selector => new Promise(function check(done) {
    requestAnimationFrame(() => document.querySelector(selector) ? setTimeout(done) : check(done));
})"""


def write_flows(klaus, url):
    step = "  - name: s{}\n    request: {{method: GET, url: '{}/ok'}}\n    assert: {{status: 200}}\n"
    for n in range(1000):
        klaus.write(f"flows/{n:04}.yaml", f"name: flow {n}\nsteps:\n" + "".join(step.format(i, url) for i in range(5)))
    for name, more in (("json", ""), ("text", ""), ("events", ", sse: {maxEvents: 10000}")):
        request = f"request: {{method: GET, url: '{url}/{name}'}}, assert: {{status: 201}}{more}"
        klaus.write(f"large/{name}.yaml", f"name: {name}\nsteps: [{{name: get, {request}}}]\n")


def write_history(klaus):
    def line(n):
        moment = time.strftime("2024-03-01T%H:%M:%S.", time.gmtime(n // 2)) + f"{n % 2}00Z"
        request = {"method": "GET", "url": "http://127.0.0.1/orders", "headers": {}}
        response = {"status": 200, "headers": {"content-type": "application/json"}, "body": ITEMS[:3]}
        flow, status = "oldest" if n < 5 else f"flow {n // 5 % 1000}", "passed" if n % 97 else "failed"
        return history_line(f"run{n // 50}", flow, f"s{n % 5}", moment, status, request=request, response=response)

    klaus.write(".klaus/history/2024-03-01.jsonl", "".join(map(line, range(100_000))))


def measure(page, ui):
    def load(view):
        page.goto("about:blank")
        page.goto(f"{ui.link}#/{view}")

    def timed(title, act, selector, prepare=lambda: None, repeats=REPEATS):
        times = []
        for _ in range(repeats):
            prepare()
            started = time.perf_counter()
            act()
            page.evaluate(_DRAWN, selector)
            times.append(time.perf_counter() - started)
        print(f"{statistics.median(times):5.2f} s  {title}", flush=True)

    def settled(view, selector):
        return lambda: (load(view), page.wait_for_selector(".flow-link"), page.wait_for_selector(selector))

    def go(view):
        return lambda: page.evaluate("view => location.hash = view", f"#/{view}")

    def main_action():
        page.keyboard.press("Control+Enter")

    home = settled("request", ".empty")
    timed("1,000 flows: page load, nothing cached", lambda: load("flows"), ".flow-link", repeats=1)
    timed("1,000 flows: page load", lambda: load("flows"), ".flow-link")
    timed("1,000 flows: search", lambda: page.fill("aside input", "flow 999"), ".flow-link:only-child", home)
    timed("100,000 entries: History, the first time", go("history"), ".step", home, repeats=1)
    timed("100,000 entries: History", go("history"), ".step", home)
    timed("100,000 entries: History of the oldest flow, with its chart", go("history?flow=oldest"), ".trend", home)
    timed("100,000 entries: Live", go("live"), ".step", home)
    timed("100,000 entries: a flow with its chart", go("flow?path=flows/0007.yaml"), ".trend", home)
    timed("100,000 entries: the oldest run, with its failure open", go("run?id=run0"), ".tree", home)
    timed("1,000 flows: run all, until steps show", main_action, ".group", settled("flows", "h1"), repeats=1)
    timed("1,000 flows: the rest of that run (5,000 steps)", lambda: None, ".verdict .primary:not([hidden])", repeats=1)
    for name, title, selector in (
        ("events", "10,000 events", ".messages summary"),
        ("json", "10 MB of JSON", ".tree-row"),
        ("text", "10 MB of text", "pre span"),
    ):
        timed(f"{title}: run and show", main_action, selector, settled(f"flow?path=large/{name}.yaml", "h1"))
        timed(f"{title}: open the finished run", go(page.url.partition("#/")[2]), selector, home)


def main():
    server = Served(lambda request: (200, *BODIES[request.path]))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        klaus = Klaus([PYTHON, "-I", "-S", REPO / "dist/klaus.pyz"], Path(folder))
        write_flows(klaus, server.url)
        write_history(klaus)
        page = launch_chromium(playwright).new_page()
        try:
            measure(page, Ui(klaus))
        finally:
            klaus.close()


if __name__ == "__main__":
    main()
