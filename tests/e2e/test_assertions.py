"""Each matcher gives the right verdict on the built zipapp, passing and failing."""

import pytest
from support.flows import always, echo, steps_of, write_flow

ORDER = (
    '{"id": 9007199254740993, "total": 12.50, "money": "100.00", "paid": true, "note": null,'
    ' "at": "2026-05-01T10:00:00Z", "tags": ["a", "bc"], "none": [],'
    ' "list": "b,a", "xml": "<a><b>1</b></a>",'
    ' "lines": [{"n": 2, "sku": "x"}, {"n": 10, "sku": "y"}]}'
)
HEADERS = [("Content-Type", "application/json"), ("X-Count", "10"), ("Set-Cookie", "sid=abc; HttpOnly; SameSite=lax")]
PASSING = [
    "status: [201, 2xx]",
    "headers: [{name: x-count, equals: 10, gt: 9, oneOf: [10, 11]}]",
    "cookies: [{name: sid, equals: abc, httpOnly: true, secure: false, sameSite: Lax}, {name: x, exists: false}]",
    "body: [{path: $.id, equals: 9007199254740993, type: integer, gt: 9007199254740992}]",
    "body: [{path: $.money, gt: 20, type: string}, {path: $.total, equals: 12.5, lte: '{{limit}}'}]",
    "body: [{path: $.at, gt: '2026-05-01T11:00:00+02:00', lt: '{{newDate | shift(\"9999w\")}}'}]",
    "body: [{path: $.note, type: [null, string], notEquals: 0}]",
    "body: [{path: $.tags, includes: bc, length: {gte: 2}, each: {type: string}}]",
    "body: [{path: $.none, length: 0, each: {gt: 0}}]",
    "body: [{path: $, subset: {lines: [{n: 2}, {sku: y}]}, not: {path: $.paid, equals: false}}]",
    "bodyBytes: {size: " + str(len(ORDER)) + "}",
    "url: {endsWith: /order}",
    "status: any",
    "body: [{path: $.lines, some: {path: $.sku, equals: y}, not: {some: {path: $.n, gt: 10}}}]",
    "body: [{path: '$.lines[*].n', sorted: asc, unique: true, members: [10, 2.0], not: {sorted: desc}}]",
    "body: [{path: $.tags, sorted: asc, members: [bc, a]}]",
    "body: [{path: $.lines, members: [{sku: y, n: 10}, {n: 2, sku: x}]}]",
    "body: [{path: $.at, format: date-time, not: {format: uuid}}, {path: $.id, format: int64}]",
    "body: [{path: $.note, anyOf: [{format: date}, {equals: null}]}]",
    "body: [{path: $.gone, anyOf: [{exists: false}, {gt: 1}]}]",
    "body: [{path: '$.none[*].id', length: 0}, {path: '$.lines[?@.n > 10]', length: 0, exists: false}]",
    "body: [{path: '$.lines[?@.n > 10].sku', via: length, equals: 0}, {path: $.gone, via: default(1), equals: 1}]",
    "body: [{path: $.list, via: \"split(',')\", members: [a, b]}, {path: $.total, via: mul(limit), equals: 1250}]",
    "body: [{path: $.lines, each: {path: $.sku, via: upper, regex: '^[XY]$'}}]",
    "body: [{path: $.xml, not: {xpath: //b, equals: 2}}]",
    "headers: [{name: x-count, via: add(1), equals: 11}]",
    "bodyText: {via: \"fromJson | path('$.paid')\", equals: true}",
    "values: [{value: '{{limit | number}}', equals: 100}, {value: ['{{limit}}', a], unique: true}]",
]
FAILING = [
    "status: 4xx",
    "headers: [{name: x-count, lt: 9}]",
    "headers: [{name: x-gone, notEquals: a}]",
    "cookies: [{name: sid, secure: true}]",
    "cookies: [{name: gone, httpOnly: false}]",
    "body: [{path: $.id, equals: 9007199254740992}]",
    "body: [{path: $.paid, gte: 0}]",
    "body: [{path: $.paid, type: integer}]",
    "body: [{path: $.note, lt: 1}]",
    "body: [{path: $.total, length: 4}]",
    "body: [{path: $.tags, includes: b}]",
    "body: [{path: $.money, includes: '1'}]",
    "body: [{path: $.none, each: {gt: 0}}]",
    "body: [{path: $.lines, each: {path: $.n, lt: 10}}]",
    "body: [{path: $.lines, each: {path: $.gone, not: {equals: 1}}}]",
    "body: [{path: $, not: {path: $.gone, equals: 1}}]",
    "body: [{path: $, subset: {lines: [{n: 2}]}}]",
    "body: [{path: $, subset: {gone: null}}]",
    "body: [{path: $.money, not: {includes: '1'}}]",
    "body: [{path: $.paid, not: {gt: 5}}]",
    "bodyBytes: {sha256: abc}",
    "graphqlErrors: false",
    "body: [{path: $.none, some: {gt: 0}}]",
    "body: [{path: $.lines, not: {some: {path: $.gone, equals: 1}}}]",
    "body: [{path: $.lines, not: {each: {path: $.gone, equals: 1}}}]",
    "body: [{path: $.tags, not: {some: {gt: 1}}}]",
    "body: [{path: '$.lines[*].n', sorted: desc}]",
    "body: [{path: $.lines, not: {sorted: asc}}]",
    "body: [{path: $.money, not: {unique: true}}]",
    "body: [{path: $.tags, members: [a]}]",
    "body: [{path: $.tags, members: [a, a, bc]}]",
    "body: [{path: $.id, format: int32}]",
    "body: [{path: $.id, not: {format: uuid}}]",
    "body: [{path: $.paid, not: {anyOf: [{gt: 1}, {equals: false}]}}]",
    "body: [{path: '$.gone[*]', length: 0}]",
    "body: [{path: '$.lines[*].gone', length: 0}]",
    "body: [{path: '$..gone', length: 0}]",
    "body: [{path: '$.money[*]', length: 0}]",
    "body: [{path: '$.none[*]', unique: true}]",
    "body: [{path: $.money, via: jwt, not: {equals: 1}}]",
    "body: [{path: $.money, via: jwt, exists: false}]",
    "body: [{path: $.money, not: {via: jwt, equals: 1}}]",
    "body: [{xpath: //a, exists: false}]",
    "values: [{value: ['{{limit}}', '100'], unique: true}]",
]


