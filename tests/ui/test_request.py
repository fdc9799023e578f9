"""The Request screen."""

import json
import os
import shutil
import subprocess

import pytest
from support.ui import clipboard, flow, press, send, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

TYPED = '{ "b": 1.0,\n  "2": 10.50, "1": [1e3, 0.00000010] }'


def tab(page, name):
    page.locator("form").get_by_role("tab", name=name).click()


def add_pair(page, noun, name, value):
    page.get_by_label(f"{noun} name").last.fill(name)
    page.get_by_label(f"{noun} value").nth(-2).fill(value)


def paste(page, command):
    page.get_by_label("URL").focus()
    page.evaluate("text => navigator.clipboard.writeText(text)", command)
    page.keyboard.press("Control+V")


def answered(page, status=200):
    expect(page.locator("h1")).to_have_text(str(status))


def save_flow(page, klaus):
    press(page, "Save as flow")
    page.get_by_label("File", exact=True).fill("flows/saved.yaml")
    press(page, "Save")
    expect(page.locator("aside")).to_contain_text("flows/saved.yaml")
    return klaus.read("flows/saved.yaml")


def test_json_goes_out_as_typed_and_is_shown_as_it_came(page, serve, shop, ui):
    echo = serve(lambda request: (200, {"Content-Type": "application/json"}, request.body))
    visit(page, ui)
    tab(page, "Headers")
    for cookie in ("a=1", "b=2"):
        add_pair(page, "Header", "Cookie", cookie)
    tab(page, "Body")
    page.get_by_label("Body").fill(TYPED)
    send(page, echo.url)
    expect(page.locator(".branch .tree-row")).to_have_text(["b1.0", "210.50", "1[2 items]", "01e3", "10.00000010"])
    [sent] = echo.requests
    assert (sent.body, sent.headers["content-type"], sent.headers["cookie"]) == (
        TYPED.encode(),
        "application/json",
        "a=1; b=2",
    )
    page.get_by_role("tab", name="Raw").click()
    assert page.locator(".text pre").text_content() == TYPED


def test_the_draft_reaches_a_new_tab_and_the_answer_outlasts_a_visit_elsewhere(page, shop, ui):
    visit(page, ui)
    with page.expect_response(lambda each: each.request.method == "PUT" and "order" in each.request.post_data):
        send(page, "{{base}}/order")
    answered(page)
    for name in ("History", "Request"):
        page.get_by_role("link", name=name).click()
    answered(page)
    second = page.context.new_page()
    visit(second, ui)
    expect(second.get_by_label("URL")).to_have_value("{{base}}/order")


def test_picked_values_become_checks_and_captures(page, shop, ui, klaus):
    shop.state = {"text": "{{env.HOME}}", "id": 7, "token": "plum-tree-4242"}
    visit(page, ui)
    send(page, "{{base}}/state")
    for name, action in (("text", "Add check"), ("id", "Capture"), ("token", "Add check")):
        page.get_by_role("treeitem").filter(has=page.get_by_text(name, exact=True)).click()
        press(page, action)
    expect(page.get_by_role("button", name="Copy value")).to_have_count(0)
    expect(page.locator(".picked code")).to_have_text(
        ['$.text equals "{{env.HOME}}"', '$.token type "string"', "id: $.id"]
    )
    saved = save_flow(page, klaus)
    assert "status: 200" in saved and "id: $.id" in saved and "$.token" in saved
    assert klaus.run("run", "flows/saved.yaml").code == 0


def test_a_saved_flow_has_no_earlier_status_and_no_credential_and_sends_the_same(page, shop, ui, klaus):
    key = "k3y5tr1ng0fs0m3l3ngthAbCd"
    visit(page, ui)
    send(page, "{{base}}/login")
    answered(page)
    page.get_by_label("URL").fill("{{base}}/echo")
    add_pair(page, "Parameter", "key", key)
    tab(page, "Headers")
    add_pair(page, "Header", "Content-Type", "application/x-www-form-urlencoded")
    tab(page, "Body")
    page.get_by_label("Body").fill("user=kim&password=a%26b+c")
    saved = save_flow(page, klaus)
    assert "status" not in saved and key not in saved and "a%26b" not in saved
    assert klaus.run("run", "flows/saved.yaml", env={"KEY": key, "PASSWORD": "a&b c"}).code == 0
    assert (shop.requests[-1].target, shop.requests[-1].body) == (f"/echo?key={key}", b"user=kim&password=a%26b+c")


def test_a_pasted_curl_command_fills_the_form(page, shop, ui):
    command = f"curl -X PUT {shop.url}/echo -u kim:plum-tree \\\n -H 'Content-Type: application/json' -d '{TYPED}'"
    visit(page, ui)
    paste(page, command)
    expect(page.get_by_label("Method")).to_have_value("PUT")
    press(page, "Send")
    answered(page)
    [sent] = shop.requests
    assert (sent.body, sent.headers["authorization"]) == (TYPED.encode(), "Basic a2ltOnBsdW0tdHJlZQ==")


