"""needs, include, use, finally, loops and the flags that choose what runs."""

import itertools

import pytest
from support.flows import always, echo, named_statuses, steps_of, write_flow


def targets(server):
    return [request.target for request in server.requests]


def test_a_needed_flow_runs_once_first_and_cleans_up_last(klaus, serve):
    server = serve(lambda request: (200, {"Set-Cookie": "sid=s1"}, {"id": 7}))
    login = "- {name: in, request: {method: POST, url: $URL/in}, capture: {id: $.id}}"
    head = "cookies: true\nfinally: [{name: out, request: {method: POST, url: $URL/out}}]"
    write_flow(klaus, server.url, login, "suite/z-login.yaml", head)
    use = '- {name: s, request: {method: GET, url: "$URL/{{id}}/{{n}}"}}'
    write_flow(klaus, server.url, use, "suite/a.yaml", "needs: [z-login.yaml]")
    klaus.write("rows.csv", "n\n1\n2\n3\n")
    result = klaus.run("run", "suite/a.yaml", "--data", "rows.csv", "--jobs", 4)
    assert [flow["name"] for flow in result.json["flows"]] == ["z-login", "a", "a", "a"]
    first, *between, last = server.requests
    assert (first.target, last.target) == ("/in", "/out")
    assert sorted((each.target, each.headers["Cookie"]) for each in between) == [(f"/7/{n}", "sid=s1") for n in "123"]
    listed_too = klaus.run("run", "suite", "--var", "n=0")
    assert [flow["name"] for flow in listed_too.json["flows"]] == ["z-login", "a"]
    with_rows = klaus.run("run", "suite", "--data", "rows.csv").json["flows"]
    assert [flow.get("iteration") for flow in with_rows if flow["name"] == "z-login"] == [None, 1, 2, 3]


def test_dependants_of_a_failed_flow_are_skipped_with_their_cleanup(klaus, serve):
    server = serve(echo)
    write_flow(
        klaus, server.url, "- {name: s, request: {method: GET, url: $URL/status/500}, assert: {status: 200}}", "b.yaml"
    )
    head = "needs: [b.yaml]\nfinally: [{name: f, request: {method: DELETE, url: $URL}}]"
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL}}", head=head)
    result = klaus.run("run", "flow.yaml")
    assert (result.code, result.statuses) == (4, ["failed", "skipped", "skipped"])
    assert 'needed flow "b" failed' in steps_of(result)[1]["error"]
    assert len(server.requests) == 1


def test_a_needed_flow_runs_once_in_each_environment(klaus, serve):
    server = serve(echo)
    write_flow(klaus, server.url, '- {name: s, request: {method: GET, url: "$URL/{{who}}"}}', "lib.yaml")
    for name, env in (("a", "one"), ("b", "two"), ("c", "one")):
        klaus.write(f"environments/{env}.yaml", f"who: {env}")
        write_flow(
            klaus,
            server.url,
            "- {name: s, request: {method: GET, url: $URL/}}",
            f"{name}.yaml",
            f"env: {env}\nneeds: [lib.yaml]",
        )
    assert klaus.run("run", "a.yaml", "b.yaml", "c.yaml").code == 0
    assert targets(server) == ["/one", "/", "/two", "/", "/"]


def test_an_included_flow_has_parameters_defaults_and_late_cleanup(klaus, serve):
    server = serve(echo)
    inner = '- {name: make, request: {method: PUT, url: "$URL/{{kind}}/{{n}}"}, capture: {made: $.target}}'
    head = 'vars: {kind: plain}\nfinally: [{name: drop, request: {method: DELETE, url: "$URL/{{kind}}/{{n}}"}}]'
    write_flow(klaus, server.url, inner, "lib/make.yaml", head)
    steps = """
        - {name: one, include: lib/make.yaml, with: {n: 0}}
        - {name: more, include: lib/make.yaml, with: {kind: fancy}, forEach: {in: [1, 2], as: n}}
        - {name: last, request: {method: GET, url: "$URL{{made}}"}, if: steps.more.status == passed}
    """
    write_flow(klaus, server.url, steps, head="defaults: {headers: {X-From: outer}}")
    result = klaus.run("run", "flow.yaml")
    names = ["one/make", "more[1]/make", "more[2]/make", "last", "more[2]/drop", "more[1]/drop", "one/drop"]
    assert named_statuses(result) == [f"{name} passed" for name in names]
    assert targets(server) == ["/plain/0", "/fancy/1", "/fancy/2", "/fancy/2", "/fancy/2", "/fancy/1", "/plain/0"]
    assert {request.headers["X-From"] for request in server.requests} == {"outer"}