@pytest.mark.parametrize(("checks", "status"), [(PASSING, "passed"), (FAILING, "failed")], ids=["passing", "failing"])
def test_verdicts(klaus, serve, checks, status):
    request = "request: {method: GET, url: $URL/order}"
    steps = "".join(
        f"- name: s{n}\n  {request}\n  continueOnError: true\n  assert:\n    {c}\n" for n, c in enumerate(checks)
    )
    write_flow(klaus, serve(always(ORDER, headers=HEADERS)).url, steps)
    result = klaus.run("run", "flow.yaml", "--var", "limit=100")
    assert dict(zip(checks, result.statuses)) == dict.fromkeys(checks, status)


def test_a_failed_equals_names_the_differing_paths_and_its_line(klaus, serve):
    steps = """
        - name: s
          request: {method: GET, url: $URL}
          assert:
            body:
              - path: $.user
                equals: {name: kim, roles: [admin], age: 3}
    """
    write_flow(klaus, serve(always({"user": {"name": "kim", "roles": ["guest"], "id": 1}})).url, steps)
    [failed] = steps_of(klaus.run("run", "flow.yaml"))[0]["assertions"]
    assert failed["location"] == "flow.yaml:10"
    assert failed["differences"] == [
        {"path": "$.user.roles[0]", "expected": "admin", "actual": "guest"},
        {"path": "$.user.age", "expected": 3},
        {"path": "$.user.id", "actual": 1},
    ]
    text = klaus.run("run", "flow.yaml", "--text").stdout
    assert '      $.user.roles[0]: expected "admin" but got "guest"\n' in text
    assert "    at flow.yaml:10\n" in text


def test_one_failed_step_stays_small_whatever_came_back(klaus, serve):
    headers = [(f"X-{number}", "h" * 2000) for number in range(150)]
    server = serve(always([{"n": "x" * 900}] * 3000, headers=headers))
    steps = """
        - name: s
          request: {method: GET, url: $URL}
          assert: {body: [{path: $, equals: [1]}], bodySchema: {items: {type: string}}}
    """
    write_flow(klaus, server.url, steps)
    result = klaus.run("run", "flow.yaml")
    assert result.code == 4
    assert len(result.stdout) < 8000
    assert len(klaus.history()[0]["response"]["body"]) == 3000


