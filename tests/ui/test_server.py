"""The server behind `klaus ui`, as the page and scripts call it."""

import os
import signal
import subprocess
import sys
import time
from urllib.parse import urlencode

import pytest
from support.ui import Ui, history_line

LOGIN = {"method": "GET", "url": "{{base}}/login"}
GATED = """
name: gated
env: local
steps: [{name: wait, request: {method: GET, url: "{{base}}/gate"}}]
finally: [{name: tidy, request: {method: GET, url: "{{base}}/order"}}]
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a shell script and signals")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def launched(klaus):
    """A UI whose browser only writes down its argument."""
    script = klaus.write("browser", '#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    script.chmod(0o755)
    ui = Ui(klaus, "--port", "0", env={"BROWSER": script})
    until((klaus.root / "opened").exists)
    return ui, ui.further_lines[0].rpartition("token=")[2].strip()


@posix_only
def test_the_browser_gets_a_ticket_that_works_once_and_is_not_the_token(klaus):
    ui, token = launched(klaus)
    assert klaus.read("opened").strip() == ui.link
    assert token != ui.token
    assert ui.fetch("GET", "/api/flows").status == 401
    first, second = (ui.fetch("GET", f"/?token={ui.token}", headers={}) for _ in range(2))
    assert token in first.text and token in first.getheader("Set-Cookie")
    assert token not in second.text and second.getheader("Set-Cookie") is None
    assert ui.fetch("GET", "/api/flows", headers={"X-Klaus-Token": token}).status == 200


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="needs Linux, and root to act as a second user"
)
def test_another_user_cannot_spend_the_ticket(klaus):
    ui, token = launched(klaus)
    visit = (
        f"import encodings.idna, http.client, os; c = http.client.HTTPConnection('127.0.0.1', {ui.port});"
        f"os.setuid(65534); c.request('GET', '/?token={ui.token}'); print(c.getresponse().read())"
    )
    seen = subprocess.run([sys.executable, "-c", visit], capture_output=True, text=True, check=True).stdout
    assert "klaus-token" in seen and token not in seen
    assert token in ui.fetch("GET", f"/?token={ui.token}", headers={}).text


@pytest.mark.parametrize(
    ("change", "status"),
    [({"X-Klaus-Token": "x"}, 401), ({"Cookie": "a=b"}, 403), ({"Origin": "null"}, 403), ({"Host": "a.test"}, 403)],
)
def test_a_write_needs_token_cookie_origin_and_host(ui, klaus, change, status):
    headers = {"X-Klaus-Token": ui.token, "Cookie": f"klaus_token_{ui.port}={ui.token}"}
    assert ui.fetch("POST", "/api/environments", {"name": "a"}, {**headers, **change}).status == status
    assert not (klaus.root / "environments").exists()
    assert ui.fetch("POST", "/api/environments", {"name": "a"}, headers).status == 200


def test_only_the_pages_own_files_are_served_and_under_a_self_only_policy(ui):
    assert ui.fetch("GET", "/main.js").getheader("Content-Security-Policy").startswith("default-src 'self';")
    assert [ui.fetch("GET", path).status for path in ("/core/", "/../docs/ui.md", "/klaus/errors.py")] == [404] * 3


def test_a_masked_value_is_saved_without_reaching_the_page(ui, shop, klaus):
    [step], _ = ui.follow(ui.start(request=LOGIN, env="local"))
    shown = ui.fetch("GET", f"/api/step?{urlencode(step)}").text
    saved = ui.fetch("POST", "/api/environments/local/capture", {"key": "t", "path": "$.token", "step": step}).text
    assert '"token":"***"' in shown
    assert "plum-tree" not in shown + saved + ui.fetch("GET", "/api/history").text
    assert klaus.read("environments/local.yaml").endswith('# a note\nt: "{{env.LOCAL_T}}"\n')
    assert "plum-tree-4242" in klaus.read(".env")


def test_a_saved_value_does_not_become_a_template(klaus, shop):
    ui = Ui(klaus, env={"HIDDEN": "pear-tree-77"})
    ui.call("POST", "environments/local/capture", {"key": "v", "path": "$.a", "json": {"a": "{{env.HIDDEN}}"}})
    ui.call("POST", "request", {"request": {"method": "POST", "url": "{{base}}/echo", "body": "{{v}}"}, "env": "local"})
    assert shop.requests[0].body == b"{{env.HIDDEN}}"


def test_a_save_does_not_undo_a_change_made_elsewhere(ui, shop, klaus):
    opened = ui.call("GET", "environments/local")["values"]
    klaus.write("environments/local.yaml", "version: 1.10\n")
    ui.call("PUT", "environments/local", {"values": {"a": "b"}, "basedOn": opened}, 409)
    assert ui.call("GET", "environments/local")["values"] == {"version": "1.10"}


@pytest.mark.parametrize("name", ["../outside.txt", "link.txt", "{{up}}/outside.txt"])
def test_a_request_reads_no_file_outside_the_project(ui, shop, klaus, name):
    outside = klaus.write("../outside.txt", "private")
    (klaus.root / "link.txt").symlink_to(outside)
    klaus.write("environments/up.yaml", "up: ..\n")
    for upload in ({"bodyFile": name}, {"multipart": {"part": {"file": name}}}):
        request = {"method": "POST", "url": f"{shop.url}/echo", **upload}
        assert "outside the project" in ui.fetch("POST", "/api/request", {"request": request, "env": "up"}).text
    assert shop.requests == []


@pytest.mark.parametrize("route", ["request", "runs/start", "flows"])
def test_a_request_writes_no_file(ui, shop, klaus, route):
    klaus.write("environments/prod.yaml", "$protected: true\n")
    request = {**LOGIN, "saveTo": "environments/prod.yaml"}
    ui.call("POST", route, {"request": request, "env": "local", "path": "new.yaml", "name": "n"}, 403)
    assert (shop.requests, klaus.read("environments/prod.yaml")) == ([], "$protected: true\n")


def test_the_editor_cannot_choose_a_certificate_or_a_socket(ui, klaus):
    settings = '$tls: {cert: "{{file}}"}\n$unixSocket: "{{socket | default(\'a.sock\')}}"\n'
    klaus.write("environments/tls.yaml", settings + 'file: "{{folder}}/a.pem"\nfolder: certs\n')
    values = ui.call("GET", "environments/tls")["values"]
    for name in ("file", "folder", "socket"):
        ui.call("PUT", "environments/tls", {"values": {**values, name: ".."}}, 403)
        refusal = 409 if name == "file" else 403
        ui.call("POST", "environments/tls/capture", {"key": name, "path": "$.a", "json": {"a": ".."}}, refusal)
    assert ui.call("PUT", "environments/tls", {"values": {**values, "a": "b"}})["values"] == {**values, "a": "b"}


def test_on_every_address_the_host_needs_only_the_port_and_the_other_guards_stay(klaus):
    ui = Ui(klaus, "--no-open", "--port", "0", "--host", "0.0.0.0")
    host = f"box.test:{ui.port}"
    good = {"Host": host, "Origin": f"http://{host}", "X-Klaus-Token": ui.token, "Cookie": f"klaus_token={ui.token}"}
    changes = [{"Host": "box.test:1"}, {"Origin": "http://other.test"}, {"Cookie": ""}, {"X-Klaus-Token": ""}, {}]
    statuses = [ui.fetch("POST", "/api/environments", {"name": "a"}, good | change).status for change in changes]
    assert statuses == [403, 403, 403, 401, 200]
    assert ui.token not in ui.fetch("GET", "/", headers={"Host": host}).text


def test_links_and_history_lead_to_nothing_outside_the_project(ui, shop, klaus):
    outside = klaus.write("../outside.yaml", "a: private\n")
    (klaus.root / "environments/far.yaml").symlink_to(outside)
    ui.call("GET", "environments/far", status=403)
    assert [each["name"] for each in ui.call("GET", "environments")] == ["local"]
    (klaus.root / "up").symlink_to(klaus.root.parent)
    for path in ("../new.yaml", "up/new.yaml"):
        ui.call("POST", "flows", {"path": path, "name": "n", "request": LOGIN}, 403)
    line = history_line("r", "f", "s", "2024-03-01T10:00:00.000Z", "error", location="../outside.yaml:1")
    klaus.write(".klaus/history/2024-03-01.jsonl", line)
    assert ui.call("GET", f"step?{urlencode(ui.call('GET', 'runs/r/steps')[0])}")["excerpts"] == {}


def test_a_saved_flow_holds_no_typed_credential_and_replaces_no_file(ui, klaus):
    request = {**LOGIN, "headers": {"Authorization": "Bearer fig-tree-1234"}, "body": {"password": "elm-tree-5678"}}
    request["url"] += "?key=oak-tree-0123456789abcdef"
    flow = {"path": "flows/new.yaml", "name": "new", "request": request, "status": 200}
    assert sorted(ui.call("POST", "flows", flow)["variables"]) == ["KEY", "PASSWORD", "TOKEN"]
    assert "-tree-" not in klaus.read("flows/new.yaml")
    assert klaus.run("validate", "flows/new.yaml").code == 0
    ui.call("POST", "flows", flow, 409)


def test_source_is_shown_without_typed_credentials(ui, klaus):
    klaus.write(
        "a.yaml",
        """name: a
