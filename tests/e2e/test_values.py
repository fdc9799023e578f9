"""Steps that send nothing, conditions, templated methods and names, `loop.while`, and the weakest defaults."""

import time

import pytest
from support.flows import always, echo, everything_written, named_statuses, steps_of, write_flow

GET = "request: {method: GET, url: $URL}"


def run(klaus, url, steps, *flags, head="", **options):
    write_flow(klaus, url, steps, head=head)
    return klaus.run("run", "flow.yaml", *flags, **options)


def test_set_keeps_types_and_sees_the_captures_of_its_own_step(klaus, serve):
    server = serve(always({"n": 2, "ids": [1, 2]}))
    steps = """
        - name: read
          request: {method: GET, url: $URL}
          capture: {n: $.n, ids: $.ids}
          set: {want: "{{n | add(1)}}", twice: "{{want | mul(2)}}"}
          assert: {values: [{value: "{{twice}}", equals: 6}]}
        - {name: keep, set: {all: {ids: "{{ids}}", n: "{{n}}", text: "n={{n}}"}, version: 1.10}}
        - {name: send, request: {method: POST, url: "$URL/{{version}}", body: "{{all | raw}}"}}
        - {name: compare, assert: {values: [{value: "{{ids}}", length: 3}]}}
    """
    result = run(klaus, server.url, steps)
    assert named_statuses(result) == ["read passed", "keep passed", "send passed", "compare failed"]
    assert [request.target for request in server.requests] == ["/", "/1.10"]
    assert server.requests[1].json == {"ids": [1, 2], "n": 2, "text": "n=2"}


def test_a_value_that_is_set_under_a_credentials_name_is_masked(klaus, serve):
    steps = """
        - {name: keep, set: {aliceToken: "{{given}}"}}
        - {name: "as {{aliceToken}}", request: {method: GET, url: "$URL/{{aliceToken}}"}, assert: {status: 201}}
    """
    result = run(klaus, serve(echo).url, steps, "--var", "given=c4nary-v4lue-1")
    assert named_statuses(result) == ["keep passed", "as *** failed"]
    assert "c4nary-v4lue-1" not in everything_written(klaus, result)


def test_wait_comes_before_the_request_and_skip_stops_nothing(klaus, serve):
    times = []
    server = serve(lambda request: times.append(time.monotonic()) or (200, {}, None))
    steps = f"""
        - {{name: a, {GET}}}
        - {{name: settle, waitMs: 100}}
        - {{name: later, skip: waiting for the fix, {GET}}}
        - {{name: b, waitMs: "{{{{pause}}}}", skip: false, {GET}}}
    """
    result = run(klaus, server.url, steps, "--var", "pause=100")
    assert named_statuses(result) == ["a passed", "settle passed", "later skipped", "b passed"]
    assert "waiting for the fix" in steps_of(result)[2]["error"]
    assert times[1] - times[0] >= 0.2


CONDITIONS = {
    "vars.mode == fast": True,
    "vars.user.name == 'kim lee'": True,
    "vars.env.STAGE != prod": True,
    "captures.n == {{two}}": True,
    'captures.n == "{{ two | add(1) }}"': False,
    "{{absent | default('none')}} == none": True,
    "vars.mode == slow and vars.absent == 1": False,
    "vars.mode == slow and captures.n == 2 or steps.log in.status == passed": True,
    "vars.mode == fast or captures.n == 3 and vars.two == 3": True,
    "vars.mode == 'fast or slow'": False,
}


def test_conditions(klaus, serve):
    steps = f"- {{name: log in, {GET}, capture: {{n: $.n}}}}\n"
    steps += "".join(f"- name: c{n}\n  waitMs: 0\n  if: >-\n    {each}\n" for n, each in enumerate(CONDITIONS))
    head = "vars: {mode: fast, two: 2, user: {name: kim lee}}"
    result = run(klaus, serve(always({"n": 2})).url, steps, head=head, env={"STAGE": "test"})
    assert dict(zip(CONDITIONS, [each == "passed" for each in result.statuses[1:]])) == CONDITIONS
    assert result.code == 0


def test_a_condition_on_an_undefined_variable_is_an_error(klaus, serve):
    result = run(klaus, serve(echo).url, f"- {{name: a, if: vars.mod == x, {GET}}}", head="vars: {mode: x}")
    assert result.code == 3
    assert 'did you mean "mode"' in steps_of(result)[0]["error"]


