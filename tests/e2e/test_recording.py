"""Recording, and recording again, loses nothing."""

import itertools
import json
import shutil
import threading
from pathlib import Path

import pytest
from support.flows import always, echo, write_flow


def paths_in(klaus):
    return [json.loads(line)["url"].split("/", 3)[3] for line in klaus.read("tape/cassette.jsonl").splitlines()]


def steps(*paths):
    return "".join(f"- {{name: {path}, request: {{method: GET, url: $URL/{path}}}}}\n" for path in paths)


def test_steps_that_were_not_reached_keep_their_lines(klaus, serve):
    broken = set()
    url = serve(lambda request: (500 if request.path in broken else 200, {}, {})).url
    each = '- {name: each, forEach: {in: [1, 2, 3]}, request: {method: GET, url: "$URL/{{item}}"}}\n'
    last = '- {name: last, request: {method: GET, url: "$URL/z?{{newUuid}}"}}'
    write_flow(klaus, url, steps("a") + each + last)
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    whole = paths_in(klaus)
    assert klaus.run("run", "flow.yaml", "--record", "tape", "--until", "a").code == 0
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 0
    broken.add("/2")
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 4
    assert paths_in(klaus) == whole
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 4
    write_flow(klaus, url, steps("a"))
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    assert paths_in(klaus) == ["a"]


def test_steps_that_were_not_reached_replay_although_the_ids_have_changed(klaus, serve):
    ids = itertools.count(1)
    url = serve(lambda request: (200, {}, {"id": next(ids)}) if request.path == "/new" else echo(request)).url
    flow = """
        - {name: new, request: {method: POST, url: $URL/new, body: {tag: "{{tag}}"}}, capture: {id: $.id}}
        - {name: link, set: {link: "/items/{{id}}"}}
        - name: read
          if: vars.all == y
          request: {method: GET, url: "$URL{{link}}/{{tag}}"}
          assert: {bodyText: {contains: "/items/{{id}}/{{tag}}"}}
        - {name: first only, if: captures.id == 1, request: {method: GET, url: "$URL/first/{{id}}"}}
    """
    write_flow(klaus, url, flow, head='vars: {tag: "t-{{newUuid}}", all: y}')
    record, replay = (["run", "flow.yaml", "--text", mode, "tape"] for mode in ("--record", "--replay"))
    for partly in ([], ["--until", "new"], ["--until", "link"], ["--var", "all=n"]):
        assert klaus.run(*record, *partly).code == 0
        result = klaus.run(*replay)
        assert (result.code, "condition not met" in result.stdout) == (0, bool(partly))
    # An earlier recording must not cover up a capture that is now wrong.
    write_flow(klaus, url, flow.replace("$.id", "$"), head='vars: {tag: "t-{{newUuid}}", all: y}')
    assert klaus.run(*replay).code == 3


@pytest.mark.parametrize(("option", "first", "second"), [("--env", "eu", "us"), ("--data", "x.csv", "y.csv")])
def test_each_environment_and_data_file_has_its_own_recording(klaus, serve, option, first, second):
    check = '{body: [{path: $.headers.x-p, equals: "{{p}}"}]}'
    step = f'- {{name: s, request: {{method: GET, url: $URL/same, headers: {{X-P: "{{{{p}}}}"}}}}, assert: {check}}}'
    write_flow(klaus, serve(echo).url, step)
    files = {"environments/eu.yaml": "p: eu", "environments/us.yaml": "p: us", "x.csv": "p\n1\n2\n", "y.csv": "p\n9\n"}
    for name, text in files.items():
        klaus.write(name, text)
    for mode, value in itertools.product(("--record", "--replay"), (first, second)):
        assert klaus.run("run", "flow.yaml", option, value, mode, "tape").code == 0


def test_only_rows_that_are_gone_lose_their_lines(klaus, serve):
    write_flow(klaus, serve(echo).url, '- {name: s, request: {method: GET, url: "$URL/{{p}}"}}')
    klaus.write("rows.csv", "p\n1\n2\n3\n")
    run = ["run", "flow.yaml", "--data", "rows.csv", "--record", "tape"]
    assert [klaus.run(*run).code, klaus.run(*run, "--shard", "1/3").code] == [0, 0]
    assert paths_in(klaus) == ["1", "2", "3"]
    klaus.write("rows.csv", "p\n7\n8\n")
    assert klaus.run(*run).code == 0
    assert paths_in(klaus) == ["7", "8"]


