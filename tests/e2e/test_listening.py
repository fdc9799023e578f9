"""Line streams, acting while listening, webhooks and races."""

import hashlib
import hmac
import http.client
import json
import queue
import socket
import threading
from urllib.parse import urlsplit

import pytest
from support.flows import always, everything_written, named_statuses, steps_of, write_flow

SSE = {"Content-Type": "text/event-stream"}


def run(klaus, server, steps, *flags):
    write_flow(klaus, server.url, steps)
    return klaus.run("run", "flow.yaml", *flags)


def run_and_replay(klaus, server, steps, *flags):
    live = run(klaus, server, steps, "--record", "tape", *flags)
    sent = len(server.requests)
    replayed = run(klaus, server, steps, "--replay", "tape", *flags)
    assert (named_statuses(replayed), len(server.requests)) == (named_statuses(live), sent), replayed
    return live


@pytest.mark.parametrize("content_type", ["application/x-ndjson", "application/jsonl", "application/json"])
def test_lines_are_events(klaus, serve, content_type):
    pieces = [b'\xef\xbb\xbf{"t": "a"}\r\n\n{"t"', b': "\xc3', b'\xa9"}\n{"done": true}']
    server = serve(lambda request: (200, {"Content-Type": content_type}, iter(pieces)))
    steps = """
        - name: read
          request: {method: GET, url: $URL}
          lines: {until: {path: $.done, equals: true}}
          capture: {text: {path: $.t, join: ""}}
          assert: {eventCount: {equals: 3}, values: [{value: "{{text}}", equals: aé}]}
    """
    assert run_and_replay(klaus, server, steps).code == 0


@pytest.mark.parametrize(("charset", "code"), [("gb2312", 0), ("x-odd", 3)])
def test_lines_are_read_in_their_charset(klaus, serve, charset, code):
    server = serve(
        always('"中文"\n'.encode("gb2312"), headers={"Content-Type": f"application/jsonl; charset={charset}"})
    )
    steps = "- {name: a, request: {method: GET, url: $URL}, lines: {until: {path: $, equals: 中文}}}"
    assert run(klaus, server, steps).code == code


@pytest.mark.parametrize(
    ("key", "headers", "body"), [("sse", SSE, 'event: tick\ndata: {}\n\ndata: {"a"'), ("lines", {}, '{}\n{"a"')]
)
def test_a_stream_that_ends_inside_an_event_says_so(klaus, serve, key, headers, body):
    steps = f"- {{name: a, request: {{method: GET, url: $URL}}, {key}: {{until: {{path: $.a, exists: true}}}}}}"
    result = run_and_replay(klaus, serve(always(body, headers=headers)), steps)
    named = ": 1 tick" if key == "sse" else ""
    assert f"the stream ended inside an event (1 received{named})" in steps_of(result)[0]["assertions"][0]["message"]


class Feed:
    """A write is answered only once its events have been handed to the socket of the open stream."""

    def __init__(self, padding=0):
        self._events = queue.Queue()
        self._padding = padding

    def __call__(self, request):
        if request.path == "/events":
            return 200, SSE, self._stream()
        if request.path != "/items":
            return 404, {}, None
        for _ in range(self._padding):
            self._events.put(f"data: {'x' * 100_000}\n\n")
        self._events.put('event: created\ndata: {"id": 7}\n\n')
        self._events.join()
        return 201, {}, {"id": 7}

    def _stream(self):
        try:
            while True:
                yield self._events.get(timeout=5)
                self._events.task_done()
        except queue.Empty:
            return


NOTIFIED = """
    - name: notified
      request: {method: GET, url: $URL/events}
      sse: {until: {event: created, path: $.id, equals: "{{id}}"}}
      during:
        - {name: create, request: {method: POST, url: $URL/items}, capture: {id: $.id}, assert: {status: 201}}
      assert: {events: [{event: created, path: $.id, equals: "{{id}}"}]}
    - {name: after, if: steps.create.status == passed, waitMs: 0}
"""