def test_use_takes_the_callers_variables_over_the_borrowed_files(klaus, serve):
    server = serve(echo)
    write_flow(
        klaus,
        server.url,
        '- {name: s, request: {method: GET, url: "$URL/{{a}}/{{b}}/{{c}}"}}',
        "get.yaml",
        "vars: {a: 1, b: 1, c: 1}",
    )
    write_flow(klaus, server.url, "- {name: s, use: get.yaml, with: {c: 3}}", head="vars: {b: 2}")
    assert klaus.run("run", "flow.yaml").code == 0
    assert targets(server) == ["/1/2/3"]


def test_a_misspelt_name_in_finally_is_an_error_and_not_a_skip(klaus, serve):
    head = 'finally: [{name: f, request: {method: DELETE, url: "$URL/{{idd}}"}}]'
    write_flow(
        klaus, serve(echo).url, "- {name: s, request: {method: GET, url: $URL}, capture: {id: $.method}}", head=head
    )
    result = klaus.run("run", "flow.yaml")
    assert result.statuses == ["passed", "error"]
    assert 'did you mean "id"' in steps_of(result)[1]["error"]


@pytest.mark.parametrize(("most", "code", "turns"), [(5, 0, 3), (2, 4, 2)])
def test_a_loop_ends_on_a_page_without_a_cursor_or_fails_at_max(klaus, serve, most, code, turns):
    def pages(request):
        page = int(request.query.get("after") or 0)
        return 200, {}, {"items": [page], **({"next": page + 1} if page < 2 else {})}

    server = serve(pages)
    steps = f"""
        - name: page
          request: {{method: GET, url: "$URL/?after={{{{next | default('')}}}}"}}
          capture: {{next: $.next}}
          loop: {{until: {{body: [{{path: $.next, exists: false}}]}}, max: {most}, collect: {{all: $.items}}}}
        - {{name: after, request: {{method: POST, url: $URL/done, body: "{{{{all}}}}"}}}}
    """
    write_flow(klaus, server.url, steps)
    result = klaus.run("run", "flow.yaml")
    assert (result.code, [step["name"] for step in steps_of(result)][-2]) == (code, f"page[{turns}]")
    assert [request.body for request in server.requests if request.method == "POST"] == ([] if code else [b"[0,1,2]"])


def test_for_each_stops_at_a_failure_and_says_when_it_has_nothing(klaus, serve):
    steps = """
        - {name: none, forEach: {in: []}, request: {method: GET, url: $URL}}
        - name: s
          forEach: {in: [200, 500, 200]}
          request: {method: GET, url: "$URL/status/{{item}}"}
          assert: {status: 200}
    """
    write_flow(klaus, serve(echo).url, steps)
    assert named_statuses(klaus.run("run", "flow.yaml")) == [
        "none skipped",
        "s[1] passed",
        "s[2] failed",
        "s[3] skipped",
    ]


def test_a_retry_sends_the_same_request_although_it_captures(klaus, serve):
    count = itertools.count(1)
    server = serve(lambda request: (200, {}, {"n": next(count)}))
    steps = """
        - {name: a, request: {method: GET, url: $URL/}, capture: {n: $.n}}
        - name: b
          request: {method: GET, url: "$URL/{{n}}"}
          capture: {n: $.n}
          assert: {body: [{path: $.n, equals: 4}]}
          retry: {count: 5, intervalMs: 1, backoff: 2}
    """
    write_flow(klaus, server.url, steps)
    assert klaus.run("run", "flow.yaml").code == 0
    assert targets(server) == ["/", "/1", "/1", "/1"]


def test_shards_are_even_disjoint_and_complete(klaus, serve):
    server = serve(always({}))
    for name in "ab":
        write_flow(
            klaus, server.url, f'- {{name: s, request: {{method: GET, url: "$URL/{name}{{{{n}}}}"}}}}', f"{name}.yaml"
        )
    klaus.write("rows.csv", "n\n1\n2\n3\n4\n")
    sizes = [klaus.run("run", ".", "--data", "rows.csv", "--shard", f"{i}/3").json["summary"]["flows"] for i in "123"]
    assert sizes == [3, 3, 2]
    assert sorted(targets(server)) == [f"/{name}{n}" for name in "ab" for n in "1234"]


