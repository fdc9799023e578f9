import base64
import calendar
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support.exchanges import failure, request
from support.oauth_server import CLIENT, USER, OAuthServer
from support.raw_server import answer

from klaus.core.upload import Upload
from klaus.net.auth.digest import answer_challenge
from klaus.net.auth.sigv4 import signed
from klaus.net.client import Client, TokenCache
from klaus.net.cookies.jar import CookieJar

KIM = {"username": "kim", "password": "pw"}


def test_basic_and_bearer(client, serve):
    server = serve(answer())
    client.send(request(server.url, auth=("basic", {"username": "kim", "password": "é:"})), None)
    client.send(request(server.url, headers={"authorization": "old"}, auth=("bearer", {"token": "t"})), None)
    assert [call.lines[3:] for call in server.calls] == [
        ["Authorization: Basic a2ltOsOpOg=="],
        ["Authorization: Bearer t"],
    ]


def test_userinfo_becomes_basic_unless_there_are_other_credentials(client, serve):
    server = serve(answer())
    url = server.url.replace("//", "//kim:%C3%A9:@") + "/a@b"
    assert client.send(request(url), None).url == f"{server.url}/a@b"
    client.send(request(url, headers={"Authorization": "mine"}), None)
    assert [call.headers["authorization"] for call in server.calls] == ["Basic a2ltOsOpOg==", "mine"]


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256", "SHA-512"])
@pytest.mark.parametrize("qop", ["auth", "auth-int"])
def test_digest_at_httpbin(client, httpbin, qop, algorithm):
    url = f"{httpbin}/digest-auth/{qop}/kim/pw/{algorithm}"
    response = client.send(request(url, auth=("digest", KIM)), CookieJar())
    assert [each.status for each in (*response.earlier, response)] == [401, 200]


def test_a_wrong_digest_password_is_tried_once(client, httpbin):
    response = client.send(request(f"{httpbin}/digest-auth/auth/kim/other", auth=("digest", KIM)), None)
    assert [each.status for each in (*response.earlier, response)] == [401, 401]


def test_digest_finds_the_challenge_that_it_can_meet_among_others():
    wanted = r'Digest realm="a \"b\", c", nonce=n1, opaque="o", algorithm=MD5-sess'
    header = f'Basic realm="Digest x", Digest algorithm=ROT13, nonce="n0", {wanted}, Bearer realm="z"'
    answers = [answer_challenge(each, request("http://h/p?q"), KIM, "c") for each in (header, wanted)]
    assert answers[0] == answers[1]
    assert r'realm="a \"b\", c", uri="/p?q", nonce="n1", opaque="o"' in answers[0]


def test_digest_never_falls_back_to_sending_the_password(client, serve):
    server = serve(answer(401, b"", "WWW-Authenticate: Basic realm=x"))
    assert client.send(request(server.url, auth=("digest", KIM)), None).status == 401
    assert len(server.calls) == 1
    assert "SHA-256" in failure(answer_challenge, "Digest nonce=1, algorithm=ROT13", request("http://h"), KIM)


def guarded(server, **fields):
    return request(f"{server.url}/api", auth=("oauth2", {"tokenUrl": f"{server.url}/token", **CLIENT, **fields}))


def test_a_token_is_fetched_once_per_run_however_many_jobs_need_it(live, serve):
    authority, tokens = OAuthServer(), TokenCache()
    server = serve(authority)
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda _: Client(live, tokens).send(guarded(server), None), range(16)))
    assert {response.status for response in responses} == {200}
    assert [token["grant"] for token in authority.issued] == ["client_credentials"]
    assert [each.url for response in responses for each in response.earlier] == [f"{server.url}/token"]


def test_each_user_and_scope_has_its_own_token(client, serve):
    authority = OAuthServer()
    server = serve(authority)
    assert [client.send(guarded(server, **more), None).status for more in (USER, {"scope": "read write"})] == [200, 200]
    assert [(token["grant"], token["scope"]) for token in authority.issued] == [
        ("password", "read"),
        ("client_credentials", "read write"),
    ]


def test_an_expired_token_is_renewed(client, serve):
    authority = OAuthServer(expires_in=0)
    server = serve(authority)
    assert [client.send(guarded(server), None).status for _ in range(2)] == [200, 200]
    assert len(authority.issued) == 2


def test_a_server_may_insist_on_credentials_in_the_form(client, serve):
    assert client.send(guarded(serve(OAuthServer(takes_basic=False))), None).status == 200


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"clientSecret": "hunter2"}, "status 401: invalid_client"),
        ({**USER, "password": "hunter2"}, "status 400: invalid_grant"),
    ],
)
def test_a_refused_token_request_shows_the_servers_reason(client, serve, fields, reason):
    server = serve(OAuthServer())
    message = failure(client.send, guarded(server, **fields), None)
    assert message.startswith(f"OAuth2 token request failed: POST {server.url}/token: {reason}")
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("<html>", "access_token"),
        ({"access_token": 5}, "access_token"),
        ({"access_token": "a", "token_type": "mac"}, "not Bearer"),
    ],
)
def test_an_unusable_token_answer(client, serve, body, reason):
    assert reason in failure(client.send, guarded(serve(answer(200, json.dumps(body).encode()))), None)