vars: {pw: hidden-one, plain: in-sight}
steps:
  - name: s
    request:
      method: POST
      url: "{{base}}/x?api_key=hidden-two"
      auth: {basic: {username: kim, password: "{{pw}}"}}
      body:
        client_secret: |
          hidden-three
          hidden-four
        passcode:
          7341
    capture: {token: $.token}
    assert:
      body: [{path: $.token, equals: hidden-five}]
      cookies: [{name: sid, equals: hidden-six}]
""",
    )
    shown = ui.fetch("GET", "/api/flows/detail?path=a.yaml").text
    assert "hidden" not in shown and "7341" not in shown
    assert all(text in shown for text in ("in-sight", "{{pw}}", "{token: $.token}", "username: kim"))


def test_paging_loses_nothing_among_entries_that_started_together(ui, klaus):
    lines = [history_line("r", "f", f"s{n}", f"2024-03-01T10:00:0{n // 7}.000Z") for n in range(40)]
    klaus.write(".klaus/history/2024-03-01.jsonl", "".join(lines))
    pages = [ui.call("GET", "history?limit=3")]
    while "nextBefore" in pages[-1]:
        pages.append(ui.call("GET", f"history?limit=3&before={pages[-1]['nextBefore']}"))
    assert [entry["step"] for page in pages for entry in page["entries"]] == [f"s{n}" for n in reversed(range(40))]
    assert len(pages) == 6


def test_a_run_follows_the_config_and_shows_its_steps_without_history(ui, shop, klaus):
    klaus.write("klaus.config.yaml", "run: {env: local, history: false}")
    [step], outcome = ui.follow(ui.start(request=LOGIN))
    assert outcome["status"] == "passed"
    assert ui.call("GET", f"step?{urlencode(step)}")["detail"]["response"]["body"]["user"] == "kim"
    assert klaus.history() == []


@posix_only
def test_stopping_the_server_lets_a_run_clean_up(ui, shop, klaus):
    klaus.write("gated.yaml", GATED)
    ui.start(path="gated.yaml")
    until(lambda: shop.requests)
    ui.process.send_signal(signal.SIGTERM)
    assert ui.process.communicate(timeout=60) == ("", "")
    assert ui.process.returncode == 0
    steps = [(each["step"], each["status"]) for each in klaus.history()]
    assert steps == [("wait", "error"), ("tidy", "passed"), ("interrupted", "error")]