def test_a_schema_file_may_refer_to_its_neighbours_but_not_outside(klaus, serve):
    klaus.write("schemas/order.yaml", "properties: {id: {$ref: parts/id.json}}\nrequiredKeys: [id]\n")
    klaus.write("schemas/parts/id.json", '{"type": "integer"}')
    steps = "- {name: s, request: {method: GET, url: $URL}, assert: {bodySchemaFile: schemas/order.yaml}}"
    server = serve(always({"id": "x"}))
    write_flow(klaus, server.url, steps)
    result = klaus.run("run", "flow.yaml")
    assert steps_of(result)[0]["assertions"][0]["message"].startswith("/id ")
    assert "schemas/order.yaml:2:1: requiredKeys: unknown JSON Schema keyword" in result.stderr
    klaus.write("schemas/parts/id.json", '{"tpye": "integer"}')
    assert klaus.run("run", "flow.yaml").code == 2
    for reference, cause in (("../../../outside.json", "outside the project"), ("gone.json", "gone.json")):
        klaus.write("schemas/parts/id.json", f'{{"$ref": "{reference}"}}')
        refused = klaus.run("run", "flow.yaml")
        assert (refused.code, cause in refused.stderr) == (2, True), refused
    assert len(server.requests) == 1


def test_hints_name_the_likely_cause(klaus, serve):
    def handler(request):
        return (200, {"Set-Cookie": "sid=1"}, {"id": 5}) if request.path == "/login" else echo(request)

    steps = """
        - {name: a, request: {method: GET, url: $URL/login}, capture: {id: $.id}}
        - {name: b, request: {method: POST, url: $URL/status/403, body: {id: "{{id}}"}}, assert: {status: 200}}
    """
    write_flow(klaus, serve(handler).url, steps)
    cookie, raw = steps_of(klaus.run("run", "flow.yaml"))[1]["hints"]
    assert "cookies: true" in cookie
    assert "{{id | raw}}" in raw


def test_a_capture_that_misses_does_not_leave_an_earlier_value_behind(klaus, serve):
    server = serve(echo)
    steps = """
        - {name: a, request: {method: GET, url: $URL}, capture: {id: $.method}}
        - {name: b, request: {method: GET, url: $URL}, capture: {id: $.gone}, continueOnError: true}
        - {name: c, request: {method: DELETE, url: "$URL/{{id}}"}}
    """
    write_flow(klaus, server.url, steps)
    assert klaus.run("run", "flow.yaml").statuses == ["passed", "error", "error"]
    assert [request.method for request in server.requests] == ["GET", "GET"]


def test_a_body_that_cannot_be_decompressed_passes_no_check_on_its_text(klaus, serve):
    steps = "- {name: s, request: {method: GET, url: $URL}, assert: {bodyText: {not: {contains: Traceback}}}}"
    write_flow(klaus, serve(always(b"\x1b\x08", headers={"Content-Encoding": "br"})).url, steps)
    assert "compressed with br" in steps_of(klaus.run("run", "flow.yaml"))[0]["error"]


def test_one_fault_in_a_flow_does_not_hide_another(klaus):
    steps = """
        - {name: s, request: {url: $URL, heders: {}}}
        - {name: s, request: {methd: GET, url: $URL}, assert: {body: [{path: $.a, equls: 1}]}}
    """
    write_flow(klaus, "http://127.0.0.1:1", steps)
    messages = [error["message"] for error in klaus.run("validate").json["files"][0]["errors"]]
    assert [message[:24] for message in messages] == [
        'unknown key "heders"',
        "request.method is requir",
        'unknown key "methd"',
        'unknown key "equls"',
        'step name "s" is duplica',
    ]


def test_the_root_path_does_not_take_an_error_page_for_json(klaus, serve):
    entries = ["exists: true", "notEquals: {}", "contains: oops"]
    step = "- {name: s%d, request: {method: GET, url: $URL}, continueOnError: true, assert: {body: [{path: $, %s}]}}\n"
    write_flow(klaus, serve(always("<h1>oops</h1>")).url, "".join(step % each for each in enumerate(entries)))
    assert klaus.run("run", "flow.yaml").statuses == ["failed", "failed", "passed"]


def test_a_check_for_absence_needs_something_to_look_at(klaus, serve):
    def handler(request):
        return (
            200,
            {"Content-Type": request.query["type"]},
            "data: Traceback\n\n" if "event" in request.target else "<p>",
        )

    steps = """
        - name: body of a stream
          request: {method: GET, url: "$URL?type=text/event-stream", headers: {Accept: "a/b, text/event-stream"}}
          assert: {bodyText: {not: {contains: Traceback}}}
          continueOnError: true
        - name: events of a page
          request: {method: GET, url: "$URL?type=text/html"}
          sse: {}
          assert: {events: [{event: error, count: 0}]}
          continueOnError: true
        - name: a member of no event
          request: {method: GET, url: "$URL?type=text/event-stream"}
          sse: {}
          assert: {events: [{index: 5, path: $.error, exists: false}]}
    """
    write_flow(klaus, serve(handler).url, steps)
    assert klaus.run("run", "flow.yaml").statuses == ["error", "error", "failed"]