def test_shards_record_into_one_folder_at_once(klaus, serve):
    together = threading.Barrier(4)
    url = serve(lambda request: (200, {}, {"n": together.wait(60)})).url
    for name in "abcd":
        write_flow(klaus, url, steps(name), f"{name}.yaml")
    line = {"v": 1, "method": "GET", "url": "http://h/old", "status": 200, "headers": {}, "bodyText": "x" * 500}
    klaus.write("tape/cassette.jsonl", (json.dumps(line) + "\n") * 2000)
    shards = [klaus.start("run", ".", "--shard", f"{number}/4", "--record", "tape") for number in (1, 2, 3, 4)]
    assert [shard.wait(60) for shard in shards] == [0] * 4
    assert set(paths_in(klaus)) == {*"abcd", "old"}
    assert [path.name for path in (klaus.root / "tape").iterdir()] == ["cassette.jsonl"]


def test_a_flow_still_replays_after_its_login_was_recorded_for_another(klaus, serve):
    logins = itertools.count(1)

    def answer(request):
        if request.path == "/login":
            number = next(logins)
            return 200, {}, {"token": "t" * 8 + "9" * number, "user": number, "team": 77}
        return echo(request)

    url = serve(answer).url
    login = "- {name: in, request: {method: POST, url: $URL/login}, capture: {token: $.token, user: $.user}}"
    write_flow(klaus, url, login, "login.yaml")
    step = """
        - name: s
          request: {method: GET, url: "$URL/users/{{user}}", auth: {bearer: "{{token}}"}}
          assert: {body: [{path: $.headers.authorization, equals: "Bearer {{token}}"}]}
    """
    for name in "ab":
        write_flow(klaus, url, step, f"{name}.yaml", "needs: [login.yaml]")
    assert klaus.run("run", "a.yaml", "b.yaml", "--record", "tape").code == 0
    write_flow(klaus, url, login.replace("name: in", "name: renamed"), "login.yaml")
    assert klaus.run("run", "a.yaml", "--record", "tape").code == 0
    assert paths_in(klaus) == ["login", "users/2", "users/1"]
    assert klaus.run("run", "a.yaml", "b.yaml", "--replay", "tape").code == 0
    # What the flow inherited must not cover up a capture that is now wrong.
    write_flow(klaus, url, login.replace("$.user", "$.team"), "login.yaml")
    assert klaus.run("run", "b.yaml", "--replay", "tape").code == 3


@pytest.mark.parametrize(("body", "is_kept"), [({"api_key": "real-key-1234"}, True), ({"n": 1}, False)])
def test_a_replay_never_replaces_a_download_with_stand_ins(klaus, serve, body, is_kept):
    write_flow(klaus, serve(always(body)).url, "- {name: s, request: {method: GET, url: $URL, saveTo: key.json}}")
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    klaus.write("key.json", "the user's file")
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 0
    assert (klaus.read("key.json") == "the user's file") == is_kept
    (klaus.root / "key.json").unlink()
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 0
    assert json.loads(klaus.read("key.json")).keys() == body.keys()


def test_flows_of_release_1_0_are_named_when_their_login_is_recorded_again(klaus, serve):
    shutil.copytree(Path(__file__).with_name("release-1.0"), klaus.root, dirs_exist_ok=True)
    url = serve(always({"token": "tk_1", "refresh": "eyJ", "plan": "another"})).url
    result = klaus.run("run", "login.yaml", "--var", f"base={url}", "--record", "tape", env={"PW": "dummy"})
    assert (result.code, "stale" in result.stderr, "shop.yaml" in result.stderr) == (0, True, True)


def test_a_stand_in_leaves_xml_well_formed(klaus, serve):
    url = serve(
        always("<u><name>kim</name><password>a&amp;b&#38;c</password></u>", 200, {"Content-Type": "text/xml"})
    ).url
    write_flow(klaus, url, "- {name: s, request: {method: GET, url: $URL}, capture: {who: {xpath: //name}}}")
    assert [klaus.run("run", "flow.yaml", mode, "tape").code for mode in ("--record", "--replay")] == [0, 0]


def test_only_a_body_without_secrets_has_a_digest_of_its_own_bytes(klaus, serve):
    bodies = ["{n: 1}", "{password: pw}", "{note: '{{env.NOTE}}'}"]
    steps = [f"- {{name: s{n}, request: {{method: POST, url: $URL, body: {body}}}}}" for n, body in enumerate(bodies)]
    write_flow(klaus, serve(lambda request: (200, {}, {})).url, "\n".join(steps))
    assert klaus.run("run", "flow.yaml", "--record", "tape", env={"NOTE": "plum-tree-42"}).code == 0
    assert ["sentHash" in line for line in klaus.read("tape/cassette.jsonl").splitlines()] == [True, False, False]
    assert klaus.run("run", "flow.yaml", "--replay", "tape", env={"NOTE": "another-value"}).code == 0
    klaus.write("flow.yaml", klaus.read("flow.yaml").replace("n: 1", "n: 2"))
    assert klaus.run("run", "flow.yaml", "--replay", "tape", env={"NOTE": "plum-tree-42"}).code == 3
