"""A canary from every source of secrets, and a search for it in every route of the UI and in the job summary."""

import json
from urllib.parse import urlencode

from support.canaries import GIVEN, assert_no_canary, handler, plant
from support.ui import Ui

from klaus.flow.project import Project
from klaus.web.ui.api import UiApi

# The page has no --var or --data, so these come from an environment.
STAND_INS = {"from_row": "canary-6", "in_body": "canary-7", "from_flag": "canary-8", "from_vars": "canary-9"}
TYPED = """name: typed
vars: {pw: canary-in-vars}
steps:
  - name: s
    request:
      method: POST
      url: "http://kim:canary-userinfo@HOST/echo?api_key=canary-query"
      headers: {Authorization: Bearer canary-header, Cookie: sid=canary-typed-cookie}
      body: {password: "{{pw}}", client_secret: canary-typed-body}
    assert: {status: 201}
"""
SNAPSHOT = "name: kept\nsteps: [{name: s, request: {method: POST, url: 'http://HOST/token'}, assert: {snapshot: {}}}]"
# These give back only what the page itself has typed or chosen.
ECHOES = {f"{method} request/draft" for method in ("GET", "PUT")}
ECHOES |= {f"POST request/{name}" for name in ("curl", "upload", "forget-cookies")}
BROKEN = {
    "unknown-key.yaml": "name: a\nsteps: [{name: s, reqest: {body: {password: canary-a}}}]\n",
    "wrong-type.yaml": "name: a\nsteps: [{name: s, request: {url: u, auth: Bearer canary-b123}}]\n",
    "operand.yaml": "name: a\nsteps: [{name: s, assert: {body: [{path: $.token, equals: canary-c, x: 1}]}}]\n",
    "environments/torn.yaml": "anything: 'canary-d\n",
    ".env": "DATABASE=canary-e\n",
}


class Recorder(Ui):
    """Keeps every answer, under the route that gave it."""

    def __init__(self, klaus):
        super().__init__(klaus, env=GIVEN)
        self.answers = {}

    def ask(self, route, body=None, name="", **query):
        method, path = route.split()
        response = self.fetch(method, f"/api/{path.replace('*', name)}?{urlencode(query)}", body)
        self.answers.setdefault(route, []).append((response.status, f"{response.headers}{response.text}"))
        return json.loads(response.text) if "json" in response.getheader("Content-Type") else response.text


def run_everything(ui, url):
    request = {
        "method": "POST",
        "url": url + "/token?api_key=canary-typed",
        "headers": {"X-Api-Key": "{{in_query}}", "X-Note": "{{env.FROM_OS}} {{from_environment}}"},
    }
    ui.ask("POST request", {"request": request, "env": "ui"})
    ui.ask("POST flows", {"request": request, "path": "saved.yaml", "name": "saved"})
    for path in ("flow.yaml", "typed.yaml", *BROKEN):
        ui.ask("POST runs", {"path": path, "env": "ui"})
    starts = [{"request": request}, {"paths": ["."]}, {"paths": ["."], "env": "torn"}, {"paths": list(BROKEN)}]
    starts.append({"paths": ["snapshot.yaml"]})
    steps = []
    for what in starts:
        run_id = ui.ask("POST runs/start", {"env": "ui", **what})["runId"]
        ui.ask("GET runs/*/events", name=run_id)
        ui.ask("POST runs/*/cancel", name=run_id)
        steps += ui.follow(run_id)[0]
    ui.follow(ui.ask("POST runs/*/again", {"env": "ui"}, run_id)["runId"])
    return steps


def read_everything(ui, own_steps):
    for route in ("GET project", "GET flows", "GET environments", "GET history", "GET marks", "GET data-files"):
        ui.ask(route)
    ui.ask("GET trend", flow="typed")
    for path in ("flow.yaml", "typed.yaml", "saved.yaml", "rows.json", "environments/ui.yaml", *BROKEN):
        ui.ask("GET flows/detail", path=path)
        ui.ask("GET flows/detail", path=path, orProblems=1)
    stored = []
    for run in ui.ask("GET runs", limit=1000)["runs"]:
        ui.ask("GET runs/*/events", name=run["runId"])
        stored += ui.ask("GET runs/*/steps", name=run["runId"])
    for step in own_steps + stored:
        ui.ask("GET step", **step)
        ui.ask("GET step/changes", **step)
        ui.ask("POST step/accept-snapshot", step)


def edit_environments(ui, login):
    """The editor shows a file's own values on purpose, so this one holds only references."""
    ui.ask("POST environments", {"name": "new"})
    ui.ask("PUT environments/*", {"values": {"token": "{{env.FROM_OS}}"}}, "new")
    ui.ask("GET environments/*", name="new")
    ui.ask("GET environments/*", name="torn")
    for path in ("$", "$.absent", "$.access_token"):
        ui.ask("POST environments/*/capture", {"key": "k", "path": path, "step": login}, "new")


def test_no_secret_reaches_any_route(klaus, serve):
    server = serve(handler)
    run = plant(klaus, server)
    stand_ins = "".join(f"{name}: {value}\n" for name, value in STAND_INS.items())
    klaus.write("environments/ui.yaml", klaus.read("environments/dev.yaml") + stand_ins)
    for name, text in {**BROKEN, "typed.yaml": TYPED, "snapshot.yaml": SNAPSHOT}.items():
        klaus.write(name, text.replace("HOST", server.url[7:]))
    klaus.write("klaus.config.yaml", "run: {mask: false}")
    ui = Recorder(klaus)
    klaus.run(*run, env=GIVEN)
    steps = run_everything(ui, server.url)
    read_everything(ui, steps)
    edit_environments(ui, steps[0])

    assert sum(request.headers.get("X-Api-Key") == "canary-ticket" for request in server.requests) == 3
    assert "canary-access" in klaus.read(".env") and "canary" not in klaus.read("environments/new.yaml")
    answered = {route for route, answers in ui.answers.items() if any(status == 200 for status, _ in answers)}
    assert answered == set(UiApi(Project(), None).routes) - ECHOES
    for route, answers in ui.answers.items():
        assert_no_canary("\n".join(f"{route}: {text}" for _, text in answers))
    ui.process.terminate()
    assert_no_canary("".join(ui.process.communicate(timeout=60)) + klaus.read("saved.yaml"))


def test_no_secret_reaches_the_job_summary_an_annotation_or_the_html_report(klaus, serve):
    server = serve(handler)
    run = plant(klaus, server)
    klaus.write("typed.yaml", TYPED.replace("HOST", server.url[7:]))
    variables = {**GIVEN, "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    result = klaus.run(*run, "typed.yaml", "--report", "github,html", "--no-mask", env=variables)
    assert result.stderr.count("::error ") >= 5 and "5 of 6 steps failed" in klaus.read("summary.md")
    assert_no_canary(result.stderr + klaus.read("summary.md") + klaus.read("klaus-report.html"))