def test_bail_says_how_many_flows_did_not_run(klaus, serve):
    write_flow(klaus, serve(echo).url, "- {name: s, request: {method: GET, url: $URL}, assert: {status: 201}}")
    result = klaus.run("run", "flow.yaml", "flow.yaml", "flow.yaml", "--bail")
    assert (result.code, result.statuses, result.json["flowsNotRun"]) == (4, ["failed"], 2)


def test_wait_for_holds_the_run_back_or_fails_it(klaus, serve):
    count = itertools.count()
    server = serve(lambda request: (503 if request.path == "/down" or next(count) < 2 else 404, {}, None))
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL/work}}")
    assert klaus.run("run", "flow.yaml", "--var", f"base={server.url}", "--wait-for", "{{base}}/up").code == 0
    assert targets(server) == ["/up", "/up", "/up", "/work"]
    result = klaus.run("run", "flow.yaml", "--wait-for", f"{server.url}/down", "--wait-timeout", 200)
    assert (result.code, named_statuses(result)) == (3, ["wait-for error"])
    assert targets(server).count("/work") == 1


@pytest.mark.parametrize(
    ("head", "step", "cause"),
    [
        ("needs: [flow.yaml]", "request: {method: GET, url: $URL}", "circular reference: flow.yaml -> flow.yaml"),
        ("", "include: gone.yaml", "file not found: gone.yaml"),
        ("", "request: {method: PUT, url: $URL, bodyFile: gone.bin}", "file not found: gone.bin"),
        ("", "request: {method: PUT, url: $URL, multipart: {f: {file: ../x}}}", "outside the project"),
        ("", "request: {method: GET, url: $URL, saveTo: .git/hooks/pre-commit}", "belongs to git"),
        ("", "request: {method: GET, url: $URL}, loop: {until: {}}", "at least one assertion"),
        ("", "request: {method: GET, url: $URL}, if: 'captures.a == b && captures.c == d'", "`and` or `or`"),
        ("", 'use: "\\ud800"', "no file name may have"),
        ("env: tls", "request: {method: GET, url: $URL}", "file not found: environments/gone.pem"),
    ],
)
def test_bad_references_exit_2_before_any_request(klaus, serve, head, step, cause):
    server = serve(echo)
    klaus.write("environments/tls.yaml", "$tls: {ca: gone.pem}")
    write_flow(
        klaus, server.url, f"- {{name: a, request: {{method: GET, url: $URL}}}}\n- {{name: b, {step}}}", head=head
    )
    result = klaus.run("run", "flow.yaml")
    assert (result.code, server.requests) == (2, [])
    assert cause in result.stderr.replace("\\", "/")


def test_a_download_can_be_uploaded_again_but_never_replaces_an_input(klaus, serve):
    server = serve(always(b"\x00\xff\x89"))
    steps = """
        - {name: get, request: {method: GET, url: $URL, saveTo: out/a.bin}}
        - {name: put, request: {method: PUT, url: $URL, bodyFile: out/a.bin}}
        - {name: bad, request: {method: GET, url: $URL, saveTo: flow.yaml}}
    """
    write_flow(klaus, server.url, steps)
    assert [klaus.run("run", "flow.yaml").statuses for _ in range(2)] == [["passed", "passed", "error"]] * 2
    assert server.requests[1].body == b"\x00\xff\x89"
    assert "steps:" in klaus.read("flow.yaml")


def test_a_multipart_type_always_carries_this_bodys_boundary(klaus, serve):
    server = serve(echo)
    types = ["multipart/form-data", "multipart/form-data; boundary=stale"]
    steps = [
        f"- {{name: s{n}, request: {{method: POST, url: $URL, multipart: {{a: b}}, headers: {{content-type: {t}}}}}}}\n"
        for n, t in enumerate(types)
    ]
    write_flow(klaus, server.url, "".join(steps))
    assert klaus.run("run", "flow.yaml").code == 0
    for request in server.requests:
        _, boundary = request.headers["Content-Type"].split("; boundary=")
        assert request.body.startswith(f"--{boundary}\r\n".encode())


def test_a_steps_own_authorization_beats_default_auth(klaus, serve):
    server = serve(echo)
    steps = """
        - {name: a, request: {method: GET, url: $URL}}
        - {name: b, request: {method: GET, url: $URL, headers: {authorization: Mine}}}
        - {name: c, request: {method: GET, url: $URL, auth: null}}
    """
    write_flow(klaus, server.url, steps, head="defaults: {auth: {bearer: t}}")
    assert klaus.run("run", "flow.yaml").code == 0
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer t", "Mine", None]