def test_a_matrix_takes_its_methods_and_names_from_the_items(klaus, serve):
    server = serve(echo)
    steps = """
        - name: "{{case.method}} gives {{case.status}}"
          forEach: {in: [{method: get, status: 200}, {method: delete, status: 403}], as: case}
          request: {method: "{{case.method}}", url: "$URL/status/{{case.status}}"}
          assert: {status: "{{case.status}}"}
    """
    assert named_statuses(run(klaus, server.url, steps)) == ["get gives 200[1] passed", "delete gives 403[2] passed"]
    assert [request.method for request in server.requests] == ["GET", "DELETE"]


PAGES = """
    - name: page
      request: {method: GET, url: "{{next | default('$URL/list?page=1')}}"}
      capture: {next: {link: next}}
      loop: {while: next, max: 5, collect: {ids: "$[*]"}}
    - {name: all, assert: {values: [{value: "{{ids}}", length: "{{pages}}"}]}}
"""


def pages(count, failing_status=None):
    def handle(request):
        page = int(request.query["page"])
        if failing_status and page == 2:
            return failing_status, {}, []
        return 200, {"Link": f'<?page={page + 1}>; rel="next"'} if page < count else {}, [page]

    return handle


@pytest.mark.parametrize("count", [1, 3])
def test_a_loop_goes_on_while_its_capture_matches(klaus, serve, count):
    result = run(klaus, serve(pages(count)).url, PAGES, "--var", f"pages={count}")
    assert result.statuses == ["passed"] * (count + 1)


@pytest.mark.parametrize(("count", "status", "turns"), [(3, 500, 2), (3, 429, 2), (9, None, 5)])
def test_an_error_page_or_the_limit_is_not_the_last_page(klaus, serve, count, status, turns):
    result = run(klaus, serve(pages(count, status)).url, PAGES, "--var", "pages=1")
    assert result.statuses == ["passed"] * (turns - 1) + ["failed", "skipped"]


@pytest.mark.parametrize(("last", "status"), [({"next": None}, "passed"), ({"next": ""}, "passed"), ("<p>", "error")])
def test_a_cursor_ends_a_loop_only_on_a_page_that_can_be_read(klaus, serve, last, status):
    bodies = iter([{"next": 0}, last])
    steps = f"- {{name: page, {GET}, capture: {{next: $.next}}, loop: {{while: next}}}}"
    assert run(klaus, serve(lambda request: (200, {}, next(bodies))).url, steps).statuses == ["passed", status]


@pytest.mark.parametrize(
    ("source", "answer", "status"),
    [
        ("{path: $.next, via: base64Decode}", (200, {}, {"next": None}), "passed"),
        ("{path: $.next, via: base64Decode}", (200, {}, {"next": "!"}), "error"),
        ("{xpath: //Next}", (200, {"Content-Type": "text/xml"}, "<a/>"), "passed"),
        ("{xpath: //Next}", (200, {"Content-Type": "text/xml"}, "<a><Next/><Next/></a>"), "error"),
        ("{xpath: //Next}", (200, {}, {"next": 1}), "error"),
        ("{regex: next}", (200, {"Content-Encoding": "br"}, "next"), "error"),
        ("$.next", (204, {}, None), "passed"),
        ("{link: next}", (302, {"Location": "/login"}, None), "error"),
    ],
)
def test_a_cursor_that_cannot_be_read_is_not_an_absent_one(klaus, serve, source, answer, status):
    steps = f"- {{name: page, {GET}, capture: {{next: {source}}}, loop: {{while: next}}}}"
    assert run(klaus, serve(lambda request: answer).url, steps).statuses == [status]


def test_retry_repeats_a_5xx_that_nothing_asserts(klaus, serve):
    statuses = iter([503, 500, 200])
    server = serve(lambda request: (next(statuses), {}, None))
    result = run(klaus, server.url, f"- {{name: a, {GET}, retry: {{count: 5, intervalMs: 0}}}}")
    assert (result.code, len(server.requests)) == (0, 3)


