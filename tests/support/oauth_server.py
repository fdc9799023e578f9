"""An OAuth2 token endpoint and a resource that it guards, both decided by oauthlib. It is a handler for RawServer."""

import base64
from types import SimpleNamespace
from urllib.parse import unquote_plus

from oauthlib.oauth2 import RequestValidator, Server
from support.raw_server import answer

CLIENT = {"clientId": "my app", "clientSecret": "s3:cr+et=é"}
USER = {"username": "kim", "password": "p&ss word"}


class OAuthServer(RequestValidator):
    """POST /token issues tokens; any other path wants one."""

    def __init__(self, expires_in=3600, takes_basic=True):
        self.issued = []
        self._takes_basic = takes_basic
        self._server = Server(self, token_expires_in=lambda request: expires_in)

    def __call__(self, call):
        request = (f"http://localhost{call.target}", call.method, call.body.decode(), call.headers)
        if call.target != "/token":
            return answer(200 if self._server.verify_request(*request)[0] else 401)
        headers, body, status = self._server.create_token_response(*request)
        return answer(status, body.encode(), *map(": ".join, headers.items()))

    def authenticate_client(self, request):
        given = [request.client_id, request.client_secret]
        if self._takes_basic:
            pair = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
            given = list(map(unquote_plus, pair.split(":")))
        request.client = SimpleNamespace(client_id=given[0])
        request.client_id = given[0]
        return given == list(CLIENT.values())

    def validate_user(self, username, password, client, request):
        return [username, password] == list(USER.values())

    def validate_grant_type(self, client_id, grant_type, client, request):
        return True

    def get_default_scopes(self, client_id, request):
        return ["read"]

    def validate_scopes(self, client_id, scopes, client, request):
        return set(scopes) <= {"read", "write"}

    def save_bearer_token(self, token, request):
        self.issued.append({**token, "grant": request.grant_type})

    def validate_bearer_token(self, token, scopes, request):
        return bool(self.issued) and token == self.issued[-1]["access_token"]