def test_a_contract_passes_over_other_hosts_and_too_little_coverage_fails_the_run(klaus, serve):
    api, other = serve(always({})), serve(always({}))
    paths = "{/a: {get: {responses: {200: {description: ok}}}}, /b: {get: {responses: {200: {description: ok}}}}}"
    klaus.write("api.yaml", f"{{openapi: 3.0.0, info: {{title: t, version: '1'}}, paths: {paths}}}")
    steps = """
        - {name: own, request: {method: GET, url: "{{baseUrl}}/a"}}
        - {name: other, request: {method: GET, url: $URL/elsewhere}}
    """
    write_flow(klaus, other.url, steps)
    klaus.write("klaus.config.yaml", "run: {openapi: api.yaml}")
    run = ["run", "flow.yaml", "--var", f"baseUrl={api.url}", "--report", "tap", "--min-coverage"]
    assert klaus.run(*run, 50).code == 0
    result = klaus.run(*run, 51)
    assert (result.code, result.json["coverage"]["percent"]) == (4, 50)
    assert "not ok 3 - (run) > coverage" in klaus.read("klaus-report.tap")


def test_for_each_collects_what_it_created_for_the_cleanup(klaus, serve):
    server = serve(lambda request: (422, {}, "no") if request.path == "/bad" else (201, {}, {"id": request.path[1:]}))
    steps = """
        - name: make
          forEach: {in: [a, b, bad, c], collect: {ids: $.id}}
          request: {method: POST, url: "$URL/{{item}}"}
          assert: {status: 201}
    """
    head = 'finally: [{name: drop, forEach: {in: "{{ids}}"}, request: {method: DELETE, url: "$URL/{{item}}"}}]'
    write_flow(klaus, server.url, steps, head=head)
    assert klaus.run("run", "flow.yaml").code == 4
    assert [request.path for request in server.requests if request.method == "DELETE"] == ["/a", "/b"]
    assert [line["step"] for line in klaus.run("history", "show", "last", "--step", "drop").json] == [
        "drop[1]",
        "drop[2]",
    ]


def test_an_optional_capture_may_miss_and_a_needed_one_leads_with_the_status(klaus, serve):
    steps = """
        - {name: a, request: &refused {method: GET, url: $URL/status/401}, capture: {t: {path: $.t, optional: true}}}
        - {name: b, request: *refused, capture: {t: $.t}, assert: {status: 200}}
    """
    write_flow(klaus, serve(echo).url, steps)
    text = klaus.run("run", "flow.yaml", "--text").stdout
    assert "PASS a" in text
    assert 'ERROR b: expected status 200 but got 401; capture "t"' in text


def test_a_retry_does_not_use_what_its_failed_attempt_captured(klaus, serve):
    server = serve(lambda request: (200 if len(server.requests) > 1 else 503, {}, {"next": "p2"}))
    steps = """
        - name: page
          request: {method: GET, url: "$URL/{{cursor | default('p1')}}"}
          capture: {cursor: $.next}
          assert: {status: 200}
          retry: {count: 1, intervalMs: 0}
    """
    write_flow(klaus, server.url, steps)
    assert klaus.run("run", "flow.yaml").code == 0
    assert targets(server) == ["/p1", "/p1"]


def test_vars_are_evaluated_once_even_when_they_wait_for_a_capture(klaus, serve):
    server = serve(echo)
    steps = """
        - {name: a, request: {method: GET, url: $URL/}, capture: {m: $.method}}
        - {name: b, forEach: {in: [1, 2]}, request: {method: GET, url: "$URL/{{v}}"}}
        - {name: c, with: {x: 1}, request: {method: GET, url: "$URL/{{v}}"}}
    """
    write_flow(klaus, server.url, steps, head='vars: {v: "{{m}}-{{newUuid}}"}')
    assert klaus.run("run", "flow.yaml").code == 0
    assert len(set(targets(server)[1:])) == 1


@pytest.mark.parametrize(("path", "code"), [("$.items[*].id", 0), ("$.itemz[*].id", 3)])
def test_collecting_nothing_is_fine_unless_the_path_is_wrong(klaus, serve, path, code):
    loop = f"{{until: {{status: 200}}, collect: {{ids: '{path}'}}}}"
    write_flow(
        klaus, serve(always({"items": []})).url, f"- {{name: s, request: {{method: GET, url: $URL}}, loop: {loop}}}"
    )
    assert klaus.run("run", "flow.yaml").code == code


