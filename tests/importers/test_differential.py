"""The same input through the real tool and through an imported flow, to one server that records what arrives."""

import email
import json
import re
import shutil
import subprocess

import pytest
from support.importing import HTTPYAC, NEWMAN, collection, item, newman_verdicts, rows

FILES = {"a.txt": "one\ntwo\n", "b.json": '{"b": 1}\n', "c d.png": "not really\r\n"}
PROCESS = {"PASS": "pw-12345", "QUOTED": 'x\\"y'}
# Each tool has its own values for these, and none of them changes an answer.
_OF_THE_TOOL = ("host", "connection", "content-length", "transfer-encoding", "expect", "postman-token", "x-amz-date")


def answer(request):
    if moved := re.search(r"/moved(\d+)$", request.path):
        return int(moved[1]), {"Location": "here"}, None
    if request.path.endswith("/digest") and "Authorization" not in request.headers:
        return 401, {"WWW-Authenticate": 'Digest realm="r", nonce="n"'}, None
    return 200, {}, {"token": "t-123456", "escaped": 'a\\"b', "n": 7}


def content_of(request):
    """JSON counts by its keys, their order and the spelling of its numbers, and multipart by its parts."""
    media_type = request.headers.get("Content-Type", "")
    if media_type.startswith("multipart/") and "mixed" not in media_type:
        parts = email.message_from_bytes(f"Content-Type: {media_type}\r\n\r\n".encode() + request.body).get_payload()
        name = {"param": "name", "header": "content-disposition"}
        return [(p.get_param(**name), p.get_filename(), p["content-type"], p.get_payload(decode=True)) for p in parts]
    try:
        if media_type == "application/json":
            return json.loads(request.body, object_pairs_hook=list, parse_float=lambda text: ("number", text))
    except ValueError:
        pass
    return request.body


def headers_of(request):
    headers = {name.lower(): ", ".join(request.headers.get_all(name)) for name in request.headers}
    for name, pattern in {
        "user-agent": r"^(?:curl|klaus|PostmanRuntime|httpyac)\b.*",
        "accept-encoding": r"deflate, gzip.*|gzip, deflate.*",
        "content-type": r"(?<=boundary=).*",
        "authorization": r'SignedHeaders=.*|(?<=^Digest).*(?=response="\w+")|(?<=response=".{32}").*',
    }.items():
        if name in headers:
            headers[name] = re.sub(pattern, "...", headers[name])
    if request.path.endswith("/here"):
        headers.pop("referer", None)
    return {name: value for name, value in headers.items() if name not in _OF_THE_TOOL}


def by_case(server):
    """Each case has a path of its own, which starts with its number."""
    cases = {}
    for request in server.requests:
        seen = (request.method, request.target, headers_of(request), content_of(request))
        cases.setdefault(int(re.match(r"/(\d+)", request.path)[1]), []).append(seen)
    server.requests.clear()
    return cases


@pytest.fixture
def server(klaus, serve):
    for name, content in FILES.items():
        klaus.write(name, content)
        klaus.write(f"api/{name}", content)
    return serve(answer)


def compare(klaus, server, cases, source, *others, credentials):
    """Fails with the cases that differ. The tool has run; returns the reasons of the TODOs but for uploads."""
    theirs = by_case(server)
    report = klaus.run("import", source, *others).json
    files = [re.sub(r"\W", "_", name) + f"_file={name}" for name in FILES]
    uploads = [word for file in files if file.partition("=")[0] in report["variables"] for word in ("--var", file)]
    result = klaus.run("run", report["generated"][-1], *uploads, env={**PROCESS, **credentials})
    assert set(result.statuses) == {"passed"}, (report, result)
    ours = by_case(server)
    assert sorted(theirs) == list(range(len(cases)))
    differing = [number for number in theirs if theirs[number] != ours.get(number)]
    assert not differing, "\n".join(f"{cases[n]}\n  theirs {theirs[n]}\n  ours   {ours.get(n)}" for n in differing)
    return [note["reason"] for note in report["untranslated"] if "it sends the file" not in note["reason"]]


