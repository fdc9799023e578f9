"""Environments, .env files and data files, as a server sees them."""

import pytest


@pytest.fixture
def server(klaus, serve):
    served = serve(lambda request: (200, {}, {"t": "plain", "id": 7}))
    klaus.write("environments/dev.yaml", f"base: {served.url}\n")
    return served


def flow(request="", top="env: dev", rest=""):
    step = f"{{name: s, request: {{method: POST, url: '{{{{base}}}}/', {request}}}, assert: {{status: 200}}, {rest}}}"
    return f"name: f\n{top}\nsteps:\n  - {step}\n"


def test_numbers_go_out_as_typed_from_a_cold_and_a_warm_cache(klaus, server):
    klaus.write("a.yaml", flow("body: {a: 1.0, b: [10.50, 1e3], c: '{{price | raw}}'}"))
    klaus.write("rows.yaml", "- {price: 2.50}\n")
    for _ in range(2):
        assert klaus.run("run", "a.yaml", "--data", "rows.yaml").code == 0
    assert [request.body for request in server.requests] == [b'{"a":1.0,"b":[10.50,1e3],"c":2.50}'] * 2


def test_a_run_from_a_subfolder_has_the_projects_defaults_dotenv_and_history(klaus, server):
    defaults = "$defaults: {auth: {bearer: '{{env.KEY}}'}, headers: {X-A: weak, X-B: weak}}\n"
    klaus.write("environments/dev.yaml", klaus.read("environments/dev.yaml") + defaults)
    klaus.write("klaus.config.yml", "run: {dotenv: .env}")
    klaus.write(".env", "KEY='plum-4242'\n")
    klaus.write("api/a.yaml", flow(top="env: dev\ndefaults: {headers: {X-B: strong}}"))
    assert klaus.run("run", "api").code == 0
    assert klaus.run("run", ".", cwd="api").code == 0
    sent = [[request.headers[name] for name in ("Authorization", "X-A", "X-B")] for request in server.requests]
    assert sent == [["Bearer plum-4242", "weak", "strong"]] * 2
    assert (len(klaus.history()), (klaus.root / "api/.klaus").exists()) == (2, False)
    assert "plum" not in str(klaus.history())


@pytest.mark.parametrize(
    ("inner", "arguments", "code"),
    [
        ("env: live", [], 3),
        ("tags: [mutating]", ["--exclude-tags", "mutating"], 2),
        ("tags: [mutating]", ["--exclude-tags", "Mutating"], 1),
        ("", ["--var", "Base=x"], 2),
        ("", ["--env-file", ".env"], 2),
    ],
)
def test_a_refused_run_sends_nothing(klaus, server, inner, arguments, code):
    klaus.write("environments/live.yaml", "$protected: true\n" + klaus.read("environments/dev.yaml"))
    klaus.write(".env", "A=1\n")
    klaus.write("inner.yaml", flow(top=inner))
    klaus.write("outer.yaml", "name: o\nenv: dev\nsteps: [{name: i, include: inner.yaml}]")
    assert (klaus.run("run", "outer.yaml", *arguments).code, server.requests) == (code, [])
    assert klaus.run("run", "outer.yaml", "--env", "dev").code == 0


def test_a_recording_hides_what_an_unselected_flow_sends_as_a_credential(klaus, serve):
    served = serve(lambda request: (200, {}, {"word": "marmalade"}))
    klaus.write("environments/dev.yaml", f"base: {served.url}\n")
    klaus.write("first.yaml", flow(rest="capture: {t: $.word}"))
    klaus.write("quiet.yaml", flow(top="env: dev\nneeds: [first.yaml]"))
    klaus.write("sends.yaml", flow("auth: {bearer: '{{t}}'}", "env: dev\nneeds: [first.yaml]"))
    assert klaus.run("run", "quiet.yaml", "--record", "tape").code == 0
    assert not any("marmalade" in path.read_text() for path in (klaus.root / "tape").glob("*.jsonl"))
    assert klaus.run("run", "quiet.yaml", "--replay", "tape").code == 0
