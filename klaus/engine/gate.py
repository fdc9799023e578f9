"""The masking gate: the only way from an exchange to a result that listeners may see."""

from __future__ import annotations

from klaus.core.results import StepResult
from klaus.core.values import MISSING, is_number, parse_json, to_json, to_text
from klaus.engine.description import describe_hop
from klaus.secrets.credentials import is_credential_name
from klaus.secrets.masking import without_secret_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.outcomes import Outcome
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.secrets.masking import Secrets

# The words that klaus itself puts in a result. They stay readable even if a secret is spelt like one.
_OWN_KEYS = (
    "request response method url headers body bodyBase64 bodyFile multipart status savedTo size redirects events event "
    "id data assertions ok kind expected actual message location differences path error hints timings"
)
_OWN_WORDS = frozenset([*_OWN_KEYS.split(), "subject", "brief", "item"])


def masked_result(
    name: str,
    status: str,
    started_at: str,
    duration_ms: float,
    detail: JsonObject,
    outcomes: Sequence[Outcome],
    secrets: Secrets,
    keep_unmasked: bool,
) -> StepResult:
    stored = [each.stored() for each in outcomes]
    unmasked = to_json({**detail, "assertions": stored}) if keep_unmasked else None
    if "request" in detail:
        # The search below would find these too, but they are the commonest case and this is much the quicker way.
        detail["request"]["headers"] = secrets.mask_credential_headers(detail["request"]["headers"])
    exchange = secrets.mask_json(to_json(detail), own_words=_OWN_WORDS)
    assertions = to_json(stored)
    # Where a field holds a secret, the message is written again from the masked fields.
    if secrets.mask_json(assertions) != assertions or any(map(_is_about_a_credential, outcomes)):
        own_words = _OWN_WORDS.union(word for each in outcomes for word in (each.kind, each.place) if word)
        masked = [_without_secrets(each, secrets).stored() for each in outcomes]
        assertions = secrets.mask_json(to_json(masked), own_words=own_words)
    result = StepResult(
        name, status, started_at, duration_ms, f'{exchange[:-1]}{"," if detail else ""}"assertions":{assertions}}}'
    )
    result.unmasked = unmasked
    return result


def learn_from_hops(response: Response, secrets: Secrets) -> list[str]:
    """Token requests, challenges and redirects hold secrets that the result does not show in their places."""
    texts = [to_json(describe_hop(each, secrets)) for each in (*response.earlier, response)]
    for text in texts:
        secrets.learn(text)
    return texts


def mask_hops(texts: list[str], secrets: Secrets) -> list[str]:
    return [secrets.mask_json(text, own_words=_OWN_WORDS) for text in texts]


def _is_about_a_credential(outcome: Outcome) -> bool:
    return any(map(is_credential_name, outcome.names))


def _without_secrets(outcome: Outcome, secrets: Secrets) -> Outcome:
    def mask(value: Json, names: Sequence[str]) -> Json:
        if value is MISSING:
            return value
        value = parse_json(secrets.mask_json(to_json(value)), trusted=True)
        name = next(filter(is_credential_name, names), None)
        return _starred(value, name) if name else value

    return outcome.masked(mask)


def _starred(value: Json, name: str) -> Json:
    """A short secret is masked in its place only, and an outcome on that place repeats it elsewhere."""
    if isinstance(value, dict):
        return {key: item if key in ("path", "xpath", "via") else _starred(item, name) for key, item in value.items()}
    if isinstance(value, list):
        return [_starred(item, name) for item in value]
    if (isinstance(value, str) and value) or is_number(value):
        return without_secret_parts(name, to_text(value))[0]
    return value