CURL = [
    "URL?z=0&a=%7e,b",
    "-sS -XPUT -d a=1 -d 'b=x y' URL",
    "-d a=1 -d b=2 -d a=3 URL",
    "-d 2=b -d 1=a URL",
    "-d 'a=100%&b&c=%41' URL",
    "-d '' URL",
    "-G -d a=1 --data-urlencode 'q=x&y' URL?z=0",
    "--data-urlencode 'q=é &~*' --data-urlencode '=a=b' --data-urlencode 'c d' URL",
    '--data-urlencode "q=$QUOTED" URL',
    "--url-query 'a=b c' --url-query '+raw=%41' URL",
    """--json '{"a":"{{b}}"}' -H 'X-A: 1' URL""",
    """--json '{"2": 1.0, "1": 10.50, "e": 1e3, "big": 12345678901234567890}' URL""",
    """--json '{"a": 1, "a": 2}' URL""",
    """--json '{"a":' --json '1}' URL""",
    """--json "{\\"a\\": \\"$QUOTED\\"}" URL""",
    """-d '{"a":1}' URL""",
    "-d text -H 'Content-Type: text/plain' -H 'X-A;' URL",
    "-d text -H 'Content-Type:' URL",
    "--data-raw @a.txt URL",
    "--data-binary @a.txt URL",
    "--json @b.json URL",
    "-T a.txt URL",
    "-T 'c d.png' URL/",
    "-T b.json -H 'Content-Type: text/x' -X POST URL",
    "-T a.txt URL/first -T b.json URL/second URL/third",
    "-F a=1 -F a=2 -F 'b= x ' -F 'c=x;y' -F 'd=\"x;y\"' -F e=a=b URL",
    "-F 2=b -F 1=a --form-string 's=@x;y' URL",
    "-F f=@a.txt -F g=@b.json -F 'h=@\"c d.png\"' URL",
    "-F 'f=@a.txt;type=text/csv;filename=x.csv' -F 'g=@b.json;filename=y.txt' URL",
    """-F 'meta={"a":1};type=application/json' -F 't=x;type=text/plain;charset=utf-8' URL""",
    "-F a=1 -H 'Content-Type: multipart/related' URL",
    "-A one -A two -e 'http://r/;auto' URL",
    "-A one -H 'User-Agent: two' -H 'Accept: a/b' URL",
    "-A '' -H 'Accept:' URL",
    "-H 'User-Agent:' --compressed URL",
    "-H 'X-A: 1' -H 'X-A: 2' -H 'Host: api.test' URL",
    "-I -u kim:$PASS -r 0-9 URL",
    '-H "Authorization: Bearer ${PASS}" -X DELETE URL',
    "--oauth2-bearer $PASS URL",
    "--digest -u kim:$PASS URL/digest",
    "--aws-sigv4 aws:amz:eu-west-1:sqs -u $PASS:$PASS URL",
    "-r 5 -H 'Accept-Encoding: gzip;q=0, identity' URL",
    "-G -d '' URL",
    "--keepalive-time 60 URL",
    "--tcp-nodelay URL --expect100-timeout 1",
    "-L -d a=1 URL/moved302",
    "-L -d a=1 URL/moved307",
    "-L -X DELETE URL/moved301",
    "URL/moved302",
]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl(klaus, server):
    quoted = [re.sub(r"URL(\S*)", rf"'{server.url}/{number}\1'", case) for number, case in enumerate(CURL)]
    klaus.write("calls.sh", "".join(f"curl {case}\n" for case in quoted))
    variables = {**PROCESS, "PATH": shutil.which("curl").rpartition("/")[0]}
    subprocess.run(["/bin/sh", "-e", "calls.sh"], cwd=klaus.root, env=variables, check=True, capture_output=True)
    reasons = compare(klaus, server, CURL, "calls.sh", credentials={})
    assert [re.search(r"--[\w-]+", reason)[0] for reason in reasons] == [
        "--keepalive-time",
        "--tcp-nodelay",
        "--expect100-timeout",
        "--request",
    ]


def raw(text, language="json"):
    return {"method": "POST", "body": {"mode": "raw", "raw": text, "options": {"raw": {"language": language}}}}


def fields(mode, *pairs):
    listed = [pair if isinstance(pair, dict) else {"key": pair[0], "value": pair[1]} for pair in pairs]
    return {"method": "POST", "body": {"mode": mode, mode: listed}}


def auth(kind, **values):
    return {"auth": {"type": kind, kind: rows(**values)}}


def with_id(value):
    return {"method": "DELETE", "path": ["users", ":id"], "variable": rows(id=value)}


def header_from(expression):
    return {"before": f"pm.request.headers.add({{key: 'X-A', value: {expression}}})"}