BUCKET = """<?xml version="1.0"?><List xmlns="urn:s3"><Truncated>false</Truncated>
<Contents><Key>a&amp;b</Key><Size>5</Size></Contents><Contents><Key>c</Key><Size>10</Size></Contents></List>"""
XML_VERDICTS = {
    "{xpath: /List/Prefixes/Prefix, length: 0}": "passed",
    "{xpath: /Lsit/Contents, length: 0}": "failed",
    "{xpath: //Key, length: 2, includes: a&b, sorted: asc, unique: true}": "passed",
    "{xpath: //Size, members: [10, 5], sorted: asc, each: {type: string, gt: 0}}": "passed",
    "{xpath: //Truncated, equals: false, length: 1}": "passed",
    "{xpath: //Contents, some: {xpath: Key, equals: c}, each: {xpath: Size, lte: 10}}": "passed",
    "{xpath: \"//Contents[Key='c']/Size\", equals: 10, via: trim | number}": "passed",
    "{xpath: //Key, via: \"join(' ')\", equals: a&b c}": "passed",
    "{xpath: count(//Key), equals: 2}": "passed",
    "{xpath: //Gone, length: 0, exists: false}": "passed",
    "{xpath: //Key, equals: c}": "failed",
    "{xpath: //Key, not: {equals: d}}": "failed",
    "{xpath: //Key, via: upper, notEquals: d}": "failed",
    "{xpath: //Gone, not: {includes: d}}": "failed",
    "{xpath: //Truncated, equals: true}": "failed",
    "{path: $.List, exists: false}": "failed",
}


def test_xpath_verdicts_and_captures(klaus, serve):
    request = "request: {method: GET, url: $URL}, continueOnError: true"
    steps = [f"- {{name: s{n}, {request}, assert: {{body: [{entry}]}}}}" for n, entry in enumerate(XML_VERDICTS)]
    steps += [
        f"- {{name: one, {request}, capture: {{k: {{xpath: //Key, first: true}}, n: {{xpath: count(//Key)}}}}}}",
        f"- {{name: all, {request}, forEach: {{in: [1], collect: {{keys: {{xpath: //Key}}}}}}}}",
        f"- {{name: used, {request}, assert: {{values: [{{value: ['{{{{k}}}}', '{{{{n}}}}', '{{{{keys}}}}'], "
        "equals: [a&b, 2, [a&b, c]]}]}}",
        f"- {{name: several, {request}, capture: {{k: {{xpath: //Key, optional: true}}}}}}",
    ]
    write_flow(klaus, serve(always(BUCKET, headers={"Content-Type": "application/xml"})).url, "\n".join(steps))
    result = klaus.run("run", "flow.yaml")
    assert dict(zip(XML_VERDICTS, result.statuses)) == XML_VERDICTS
    assert result.statuses[-4:] == ["passed", "passed", "passed", "error"]
    assert "there are 2" in steps_of(result)[-1]["error"]


def test_a_capture_reads_links_filters_and_empty_lists(klaus, serve):
    link = '<http://other.invalid/a,b>; title="x, rel=next"; rel=prev, </page?n=2>; REL="last next"'
    server = serve(always({"items": [], "pair": "a=b"}, headers={"Link": link}))
    steps = """
        - name: page
          request: {method: GET, url: $URL/page}
          capture:
            next: {link: next}
            ids: "$.items[*].id"
            part: {path: $.pair, via: "split('=') | path('$[1]')"}
        - name: used
          request: {method: GET, url: $URL/page}
          assert: {values: [{value: ["{{next}}", "{{ids}}", "{{part}}"], equals: ["$URL/page?n=2", [], b]}]}
        - {name: misspelt, request: {method: GET, url: $URL/page}, capture: {ids: "$.itmes[*].id"}}
        """
    write_flow(klaus, server.url, steps)
    assert klaus.run("run", "flow.yaml").statuses == ["passed", "passed", "error"]