def test_a_token_request_cannot_leave_the_allowed_hosts(connect, serve):
    server = serve(OAuthServer())
    client = Client(connect(allow_hosts=["127.0.0.1"]), TokenCache())
    assert "not allowed" in failure(
        client.send, guarded(server, tokenUrl=f"http://localhost:{server.port}/token"), None
    )


def test_waiting_for_another_jobs_token_has_its_own_deadline(live, client, serve):
    asked = threading.Event()
    server = serve(lambda call: asked.set())
    hasty = guarded(server)
    hasty.timeout_ms = 60
    with ThreadPoolExecutor(1) as pool:
        patient = pool.submit(failure, client.send, guarded(server), None)
        asked.wait()
        assert "timed out after 60ms" in failure(client.send, hasty, None)
        live.abort()
    assert (patient.result().endswith("interrupted"), len(server.calls)) == (True, 1)


@pytest.mark.parametrize("service", ["execute-api", "s3"])
@pytest.mark.parametrize("session_token", [None, "session/token="])
@pytest.mark.parametrize("target", ["", "/a b//é/x:y+z/", "/p?b=2&a=é+1&a=%2B&a-b=~*&flag"])
def test_sigv4_agrees_with_botocore(tmp_path, service, session_token, target):
    (tmp_path / "body").write_bytes(b'{"a":1}')
    headers = {"Content-Type": "application/json", "X-Amz-Meta-Note": " two  words ", "User-Agent": "x"}
    fields = {"accessKey": "key", "secretKey": "se/cret", "region": "eu-west-1", "service": service}
    fields |= {"sessionToken": session_token} if session_token else {}
    unsigned = request(f"https://api.test:8443{target}", "PUT", headers, Upload([str(tmp_path / "body")]))
    theirs = AWSRequest("PUT", signed(unsigned, fields).url, headers, b'{"a":1}')
    signer = S3SigV4Auth if service == "s3" else SigV4Auth
    signer(Credentials("key", "se/cret", session_token), service, "eu-west-1").add_auth(theirs)
    now = calendar.timegm(time.strptime(theirs.headers["X-Amz-Date"], "%Y%m%dT%H%M%SZ"))
    assert signed(unsigned, fields, now).headers == dict(theirs.headers)


def test_sigv4_sends_the_query_as_it_was_signed(client, serve):
    server = serve(answer())
    fields = {"accessKey": "key", "secretKey": "secret", "region": "r", "service": "sqs"}
    client.send(request(f"{server.url}/?b=x+y&a=*", auth=("awsSigV4", fields)), None)
    assert server.calls[0].target == "/?b=x%20y&a=%2A"
    assert server.calls[0].headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=key/")


def test_a_wrong_password_is_not_tried_twice_when_it_gets_a_401(client, serve):
    server = serve(answer(401, b'{"error": "invalid_grant"}'))
    fields = {"tokenUrl": server.url, "clientId": "ci", "clientSecret": "s", "username": "kim", "password": "wrong"}
    assert "invalid_grant" in failure(client.send, request(server.url, auth=("oauth2", fields)), None)
    assert len(server.calls) == 1


def token_endpoint(serve, accepts):
    """Hands out a token, of the type that Apigee names, when `accepts(basic credentials, form)`."""

    def handle(call):
        if call.target == "/api":
            return answer()
        credentials = base64.b64decode(call.headers.get("authorization", "").removeprefix("Basic ")).decode()
        if accepts(credentials, dict(parse_qsl(call.body.decode()))):
            return answer(200, b'{"access_token": "t", "token_type": "BearerToken", "expires_in": "1799"}')
        return answer(400, b'{"error": "invalid_client"}' if credentials else b'{"error": "invalid_request"}')

    return serve(handle)


@pytest.mark.parametrize(
    ("accepts", "client_auth", "tries"),
    [
        (lambda basic, form: basic == "ci:a%2Bb", {}, 1),
        (lambda basic, form: form.get("client_secret") == "a+b", {}, 2),
        (lambda basic, form: basic == "ci:a+b", {}, 3),
        (lambda basic, form: basic == "ci:a+b", {"clientAuth": "basic"}, 2),
        (lambda basic, form: form.get("client_secret") == "a+b", {"clientAuth": "body"}, 1),
    ],
)
def test_the_client_identifies_itself_in_the_way_that_the_server_takes(client, serve, accepts, client_auth, tries):
    server = token_endpoint(serve, accepts)
    response = client.send(guarded(server, clientId="ci", clientSecret="a+b", **client_auth), None)
    assert (response.status, len(response.earlier), server.calls[-1].headers["authorization"]) == (
        200,
        tries,
        "Bearer t",
    )


def test_each_audience_has_its_own_token(client, serve):
    server = token_endpoint(serve, lambda basic, form: True)
    for audience in ("a", "b", "a"):
        client.send(guarded(server, **{"params.audience": audience}), None)
    forms = [call.body for call in server.calls if call.target == "/token"]
    assert forms == [b"grant_type=client_credentials&audience=a", b"grant_type=client_credentials&audience=b"]