POSTMAN = [
    {"test": "pm.environment.set('escaped', pm.response.json().escaped); pm.globals.set('n', pm.response.json().n)"},
    {"header": rows(Accept="a/b", **{"User-Agent": "mine", "Cache-Control": "max-age=0", "X-Empty": ""})},
    {"behaviour": {"disabledSystemHeaders": {"accept": True, "user-agent": True, "accept-encoding": True}}},
    {"method": "DELETE", "path": ["moved301"]},
    {"method": "DELETE", "path": ["moved307"]},
    {**raw("{}"), "method": "PUT", "path": ["moved302"]},
    {**raw("{}"), "path": ["moved303"]},
    {"method": "HEAD", "path": ["moved302"]},
    with_id("  "),
    with_id("7 "),
    with_id(""),
    with_id("{{blank}}"),
    with_id("a b/é"),
    with_id("a\tb"),
    {"query": rows(a="x\ny", **{"k=y": "v=1"})},
    {**auth("bearer", token="{{empty}}"), "header": rows(Authorization="Token {{password}}")},
    {**fields("urlencoded", ("a", "1")), "header": rows(**{"Content-Type": "application/json"})},
    {**fields("formdata", ("a", "1")), "header": rows(**{"Content-Type": "application/json"})},
    {"body": {"mode": "graphql", "graphql": {"query": "{ a }"}}, "behaviour": {"disableBodyPruning": True}},
    {"method": "DELETE", "path": ["users", "{{padded}}"]},
    {"query": [*rows(q="a b&c+d", e="", u="é", at="{{padded}}"), {"key": "flag"}]},
    {"query": rows(q="{{ampersand}}", h="a#b", r="%41%")},
    auth("bearer", token="{{empty}}"),
    {"header": rows(Authorization="Bearer {{empty}}")},
    auth("bearer", token="{{n}}"),
    auth("basic", username="kim", password="{{password}}"),
    {**auth("digest", username="kim", password="{{password}}"), "path": ["digest"]},
    auth("apikey", key="k", value="{{password}}", **{"in": "query"}),
    {**auth("apikey", key="k", value="{{password}}", **{"in": "query"}), "query": rows(k="old", a="1")},
    raw("Hello {{ n }}", "text"),
    fields("formdata", {"key": "f", "type": "file", "src": "b.json", "fileName": "other.json"}),
    {"method": "POST", "body": {"mode": "graphql", "graphql": {"query": "query A { a }", "operationName": "A"}}},
    auth("oauth2", accessToken="{{password}}", headerPrefix="Token"),
    auth("oauth2", accessToken="{{empty}}"),
    auth("oauth2", accessToken="{{password}}", addTokenTo="queryParams"),
    auth("awsv4", accessKey="{{password}}", secretKey="{{password}}", region="eu-west-1", service="sqs"),
    raw('{"a": "{{newline}}", "b": "{{escaped}}", "password": "pw-12345"}'),
    raw('{"2": 1.0, "1": 10.50, "e": 1e3, "n": {{n}}}'),
    raw('{"2": 1.0, "1": 10.50, "e": 1e3} // why'),
    raw('"text"'),
    raw("<a>{{ampersand}}</a> \n", "xml"),
    raw('{"a": 1}  \n', "text"),
    {**raw("x", "text"), "behaviour": {"disabledSystemHeaders": {"content-type": True}}},
    fields("urlencoded", ("a", "1&2"), ("b", "{{ampersand}}"), ("a", "é")),
    fields("urlencoded", ("{{n}}", "x"), ("c", "")),
    fields("formdata", ("a", "1"), ("a", "{{newline}}"), {"key": "f", "type": "file", "src": "a.txt"}),
    fields("formdata", {"key": "m", "value": "{}", "contentType": "application/json"}),
    {"method": "PUT", "body": {"mode": "file", "file": {"src": "b.json"}}},
    {"method": "POST", "body": {"mode": "graphql", "graphql": {"query": "{ a }", "variables": '{"s": "{{newline}}"}'}}},
    header_from("'Basic ' + btoa('kim:' + pm.variables.get('password'))"),
    header_from("encodeURIComponent(pm.variables.get('ampersand'))"),
    header_from("pm.variables.get('ampersand').split('&')[1].toUpperCase()"),
    header_from("pm.variables.get('password').substring(1, 4) + pm.variables.get('password').slice(5)"),
    header_from("String(parseInt(pm.variables.get('n')) * 60 * 60 - 1)"),
    header_from("new Date(Date.now() + 2 * 24 * 3600 * 1000).toISOString().split('T')[0]"),
    header_from("require('moment').utc().subtract(1, 'weeks').format('ddd, DD MMM YYYY [at] A')"),
]


def postman_item(server, number, case):
    request = dict(case)
    url = {name: request.pop(name, []) for name in ("path", "query", "variable")}
    url.update(host=[server.url], path=[str(number), *url["path"]])
    return item(str(number), url, **request)


@pytest.mark.skipif(not NEWMAN, reason="newman is not installed")
def test_newman(klaus, server):
    variables = rows(empty="", blank="  ", padded="7 ", ampersand="a&b", newline="x\\ny", password="pw-12345")
    items = [postman_item(server, number, case) for number, case in enumerate(POSTMAN)]
    path = klaus.write("suite.json", collection(*items, variable=variables))
    assert all(newman_verdicts(path))
    assert compare(klaus, server, POSTMAN, path, credentials={"PASSWORD": "pw-12345", "CREDENTIALS": "kim:"}) == []


