"""The masking gate: the only way from an exchange to a result that listeners may see."""

from __future__ import annotations

import re

from klaus.core.results import PASSED, StepResult
from klaus.core.values import is_number, to_json, to_text
from klaus.engine.description import describe_hop
from klaus.lang.matchers import MATCHERS
from klaus.secrets.credentials import is_credential_name
from klaus.secrets.masking import without_secret_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.engine.checks.assertions import Assertion
    from klaus.secrets.masking import Secrets

# The words that klaus itself puts in a result. They stay readable even if a secret is spelt like one.
_OWN_KEYS = (
    "request response method url headers body bodyBase64 bodyFile multipart status savedTo size redirects events event "
    "id data assertions ok kind expected actual message location differences path error hints timings"
)
_PLAIN_KINDS = "bodySchema duration graphqlErrors contract until expect failIf loop"
_PREFIXES = "url header cookie body bodyText bodyBytes event message eventCount messageCount close duration"
_SUFFIXES = " ".join(MATCHERS) + " min max code reason size sha256 equalsFile httpOnly secure sameSite"
_OWN_WORDS = frozenset(
    [
        *_OWN_KEYS.split(),
        *_PLAIN_KINDS.split(),
        *(f"{prefix}.{end}" for prefix in _PREFIXES.split() for end in _SUFFIXES.split()),
    ]
)
_SHOW_THE_VALUE = set(MATCHERS) - {"exists", "type", "length"}
# How a message names what was checked: a cookie, or else a header or the last name in a path.
_SUBJECT = r'(cookie) "|(?:header|[^:]*? path) "(?:[^:]*?[.\'"\[])??([\w-]+)[\'"\]]*"[: ]'


def masked_result(
    name: str,
    status: str,
    started_at: str,
    duration_ms: float,
    detail: JsonObject,
    secrets: Secrets,
    keep_unmasked: bool,
) -> StepResult:
    unmasked = to_json(detail) if keep_unmasked else None
    own_words = _OWN_WORDS
    if status != PASSED:
        own_words |= {each["location"] for each in detail["assertions"] if "location" in each}
    if "request" in detail:
        # The search below would find these too, but they are the commonest case and this is much the quicker way.
        detail["request"]["headers"] = secrets.mask_credential_headers(detail["request"]["headers"])
    result = StepResult(name, status, started_at, duration_ms, secrets.mask_json(to_json(detail), own_words=own_words))
    result.unmasked = unmasked
    # A short secret is only masked in its place, and an assertion on that place repeats it elsewhere.
    if secrets.saw_short_credential or status != PASSED:
        assertions = [_without_credential(each) for each in detail["assertions"]]
        if assertions != detail["assertions"]:
            result.detail_json = secrets.mask_json(to_json({**detail, "assertions": assertions}), own_words=own_words)
    return result


def learn_from_hops(response: Response, secrets: Secrets) -> list[str]:
    """Token requests, challenges and redirects hold secrets that the result does not show in their places."""
    texts = [to_json(describe_hop(each, secrets)) for each in (*response.earlier, response)]
    for text in texts:
        secrets.learn(text)
    return texts


def mask_hops(texts: list[str], secrets: Secrets) -> list[str]:
    return [secrets.mask_json(text, own_words=_OWN_WORDS) for text in texts]


def _without_credential(assertion: Assertion) -> Assertion:
    cleaned = dict(assertion)
    subject = re.match(_SUBJECT, assertion["message"])
    if subject and assertion["kind"].rpartition(".")[2] in _SHOW_THE_VALUE:
        _hide_values(cleaned, cleaned, "password" if subject[1] else subject[2])
    if "differences" in assertion:
        cleaned["differences"] = [dict(each) for each in assertion["differences"]]
        for difference in cleaned["differences"]:
            _hide_values(difference, None, re.findall(r"[\w-]*", difference["path"].rstrip('"]'))[-2])
    return cleaned


def _hide_values(values: JsonObject, assertion: Assertion | None, name: str) -> None:
    if not is_credential_name(name):
        return
    is_whole = assertion is None or assertion["kind"].endswith(".equals")
    for key in ("expected", "actual") if is_whole else ("actual",):
        value: Json = values.get(key)
        if (isinstance(value, str) and value) or is_number(value):
            text = values[key] = without_secret_parts(name, to_text(value))[0]
            if assertion:
                for spelling in (to_json(value), f'"{value}"'):
                    assertion["message"] = assertion["message"].replace(f" {spelling}", f" {to_json(text)}")