def test_defaults_from_the_weakest_to_the_strongest(klaus, serve):
    server = serve(echo)
    klaus.write(
        "environments/local.yaml",
        '$defaults: {headers: {A: env, B: env, C: env, D: env}, auth: {bearer: "{{key}}"}}\nkey: k3y-of-the-env',
    )
    steps = """
        - {name: a, request: {method: GET, url: $URL, headers: {D: step}}}
        - {name: b, request: {method: GET, url: $URL, headers: {a: null, b: null}, auth: null}}
    """
    head = "env: local\ndefaults: {headers: {c: flow, d: flow}}"
    result = run(klaus, server.url, steps, "--header", "b: flag", "--header", "C: flag", head=head)
    sent = [[request.headers[name] for name in ("A", "B", "C", "D", "Authorization")] for request in server.requests]
    assert sent == [["env", "flag", "flow", "step", "Bearer k3y-of-the-env"], [None, None, "flow", "flow", None]]
    assert "k3y-of-the-env" not in everything_written(klaus, result)


def test_a_variable_that_comes_with_a_callers_defaults_names_the_caller(klaus, serve):
    url = serve(echo).url
    write_flow(klaus, url, f"- {{name: a, {GET}}}", "inner.yaml")
    result = run(klaus, url, "- {name: in, include: inner.yaml}", head='defaults: {headers: {X: "{{tenant}}"}}')
    assert "it comes from the defaults of flow.yaml" in steps_of(result)[0]["error"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("request: {method: GET, url: /orders}", "must start with http://"),
        ('request: {method: GET, url: "localhost:3000/{{id}}"}', "must start with http://"),
        ("ws: {url: example.test/live}", "must start with ws://"),
        *((f'request: {{method: GET, url: "http://kim:{each}@localhost:1/"}}', "%2F") for each in ("a/b", "a#b", "?")),
        (f"{GET}, if: vars.a == captures.b", "write {{b}}"),
        (f'{GET}, skip: "{{{{env.SKIP}}}}"', "always skips"),
        (f"{GET}, assert: {{bodySchema: {{type: object, requierd: [a]}}}}", 'did you mean "required"'),
        (f"{GET}, assert: {{bodySchema: {{items: {{min_length: 1}}}}}}", 'did you mean "minLength"'),
        (f"{GET}, assert: {{bodyText: {{not: {{regex: '\\p{{L}}'}}}}}}", "has no meaning"),
        (f"{GET}, assert: {{bodyText: {{not: {{regex: '\\Aerror'}}}}}}", "use ^ or $"),
        ("set: {newUuid: 1}", "is a built-in"),
        ("assert: {status: 200}", "request is required"),
        ("waitMs: 1, capture: {a: $.a}", "request is required"),
        ("assert: {}", "request is required"),
        (f"{GET}, capture: {{next: $.n}}, loop: {{while: nxt}}", 'did you mean "next"'),
        (f"{GET}, loop: {{max: 2}}", "until or while"),
        (f"{GET}, if: vars.a == 1 and", "one value"),
        (f"{GET}, if: vars.a and vars.b == 1", "expected steps.NAME.status"),
        (f"{GET}, during: [{{name: b, waitMs: 1}}]", "holds nothing open"),
        (f"{GET}, sse: {{}}, during: [{{name: a, waitMs: 1}}]", "duplicated"),
        (f"{GET}, sse: {{}}, race: 2", "race cannot apply"),
        (f"{GET}, assert: {{statuses: {{200: 1}}}}", "together with race"),
        (f"{GET}, lines: {{}}, assert: {{events: [{{event: x, count: 0}}]}}", "event cannot apply"),
        ("listen: {as: url}", "during"),
        ("request: {method: PUT, url: $URL, bodyTemplate: absent.json}", "file not found"),
    ],
)
def test_refused_at_load(klaus, serve, step, message):
    server = serve(echo)
    result = run(klaus, server.url, f"- {{name: a, {step}}}", "--text")
    assert (result.code, server.requests) == (2, [])
    assert message in result.stderr


def test_a_port_and_a_later_at_sign_are_no_password(klaus, serve):
    assert run(klaus, serve(echo).url, '- {name: a, request: {method: GET, url: "$URL/kim@example.com"}}').code == 0


@pytest.mark.parametrize("charset", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_shows_utf_16(klaus, serve, charset):
    server = serve(always("\ufeffTraceback".encode(charset), headers={"Content-Type": "text/plain"}))
    steps = f"- {{name: a, {GET}, assert: {{bodyText: {{not: {{contains: Traceback}}}}}}}}"
    assert [run(klaus, server.url, steps, flag, "tape").code for flag in ("--record", "--replay")] == [4, 4]