HTTP_FILE = [
    "GET URL?a=b c&d=é",
    "GET URL?page=1 HTTP/1.1",
    "GET URL\n  /items\n  ?page=1",
    "GET URL\nAccept: a/b\nUser-Agent: mine\n# X-Off: 1",
    "GET URL/{{fromEnvironment}}/{{inBoth}}/{{hidden}}",
    "GET URL\nAuthorization: Basic kim pw-12345",
    "GET URL\nAuthorization: Basic kim:pw-12345",
    "GET URL\nAuthorization: basic  kim   pw-12345",
    "GET URL\nAuthorization: Basic cn=kim:pw-12345",
    "GET URL\nAuthorization: Basic a2ltOnB3LTEyMzQ1",
    "GET URL\nAuthorization: Basic {{user}} {{$processEnv PASS}}",
    "GET URL\nAuthorization: Basic {{pair}}",
    "GET URL\nAuthorization: Basic {{spaced}}",
    "GET URL\nAuthorization: {{whole}}",
    "GET URL\nAuthorization: Basic {{environmentPair}}",
    "GET URL/digest\nAuthorization: Digest kim pw-12345",
    "GET URL\nAuthorization: AWS {{$processEnv PASS}} pw-12345 token:pw-12345 region:eu-west-1 service:sqs",
    'POST URL\nContent-Type: application/json\n\n{\n  // why\n  "2": 1.0,\n  # "off": 1,\n  "1": 10.50\n}',
    'POST URL\nContent-Type: application/json\n\n{"a": "{{newline}}"}',
    'POST URL\nContent-Type: application/x-ndjson\n\n{"a":1}\n{"b":2}',
    'POST URL\nContent-Type: application/xml\n\n<a href="x">y</a>',
    "POST URL\nContent-Type: text/plain\n\none\n\n  two",
    "POST URL\nContent-Type: text/plain\n\n< ./a.txt",
    "POST URL\n\n< ./b.json",
    "POST URL\nContent-Type: application/x-www-form-urlencoded\n\na=x y\n&b=é%41%\n&a=3",
    "POST URL\nContent-Type: multipart/form-data; boundary=B\n\n"
    '--B\nContent-Disposition: form-data; name="t"\n\none\ntwo\n'
    '--B\nContent-Disposition: form-data; name="f"; filename="x.txt"\nContent-Type: text/plain\n\n< ./a.txt\n--B--',
    "POST URL\nContent-Type: multipart/form-data; boundary=B\n\n"
    '--B\nContent-Disposition: form-data; name="t"\n\n a\n\n--B--',
    "POST URL\nContent-Type: text/plain\n\n  one\ntwo  ",
    "POST URL\nContent-Type: text/plain\n\n\\{\\{user\\}\\} {{ user }}",
    'POST URL\nContent-Type: application/json\n\n{\n/*\n"b": 2,\n*/\n"a": 1}',
    "POST URL\nContent-Type: application/json\n\nquery A { a }",
    "GET URL/a\nDELETE URL/b",
    'POST URL/a\nContent-Type: application/json\n\n{"a": 1}\n\nDELETE URL/b',
    "GET URL\n\n/*\nDELETE URL/off\n*/",
    "@host = URL\nGET /a",
    "GET URL/moved302",
    "DELETE URL/moved303",
    "# @no-redirect\nGET URL/moved302",
    "GET URL/{{$datetime 'YYYY-MM-DD' -2 d}}",
]
HTTP_VARIABLES = """@user = kim
@pair = kim:pw-12345
@spaced = {{user}} pw-12345
@whole = Basic {{pair}}
@newline = x\\ny
@inBoth = file
"""


@pytest.mark.skipif(not HTTPYAC, reason="httpyac is not installed")
def test_httpyac(klaus, server):
    cases = [case.replace("URL", f"{server.url}/{number}") for number, case in enumerate(HTTP_FILE)]
    klaus.write("calls.http", "\n\n###\n".join([HTTP_VARIABLES, *cases]) + "\n")
    public = {"fromEnvironment": "e", "inBoth": "environment", "hidden": "public"}
    klaus.write("http-client.env.json", json.dumps({"dev": public}))
    klaus.write("http-client.private.env.json", json.dumps({"dev": {"hidden": "p-1", "environmentPair": "bo:pw-2"}}))
    command = [shutil.which("node"), HTTPYAC, "send", "calls.http", "--all", "--env", "dev", "--output", "none"]
    done = subprocess.run(command, cwd=klaus.root, env=PROCESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    credentials = {"PASSWORD": "pw-12345", "HIDDEN": "p-1", "ENVIRONMENT_PAIR": "bo:pw-2"}
    assert compare(klaus, server, HTTP_FILE, "calls.http", credentials=credentials) == []
    assert not re.search("pw-|p-1", klaus.read("api/calls.yaml") + klaus.read("environments/dev.yaml"))