def test_during_runs_once_the_stream_is_open(klaus, serve):
    result = run_and_replay(klaus, serve(Feed()), NOTIFIED)
    assert named_statuses(result) == ["notified/create passed", "notified passed", "after passed"]


def test_the_stream_is_read_while_during_runs(klaus, serve):
    # Far more than the sockets hold, so the write would never be answered if nobody read.
    assert run(klaus, serve(Feed(padding=150)), NOTIFIED, "--no-history").code == 0


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [("/items", "/absent", ["error", "skipped", "skipped"]), ("/events", "/absent", ["skipped", "error", "skipped"])],
)
def test_one_failure_of_a_listener_or_its_during_is_reported_once(klaus, serve, old, new, statuses):
    result = run(klaus, serve(Feed()), NOTIFIED.replace(old, new))
    assert (result.code, result.statuses) == (3, statuses)


def test_during_at_a_turn_of_a_script(klaus, api):
    steps = f"""
        - name: talk
          ws:
            url: {api.ws_url}/live
            script:
              - {{expect: {{path: $.type, equals: challenge}}, capture: {{nonce: $.nonce}}}}
              - during: [{{name: copy, request: {{method: GET, url: $URL/health}}, set: {{answer: "{{{{nonce}}}}"}}}}]
              - {{send: {{nonce: "{{{{answer}}}}"}}}}
              - {{expect: {{path: $.type, equals: welcome}}}}
    """
    write_flow(klaus, api.url, steps)
    for flag in ("--record", "--replay"):
        assert named_statuses(klaus.run("run", "flow.yaml", flag, "tape")) == ["talk/copy passed", "talk passed"]


class Shop:
    """Calls the hook before it answers: first with a stray request, and then with a signed, chunked one."""

    def __init__(self, calls_back=True):
        self.answers = []
        self._calls_back = calls_back

    def __call__(self, request):
        hook = urlsplit(request.json["callback"])
        body = json.dumps({"id": 7, "access_token": "t0ken-in-the-hook"}).encode()
        headers = {"X-Signature": hmac.new(b"s3cret-key", body, hashlib.sha256).hexdigest()}
        with socket.create_connection((hook.hostname, hook.port)):
            for path in ["/", hook.path + "0", *([hook.path + "?try=1"] if self._calls_back else [])]:
                caller = http.client.HTTPConnection(hook.hostname, hook.port, timeout=10)
                caller.request("POST", path, iter([body]), {**headers, "Content-Type": "application/json"})
                self.answers.append(caller.getresponse().status)
                caller.close()
        return 201, {}, None


def test_a_webhook_is_checked_like_a_response(klaus, serve):
    shop = Shop()
    steps = """
        - name: hook
          listen: {as: hookUrl}
          during: [{name: order, request: {method: POST, url: $URL/orders, body: {callback: "{{hookUrl}}"}}}]
          capture: {signature: {header: x-signature}}
          assert:
            url: {endsWith: "?try=1"}
            headers: [{name: ":method", equals: POST}]
            body: [{path: $.id, equals: 7}]
        - name: again
          listen: {as: hookUrl}
          during: [{name: reorder, request: {method: POST, url: $URL/orders, body: {callback: "{{hookUrl}}"}}}]
          assert: {bodyText: {via: "hmacSha256('s3cret-key')", equals: "{{signature}}"}}
    """
    result = run_and_replay(klaus, serve(shop), steps)
    assert (result.code, shop.answers) == (0, [404, 404, 200] * 2), result
    assert "t0ken-in-the-hook" not in everything_written(klaus, result) + klaus.read("tape/cassette.jsonl")


def test_no_webhook_in_time_is_a_failure(klaus, serve):
    steps = """
        - name: hook
          listen: {as: hookUrl, maxDurationMs: 50}
          during: [{name: order, request: {method: POST, url: $URL/orders, body: {callback: "{{hookUrl}}"}}}]
    """
    result = run_and_replay(klaus, serve(Shop(calls_back=False)), steps)
    assert (result.code, result.statuses) == (4, ["passed", "failed"])
    assert steps_of(result)[1]["assertions"][0]["message"] == "no request came to the hook within 50ms"