def test_numbers_go_out_and_are_shown_as_written(klaus, serve):
    server = serve(always('{"b": 10.50, "1": 1.0}', headers={"Content-Type": "application/json"}))
    steps = """
        - name: read
          request: {method: POST, url: $URL, body: {a: 1.0, b: [10.50, 1e3]}}
          capture: {b: $.b}
          assert: {body: [{path: $.b, equals: 10.5}, {path: "$['1']", equals: 1, type: integer}]}
        - name: send
          request: {method: POST, url: $URL, body: {raw: "{{b | raw}}", text: "{{b}}"}}
          assert: {body: [{path: $.b, equals: 2.50}]}
        """
    write_flow(klaus, server.url, steps)
    result = klaus.run("run", "flow.yaml", "--text")
    sent = [request.body for request in server.requests]
    assert sent == [b'{"a":1.0,"b":[10.50,1e3]}', b'{"raw":10.50,"text":"10.5"}']
    assert "body $.b: expected 2.50 but got 10.50" in result.stdout
    assert 'body: {"b":10.50,"1":1.0}' in result.stdout
    assert '"body":{"b":10.50,"1":1.0}' in next(klaus.root.glob(".klaus/history/*.jsonl")).read_text()


def test_entries_that_differ_only_in_type_or_spelling_are_not_taken_for_one_another(klaus, serve):
    server = serve(lambda _: (200, [("X-Flag", "True")], {"a": True}))
    headers = "[{name: x-flag, equals: True}, {name: x-flag, equals: true}]"
    body = "[{path: $.a, equals: true}, {path: $.a, equals: 1}, {path: $.a, equals: true}]"
    step = f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {{headers: {headers}, body: {body}}}}}"
    write_flow(klaus, server.url, step)
    [result] = steps_of(klaus.run("run", "flow.yaml"))
    assert [each["ok"] for each in result["assertions"]] == [True, False, True, False, True]


def test_a_check_that_passed_is_judged_anew_on_a_value_that_python_takes_for_equal(klaus, serve):
    bodies = ['{"v": true}', '{"v": true}', '{"v": 1}', '{"v": 1.0}', '{"v": "true"}', "{}", '{"v": true}']
    server = serve(lambda request: (200, {"Content-Type": "application/json"}, bodies[int(request.path[1:])]))
    klaus.write("rows.csv", "n\n" + "".join(f"{n}\n" for n in range(len(bodies))))
    step = '- {name: s, request: {method: GET, url: "$URL/{{n}}"}, assert: {body: [{path: $.v, equals: true}]}}'
    write_flow(klaus, server.url, step)
    assert klaus.run("run", "flow.yaml", "--data", "rows.csv").statuses == ["passed"] * 2 + ["failed"] * 4 + ["passed"]


def test_a_header_or_path_with_a_template_follows_each_row(klaus, serve):
    server = serve(always({"a": 1, "b": 2}, headers={"a": "1", "b": "2"}))
    klaus.write("rows.csv", "key\na\nb\n")
    checks = '{headers: [{name: "{{key}}", equals: 1}], body: [{path: "$.{{key}}", equals: 1}]}'
    write_flow(klaus, server.url, f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {checks}}}")
    assert klaus.run("run", "flow.yaml", "--data", "rows.csv").statuses == ["passed", "failed"]
    assert [each["subject"] for each in klaus.history()[1]["assertions"]] == ['header "b"', "body $.b"]


@pytest.mark.parametrize(
    ("checks", "ending", "status"),
    [
        ("body: [{path: $.total, equals: 12.5}, {path: '$.items[7].n', equals: 7}]", "}", "passed"),
        ("body: [{path: $.items, length: 100000}, {path: $.gone, exists: false}]", "}", "passed"),
        ("body: [{path: $.total, exists: true}, {path: '$.items[*].n', unique: true}]", "}", "passed"),
        ("body: [{path: $.total, exists: true}], bodySchema: {properties: {items: {minItems: 99999}}}", "}", "passed"),
        ("body: [{path: '$.items[7].n', equals: 8}]", "}", "failed"),
        ("body: [{path: $.total, equals: 12.5}]", ', "total": 1}', "failed"),
        ("body: [{path: $.gone, exists: false}]", "", "failed"),
        ("body: [{path: $.total, equals: 12.5}]", ', "huge": 1e99999999}', "failed"),
        ("status: 201", ', "huge": 1e99999999}', "failed"),
    ],
)
def test_a_large_json_body_gets_the_verdict_that_a_small_one_would(klaus, serve, checks, ending, status):
    items = ",".join(f'{{"n": {n}}}' for n in range(100_000))
    server = serve(
        always(f'{{"total": 12.50, "items": [{items}]{ending}', headers={"Content-Type": "application/json"})
    )
    write_flow(klaus, server.url, f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {{{checks}}}}}")
    assert klaus.run("run", "flow.yaml").statuses == [status]
    body = klaus.history()[0]["response"]["body"]
    is_json = ending and "huge" not in ending
    assert len(body["items"]) == 100_000 if is_json else body.endswith("99999}]" + ending)
