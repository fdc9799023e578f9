import threading

import pytest
from support.ui import CHROMIUM, Ui, launch_chromium

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script></pre></details>'


@pytest.fixture
def markup():
    return MARKUP


@pytest.fixture
def shop(serve, klaus):
    """An API, and an environment `local` for it. /gate waits for `shop.gate`, and /state gives `shop.state`."""
    gate = threading.Event()
    answers = {
        "/login": lambda request: {"token": "plum-tree-4242", "user": "kim"},
        "/order": lambda request: {"id": 9007199254740993, "state": "open", "items": [{"it's": "pen"}, {"sku": "ink"}]},
        "/echo": lambda request: request.body,
        "/gate": lambda request: {"opened": gate.wait(60)},
        "/state": lambda request: server.state,
        "/item": lambda request: {"ok": "n=7" not in request.target},
        "/markup": lambda request: {MARKUP: MARKUP},
        "/page": lambda request: MARKUP,
    }

    def handler(request):
        if request.path == "/events":
            events = (f'event: tick\ndata: {{"n": {n}}}\n\n' for n in range(150))
            return 200, {"Content-Type": "text/event-stream"}, iter([*events, f"event: {MARKUP}\ndata: {MARKUP}\n\n"])
        return 200, {"X-Note": MARKUP}, answers[request.path](request)

    server = serve(handler)
    server.gate, server.state = gate, {"ok": True}
    klaus.write("environments/local.yaml", f"# Where the shop is.\nbase: {server.url}\ncolour: red # a note\n")
    yield server
    gate.set()


@pytest.fixture
def ui(klaus):
    return Ui(klaus)


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright")
    if not CHROMIUM:
        pytest.skip("the browser tests need chromium on PATH")
    sync_api.expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser, klaus):
    """Any console error fails the test, except Chromium's own note of a failed request that is in `page.tolerated`.

    It asks for `klaus` so that it is closed before the UI's server is stopped.
    """
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, errors = context.new_page(), []
    page.tolerated = []
    page.on("console", lambda message: message.type == "error" and errors.append(f"{message.text} {message.location}"))
    page.on("pageerror", lambda error: errors.append(error.stack))
    yield page
    context.close()
    assert [text for text in errors if not any(note in text for note in page.tolerated)] == []
