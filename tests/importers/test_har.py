import base64
import gzip
import json

import pytest
from support.importing import Imported


def pairs(headers):
    return [{"name": name, "value": value} for name, value in (headers or {}).items()]


def entry(url, status=200, headers=None, answer=None, body=None, media_type="application/json", **request):
    content = {"mimeType": media_type, "text": json.dumps(body)}
    return {
        "request": {"method": "GET", "url": url, "headers": pairs(headers), **request},
        "response": {"status": status, "headers": pairs(answer), "content": content},
    }


def archive(*entries):
    return json.dumps({"log": {"entries": entries}})


def test_a_session_uses_the_cookies_and_tokens_of_the_new_run(klaus, serve):
    server = serve(lambda request: (200, {"Set-Cookie": "sid=new-cookie"}, {"data": {"accessToken": "new-token"}}))
    form = {"mimeType": "application/x-www-form-urlencoded", "params": pairs({"user": "a%40b"})}
    recorded = {"answer": {"set-cookie": "sid=old-cookie; Path=/"}, "body": {"data": {"accessToken": "old-token"}}}
    headers = {":authority": "h", "cookie": "sid=old-cookie", "authorization": "Bearer old-token"}
    text = archive(
        entry(f"{server.url}/login", method="POST", postData=form, **recorded),
        entry(f"{server.url}/logo.png", media_type="image/png"),
        entry(f"{server.url}/me", 201, headers),
    )
    report = klaus.run("import", klaus.write("session.har", text)).json
    assert (report["secrets"], [note["source"][:7] for note in report["untranslated"]]) == ([], ["entry 2"])
    assert klaus.run("run", "api").statuses == ["passed", "failed"]
    login, me = server.requests
    assert login.body == b"user=a%40b"
    assert (me.headers["Cookie"], me.headers["Authorization"]) == ("sid=new-cookie", "Bearer new-token")


def test_entries_that_cannot_be_replayed_are_noted():
    lost_body = entry("http://a/", headers={"Content-Length": "9"}, method="POST")
    result = Imported(archive(entry("wss://a/", 101), entry("http://b/{{x}}", 0), lost_body, None))
    assert [note.place for note in result.notes] == ["entry 1", "entry 2", "entry 3", "entry 4"]
    assert result.steps[0]["request"]["url"] == "{{baseUrl}}/{{ '{{' }}x}}"
    assert "assert" not in result.steps[0]


def test_entries_are_sent_in_the_order_in_which_they_started():
    times = {"b": "2026-01-01T10:00:00.5Z", "c": "2026-01-01T09:00:01-01:00", "a": "2026-01-01T10:00:00Z"}
    entries = [{**entry(f"http://h/{name}"), "startedDateTime": time} for name, time in times.items()]
    assert [step["name"] for step in Imported(archive(*entries)).steps] == ["GET /a", "GET /b", "GET /c"]


def posted(content, headers=None):
    data = {"mimeType": "application/json", "encoding": "base64", "text": base64.b64encode(content).decode()}
    return Imported(archive(entry("http://h/", headers=headers, method="POST", postData=data)))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"url": "http://h/a/../b"}, "another path"),
        ({"method": "patch"}, "in capitals"),
        ({"postData": {"mimeType": "image/png", "text": "\ufffdPNG"}}, "as UTF-8"),
        ({"postData": {"mimeType": "text/plain; charset=iso-8859-1", "text": "é"}}, "as UTF-8"),
    ],
)
def test_what_would_be_sent_differently_is_noted(fields, reason):
    result = Imported(archive(entry(**{"url": "http://h/", "method": "POST", **fields})))
    assert [reason in note.reason for note in result.notes] == [True]


def test_an_encoded_body_is_decoded_or_noted():
    assert (posted(b'{"a":1}').request["body"], posted(b'{"a":1}').notes) == ({"a": 1}, [])
    packed, unpacked = (posted(body, {"Content-Encoding": "gzip"}) for body in (gzip.compress(b"{}"), b"{}"))
    assert (packed.request["bodyFile"], "not text" in packed.notes[1].reason) == ("{{recorded_body_file}}", True)
    assert ("Content-Encoding" in unpacked.request.get("headers", {}), len(unpacked.notes)) == (False, 1)