def test_a_hook_can_name_its_host_and_port(klaus, serve):
    server = serve(always(None))
    steps = """
        - name: hook
          listen: {as: url, maxDurationMs: 1, host: runner.test, port: "{{port}}"}
          during: [{name: tell, request: {method: POST, url: $URL, body: "{{url}}"}}]
    """
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "cannot listen on" in steps_of(run(klaus, server, steps, "--var", f"port={port}"))[1]["error"]
    run(klaus, server, steps, "--var", f"port={port}")
    assert server.requests[0].body.startswith(f"http://runner.test:{port}/".encode())


def seats(count, others=409):
    """Nobody is answered until all have asked."""
    together, seat = threading.Barrier(count), threading.Lock()

    def handle(request):
        together.wait(10)
        return (201, {}, {"seat": 7}) if seat.acquire(blocking=False) else (others, {}, {})

    return handle


def test_a_race_sends_together_and_checks_the_winners_body(klaus, serve):
    steps = """
        - name: only one wins
          race: 4
          request: {method: POST, url: $URL/seats/7, auth: {bearer: abc}}
          assert: {statuses: {201: 1, 409: 3}, body: [{path: $.seat, equals: 7}]}
    """
    assert run_and_replay(klaus, serve(seats(4)), steps).code == 0


@pytest.mark.parametrize(("others", "checks"), [(500, "{}"), (409, "{status: 201}"), (201, "{statuses: {201: 1}}")])
def test_every_answer_of_a_race_counts(klaus, serve, others, checks):
    steps = f"- {{name: a, race: 3, request: {{method: POST, url: $URL}}, assert: {checks}}}"
    assert run(klaus, serve(seats(3, others)), steps).code == 4


def test_a_race_that_cannot_connect_is_one_error(klaus, serve):
    server = serve(always(None))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        steps = f"- {{name: a, race: 3, request: {{method: POST, url: 'http://127.0.0.1:{unused.getsockname()[1]}'}}}}"
        assert "cannot connect" in steps_of(run(klaus, server, steps))[0]["error"]


def test_a_timeline_has_the_close_frame(klaus, api):
    steps = f"- {{name: a, ws: {{url: {api.ws_url}/live, send: [{{nonce: x}}]}}, assert: {{close: {{code: 4401}}}}}}"
    write_flow(klaus, api.url, steps)
    assert klaus.run("run", "flow.yaml").code == 0
    timeline = klaus.history()[0]["timeline"]
    assert (timeline["close"]["code"], timeline["close"]["atMs"] >= timeline["received"][-1] > 0) == (4401, True)


@pytest.mark.parametrize(
    ("checks", "code"),
    [
        ("events: [{path: $.level, equals: error, count: 0}]", 4),
        ("events: [{path: $.level, count: {max: 0}}]", 4),
        ("events: [{path: $.level, exists: false}]", 4),
        ("eventCount: {max: 110}", 4),
        ("events: [{join: '', contains: error}]", 0),
        ("eventCount: {equals: 100}", 0),
    ],
)
def test_the_default_limit_hides_no_item_from_a_check_on_all_of_them(klaus, serve, checks, code):
    server = serve(always("{}\n" * 120 + '{"level": "error"}\n', headers={"Content-Type": "application/jsonl"}))
    steps = f"- {{name: a, request: {{method: GET, url: $URL}}, lines: {{}}, assert: {{{checks}}}}}"
    assert run_and_replay(klaus, server, steps).code == code


@pytest.mark.parametrize(
    ("body", "code"), [('{"n": 1}\n{"n": null}\n{}\n', 0), ('{\n"n": 9\n}\n', 4), ('{"n": "many"}\n', 4)]
)
def test_a_count_of_none_needs_lines_that_can_be_judged(klaus, serve, body, code):
    server = serve(always(body, headers={"Content-Type": "application/json"}))
    checks = "events: [{path: $.n, gt: 5, count: 0}]"
    steps = f"- {{name: a, request: {{method: GET, url: $URL}}, lines: {{}}, assert: {{{checks}}}}}"
    assert run_and_replay(klaus, server, steps).code == code
