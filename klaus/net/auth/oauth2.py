"""Fetching an OAuth2 access token with the client credentials or the password grant (RFC 6749)."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.media import FORM
from klaus.core.values import encode, is_number, parse_json
from klaus.core.wire import Request
from klaus.net.auth.basic import basic
from klaus.net.url import form_encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.values import JsonObject
    from klaus.core.wire import Response

# A token is renewed this long before it expires, or a tenth of its lifetime before if that is less.
_MARGIN_SECONDS = 30
_MAX_QUOTED = 300
# The entries of `params` stand among the other fields under this prefix.
_PARAMETER = "params."
# A server that looks for the client in one place only calls the request invalid when it is in the other.
_ABOUT_THE_CLIENT = ("invalid_client", "invalid_request")
# Apigee says BearerToken.
_BEARER_TYPES = ("bearer", "bearertoken")


def fetch_token(
    fields: dict[str, str], timeout_ms: float, send: Callable[[Request], Response], user_agent: str | None = None
) -> tuple[str, float]:
    """The token, and for how many seconds to use it."""
    common = {"Accept": "application/json", "Content-Type": FORM}
    if user_agent:
        common["User-Agent"] = user_agent
    for headers, credentials in _ways_to_identify(fields):
        form = form_encode([*_grant(fields), *credentials]).encode()
        request = Request("POST", fields["tokenUrl"], {**common, **headers}, form, timeout_ms)
        request.is_for_token = True
        response = send(request)
        answer = _answer(response)
        if not _refuses_the_client(response.status, answer.get("error")):
            break
    if problem := _problem(response.status, answer):
        raise StepError(f"OAuth2 token request failed: POST {fields['tokenUrl']}: {problem}")
    lifetime = _lifetime(answer)
    return answer["access_token"], lifetime - min(_MARGIN_SECONDS, lifetime / 10)


def _ways_to_identify(fields: dict[str, str]) -> Iterator[tuple[dict[str, str], list[tuple[str, str]]]]:
    """The headers and form fields that name the client, in the order to try them."""
    client, secret, place = fields["clientId"], fields.get("clientSecret", ""), fields.get("clientAuth")
    if not secret and place != "basic":
        yield {}, [("client_id", client)]
        return
    # Section 2.3.1 has both halves form-encoded before they are joined, but many servers never decode them.
    encoded, plain = form_encode([(client, secret)]).replace("=", ":"), f"{client}:{secret}"
    if place != "body":
        yield {"Authorization": basic(encode(encoded))}, []
    if place != "basic":
        yield {}, [("client_id", client), ("client_secret", secret)]
    if place != "body" and plain != encoded:
        yield {"Authorization": basic(encode(plain))}, []


def _refuses_the_client(status: int, error: object) -> bool:
    """Some servers answer a wrong password with 401 too, and a second try would count towards a lockout."""
    return error in _ABOUT_THE_CLIENT or (status == 401 and error != "invalid_grant")


def _grant(fields: dict[str, str]) -> list[tuple[str, str]]:
    grant = {"grant_type": "client_credentials"}
    if "username" in fields:
        grant.update(grant_type="password", username=fields["username"], password=fields.get("password", ""))
    if fields.get("scope"):
        grant["scope"] = fields["scope"]
    grant.update((name.removeprefix(_PARAMETER), fields[name]) for name in fields if name.startswith(_PARAMETER))
    return list(grant.items())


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
    if str(answer.get("token_type") or "bearer").lower() not in _BEARER_TYPES:
        return 'the "token_type" of the answer is not Bearer'
    return None


def _lifetime(answer: JsonObject) -> float:
    seconds = answer.get("expires_in")
    if is_number(seconds) or (isinstance(seconds, str) and seconds.isdecimal()):
        return max(float(str(seconds)), 0)
    return float("inf")
