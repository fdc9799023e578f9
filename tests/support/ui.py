"""A running `klaus ui`, and the system's Chromium to look at it with."""

import http.client
import json
import re
import shutil
from contextlib import closing

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# It passes for as long as the shop's `state` has `ok: true`.
STATE = {
    "name": "state",
    "request": {"method": "GET", "url": "{{base}}/state"},
    "assert": {"body": [{"path": "$.ok", "equals": True}]},
}


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


class Ui:
    def __init__(self, klaus, *args, env=None):
        self.process = klaus.start("ui", *(args or ("--no-open", "--port", "0")), env=env)
        line = self.process.stdout.readline()
        assert line.startswith("klaus UI started: "), self.process.stderr.read()
        self.link, self.url, port, self.token = re.search(r"((http://[\d.]+:(\d+)/)\?token=(\w+))", line).groups()
        self.port = int(port)
        self.further_lines = [self.process.stdout.readline()]
        if not self.further_lines[0].startswith("To watch runs only"):
            self.further_lines.append(self.process.stdout.readline())
        self.watch_link = self.further_lines[-1].split()[-1]

    def fetch(self, method, path, body=None, headers=None):
        """The response, with its content as `text`. It sends good credentials unless `headers` are given."""
        own = {"X-Klaus-Token": self.token, "Cookie": f"klaus_token={self.token}"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body and json.dumps(body), own if headers is None else headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def call(self, method, path, body=None, status=200):
        response = self.fetch(method, f"/api/{path}", body)
        assert response.status == status, response.text
        return json.loads(response.text)

    def start(self, **what):
        return self.call("POST", "runs/start", what)["runId"]

    def follow(self, run_id):
        """The run's step summaries and its outcome, once it has ended."""
        text = self.fetch("GET", f"/api/runs/{run_id}/events").text
        batches = [json.loads(data) for data in re.findall(r"^data: (.*)", text, re.MULTILINE)]
        return [step for batch in batches for step in batch["steps"]], batches[-1]["outcome"]


def history_line(run_id, flow, step, started_at, status="passed", **more):
    head = {"v": 1, "runId": run_id, "flow": flow, "step": step, "startedAt": started_at, "durationMs": 5}
    return json.dumps({**head, "status": status, "assertions": [], **more}, separators=(",", ":")) + "\n"


def flow(name, *paths, **more):
    steps = [{"name": path, "request": {"method": "GET", "url": "{{base}}/" + path}} for path in paths]
    return json.dumps({"name": name, "env": "local", "steps": steps, **more})


def visit(page, ui, view=""):
    page.goto(f"{ui.link}#/{view}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_status(page, selector, status):
    from playwright.sync_api import expect

    expect(page.locator(selector).first).to_have_attribute("data-status", status)


def send(page, url):
    page.get_by_label("Environment", exact=True).select_option("local")
    page.get_by_label("URL").fill(url)
    page.keyboard.press("Control+Enter")


def clipboard(page, note="Copied"):
    from playwright.sync_api import expect

    expect(page.locator(".toast")).to_have_text(note)
    return page.evaluate("navigator.clipboard.readText()")


def run(page, ui, path):
    visit(page, ui, f"flow?path={path}")
    press(page, "Run")