@pytest.mark.parametrize("option", ["-F f=@data/a.txt", "--data-binary @data/a.txt"])
def test_a_pasted_curl_command_sends_the_file_that_it_names(page, shop, ui, klaus, option):
    klaus.write("data/a.txt", "from the file")
    visit(page, ui)
    paste(page, f"curl {shop.url}/echo {option}")
    expect(page.get_by_label("Method")).to_have_value("POST")
    press(page, "Send")
    answered(page)
    assert b"from the file" in shop.requests[0].body


def test_an_upload_is_sent_and_saved_beside_its_flow(page, shop, ui, klaus):
    visit(page, ui)
    tab(page, "Body")
    page.get_by_label("Kind of content").select_option("multipart")
    add_pair(page, "Field", "note", "hello")
    page.locator("input[type=file]").set_input_files({"name": "a.bin", "mimeType": "", "buffer": b"\x00\xffbytes"})
    expect(page.locator(".pair.file")).to_have_text("a.bin")
    send(page, "{{base}}/order")
    answered(page)
    assert "file: saved-files/a.bin" in save_flow(page, klaus)
    assert klaus.run("run", "flows/saved.yaml").code == 0
    for sent in shop.requests:
        assert sent.method == "POST" and all(part in sent.body for part in (b"hello", b'"a.bin"', b"\x00\xffbytes"))


def test_graphql_goes_with_a_borrowed_login(page, shop, ui, klaus):
    login = {"name": "in", "request": {"method": "GET", "url": "{{base}}/login"}, "capture": {"token": "$.token"}}
    klaus.write("login.yaml", flow("log in", steps=[login]))
    visit(page, ui)
    tab(page, "Body")
    page.get_by_label("Kind of content").select_option("graphql")
    page.get_by_label("GraphQL query").fill("{ me }")
    page.get_by_label("GraphQL variables").fill('{"n": 1.0}')
    tab(page, "Auth")
    page.get_by_label("Log in first with").select_option("login.yaml")
    page.get_by_label("Kind of auth").select_option("bearer")
    page.get_by_label("Token", exact=True).fill("{{token}}")
    send(page, "{{base}}/order")
    answered(page)
    sent = shop.requests[-1]
    assert (sent.body, sent.headers["authorization"]) == (
        b'{"query":"{ me }","variables":{"n":1.0}}',
        "Bearer plum-tree-4242",
    )
    assert "../login.yaml" in save_flow(page, klaus)


def test_cookies_are_kept_until_they_are_forgotten(page, serve, shop, ui):
    server = serve(lambda request: (201 if "cookie" in request.headers else 200, {"Set-Cookie": "sid=1"}, {}))
    visit(page, ui)
    for status in (200, 201):
        send(page, server.url)
        answered(page, status)
    tab(page, "Options")
    press(page, "Forget cookies")
    expect(page.locator(".toast")).to_be_visible()
    press(page, "Send")
    answered(page, 200)


def test_a_value_is_saved_to_the_environment_in_use_and_never_to_a_protected_one(page, shop, ui, klaus):
    klaus.write("environments/a-live.yaml", "$protected: true\ntoken: '{{env.PRODUCTION_TOKEN}}'\n")
    klaus.write("a.yaml", flow("a", "login"))
    visit(page, ui, f"run?id={ui.start(paths=['a.yaml'])}")
    page.get_by_text("GET /login").click()
    page.get_by_text('"***"', exact=True).click()
    press(page, "Save to environment")
    expect(page.locator("dialog option:checked")).to_have_text("local")
    expect(page.locator("dialog option[disabled]")).to_have_text("a-live (protected)")


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="it needs curl and bash")
def test_a_copied_curl_command_gets_the_same_answer(page, serve, shop, ui):
    def handler(request):
        if request.path == "/old":
            return 307, {"Location": "/new"}, ""
        is_known = request.headers["authorization"] == "Bearer plum-tree-4242"
        return 200, {}, {"known": is_known, "agent": request.headers["user-agent"], "sent": request.body.hex()[:20]}

    server = serve(handler)
    visit(page, ui)
    tab(page, "Body")
    page.get_by_label("Body").fill(TYPED)
    tab(page, "Headers")
    add_pair(page, "Header", "Authorization", "Bearer plum-tree-4242")
    tab(page, "Options")
    page.get_by_label("Follow redirects").check()
    send(page, f"{server.url}/old")
    press(page, "Copy as curl")
    command = clipboard(page, "Copied. Set in the shell first: TOKEN.")
    shell = {"PATH": os.environ["PATH"], "TOKEN": "plum-tree-4242"}
    pasted = subprocess.run(["bash", "-c", command], env=shell, capture_output=True, check=True)
    page.get_by_role("tab", name="Raw").click()
    assert json.loads(pasted.stdout) == json.loads(page.locator(".text pre").text_content())
    assert json.loads(pasted.stdout)["known"]
