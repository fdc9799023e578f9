"""Fetching an OAuth2 access token with the client credentials or the password grant (RFC 6749)."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.values import is_number, parse_json
from klaus.core.wire import FORM, Request
from klaus.net.auth.basic import basic
from klaus.net.url import form_encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import JsonObject
    from klaus.core.wire import Response

# A token is renewed this long before it expires, or a tenth of its lifetime before if that is less.
_MARGIN_SECONDS = 30
_MAX_QUOTED = 300


def fetch_token(fields: dict[str, str], timeout_ms: float, send: Callable[[Request], Response]) -> tuple[str, float]:
    """The token, and for how many seconds to use it."""
    for request in _token_requests(fields, timeout_ms):
        request.is_for_token = True
        response = send(request)
        answer = _answer(response)
        if not _refuses_the_client(response.status, answer.get("error")):
            break
    if problem := _problem(response.status, answer):
        raise StepError(f"OAuth2 token request failed: POST {fields['tokenUrl']}: {problem}")
    lifetime = _lifetime(answer)
    return answer["access_token"], lifetime - min(_MARGIN_SECONDS, lifetime / 10)


def _token_requests(fields: dict[str, str], timeout_ms: float) -> list[Request]:
    """First with Basic authentication, which every server must take; then in the form, as some insist."""

    def token_request(form: list[tuple[str, str]], **headers: str) -> Request:
        headers = {"Accept": "application/json", "Content-Type": FORM, **headers}
        return Request("POST", fields["tokenUrl"], headers, form_encode(form).encode(), timeout_ms)

    grant = _grant(fields)
    client_id, secret = ("client_id", fields["clientId"]), ("client_secret", fields.get("clientSecret", ""))
    if not secret[1]:
        return [token_request([*grant, client_id])]
    # Section 2.3.1: both halves are form-encoded before they are joined.
    credentials = form_encode([(client_id[1], secret[1])]).replace("=", ":").encode()
    return [token_request(grant, Authorization=basic(credentials)), token_request([*grant, client_id, secret])]


def _refuses_the_client(status: int, error: object) -> bool:
    """Some servers answer a wrong password with 401 too, and a second try would count towards a lockout."""
    return error == "invalid_client" or (status == 401 and error != "invalid_grant")


def _grant(fields: dict[str, str]) -> list[tuple[str, str]]:
    grant = [("grant_type", "client_credentials")]
    if "username" in fields:
        grant = [("grant_type", "password"), ("username", fields["username"]), ("password", fields.get("password", ""))]
    return [*grant, ("scope", fields["scope"])] if fields.get("scope") else grant


def _answer(response: Response) -> JsonObject:
    try:
        answer = parse_json(response.text)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _problem(status: int, answer: JsonObject) -> str | None:
    token = answer.get("access_token")
    if not 200 <= status < 300 or (answer.get("error") and not token):
        # Long text is left out and not cut, as half a secret could no longer be masked.
        said = [answer.get("error"), answer.get("error_description")]
        quotable = [text for text in said if type(text) is str and len(text) < _MAX_QUOTED]
        return ": ".join([f"status {status}", *quotable])
    if not token or not isinstance(token, str):
        return 'the answer is not JSON with an "access_token"'
    if str(answer.get("token_type") or "bearer").lower() != "bearer":
        return 'the "token_type" of the answer is not Bearer'
    return None


def _lifetime(answer: JsonObject) -> float:
    seconds = answer.get("expires_in")
    if is_number(seconds) or (isinstance(seconds, str) and seconds.isdecimal()):
        return max(float(str(seconds)), 0)
    return float("inf")