def test_a_retry_stays_with_its_own_item(klaus, serve):
    server = serve(lambda request: (200 if request.path == "/good" else 500, {}, {"id": request.path[1:]}))
    steps = """
        - name: job
          forEach: {in: [good, bad], as: id}
          request: {method: GET, url: "$URL/{{id}}"}
          capture: {id: $.id}
          assert: {status: 200}
          retry: {count: 1, intervalMs: 0}
    """
    write_flow(klaus, server.url, steps)
    assert (klaus.run("run", "flow.yaml").code, targets(server)) == (4, ["/good", "/bad", "/bad"])


def test_foreign_braces_in_an_environment_only_trouble_a_flow_that_uses_them(klaus, serve):
    klaus.write("environments/e.yaml", "mail: 'Hi {{name | upper}}'")
    steps = '- {name: a, request: {method: GET, url: $URL}}\n- {name: b, request: {method: GET, url: "$URL/{{mail}}"}}'
    write_flow(klaus, serve(echo).url, steps, head="env: e")
    assert klaus.run("run", "flow.yaml").statuses == ["passed", "error"]


@pytest.mark.parametrize("line", [" steps:", "steps", "step:", "Steps:"])
def test_a_flow_with_a_mistyped_steps_line_is_not_left_out_of_a_folder(klaus, serve, line):
    write_flow(klaus, serve(echo).url, "- {name: s, request: {method: GET, url: $URL}}", "d/good.yaml")
    klaus.write("d/bad.YAML", klaus.read("d/good.yaml").replace("steps:", line))
    klaus.write("d/collection.yaml", "item: [{name: a, request: {}}]")
    result = klaus.run("run", "d")
    assert (result.code, "bad.YAML" in result.stderr, "collection" in result.stderr) == (2, True, False)


UNTIL = """
    - {name: a, request: {method: GET, url: $URL/a}}
    - {name: in, include: inner.yaml}
    - {name: z, request: {method: GET, url: $URL/z}}
"""


@pytest.mark.parametrize(("step", "sent"), [("a", "a"), ("in/b", "a b"), ("in", "a b c"), ("z", "a b c z")])
def test_until_stops_after_a_step_and_still_cleans_up(klaus, serve, step, sent):
    server = serve(echo)
    inner = "- {name: b, request: {method: GET, url: $URL/b}}\n- {name: c, request: {method: GET, url: $URL/c}}"
    write_flow(klaus, server.url, inner, "inner.yaml")
    write_flow(klaus, server.url, UNTIL, head="finally: [{name: end, request: {method: GET, url: $URL/end}}]")
    assert klaus.run("run", "flow.yaml", "--until", step).code == 0
    assert targets(server) == [f"/{name}" for name in [*sent.split(), "end"]]


@pytest.mark.parametrize(
    ("head", "step"),
    [
        ("", "include: inner.yaml"),
        ("", "use: inner.yaml"),
        ("needs: [inner.yaml]", "request: {method: GET, url: $URL}"),
    ],
)
def test_a_protected_environment_holds_however_its_flow_is_reached(klaus, serve, head, step):
    server = serve(echo)
    klaus.write("environments/prod.yaml", "$protected: true")
    write_flow(klaus, server.url, "- {name: a, request: {method: DELETE, url: $URL}}", "inner.yaml", "env: prod")
    write_flow(klaus, server.url, f"- {{name: b, {step}}}", head=head)
    result = klaus.run("run", "flow.yaml")
    assert (result.code != 0, server.requests) == (True, [])
    assert "protected" in result.stdout + result.stderr
    assert klaus.run("run", "flow.yaml", "--allow-protected").code == 0


def test_a_breach_of_the_contract_fails_only_its_own_step(klaus, serve):
    server = serve(always({"id": "seven"}))
    answer = "{description: ok, content: {application/json: {schema: {properties: {id: {type: integer}}}}}}"
    operation = f"{{get: {{responses: {{'200': {answer}}}}}}}"
    klaus.write("api.yaml", f"openapi: 3.0.3\ninfo: {{title: t, version: '1'}}\npaths: {{/a: {operation}}}")
    get = "request: {method: GET, url: $URL/a}"
    write_flow(klaus, server.url, f"- {{name: a, {get}, capture: {{id: $.id}}, retry: {{count: 2}}}}", "login.yaml")
    steps = f"""
        - {{name: b, {get}}}
        - {{name: c, {get}, contract: false, assert: {{body: [{{path: $.id, equals: "{{{{id}}}}"}}]}}}}
    """
    write_flow(klaus, server.url, steps, head="needs: [login.yaml]")
    result = klaus.run("run", "flow.yaml", "--openapi", "api.yaml")
    assert (result.code, named_statuses(result)) == (4, ["a failed", "b failed", "c passed"])
    assert len(server.requests) == 3
