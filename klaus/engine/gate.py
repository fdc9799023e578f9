"""The masking gate: the only way from an exchange to a result that listeners may see."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.results import StepResult
from klaus.core.values import MISSING, Verbatim, encode, is_number, scalars_in, to_json, to_text
from klaus.engine.description import LargeBody, describe_hop, written
from klaus.lang.selection import LANGUAGES
from klaus.secrets.masking import MASK, SHORTEST_SECRET, without_secret_parts
from klaus.secrets.policy import COOKIE_PREFIX, holds_credential, is_credential_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from klaus.core.outcomes import Outcome, StoredOutcome, Subject
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.secrets.fragments import Fragments
    from klaus.secrets.masking import Secrets

# The keys that klaus itself puts in a result. They stay readable even if a secret is spelt like one.
_OWN_KEYS = frozenset(
    (
        *("request", "method", "url", "headers", "body", "bodyFile", "multipart", "events", "event", "data", "error"),
        *("response", "status", "bodyBase64", "text", "savedTo", "size", "redirects", "hints", "timings", "race"),
        *("durationMs", "set", "waitMs"),
    )
)
# JSON text holds no raw NUL, so one can mark where a large body belongs.
_BODY_MARK = "\0"


def masked_result(
    name: str,
    status: str,
    started_at: str,
    duration_ms: float,
    detail: JsonObject,
    outcomes: Sequence[Outcome],
    secrets: Secrets,
    keep_unmasked: bool,
    captured: Iterable[Json],
) -> StepResult:
    """`captured` has the values that the step took from the exchange."""
    assertions = f"[{','.join([each.stored_json() for each in outcomes])}]"
    unmasked = to_json({**detail, "assertions": Verbatim(assertions)}) if keep_unmasked else None
    if "request" in detail:
        # The search would find these too, but they are the commonest case and this is much the quicker way.
        detail["request"]["headers"] = secrets.mask_credential_headers(detail["request"]["headers"])
    body = detail["response"].get("body") if "response" in detail else None
    if type(body) is LargeBody:
        places = secrets.learn(body.text)
        detail["response"]["body"] = Verbatim(_BODY_MARK)
    exchange = secrets.mask_json(written(detail), own_keys=_OWN_KEYS)
    large = secrets.mask_json(body.text, places=places) if type(body) is LargeBody else ""
    fragments = None
    if secrets.in_place_only:
        from klaus.secrets.fragments import Fragments

        fragments = Fragments(secrets.in_place_only, (exchange, large))
    if outcomes and _may_show_a_secret(outcomes, assertions, secrets):
        assertions = to_json([_masked_outcome(each, secrets, fragments) for each in outcomes])
    if fragments:
        for value in scalars_in(list(captured)):
            if fragments.masked(value) != value:
                secrets.add(value)
    secrets.in_place_only.clear()
    text = f'{exchange[:-1]}{"," if detail else ""}"assertions":{assertions}}}'
    result = StepResult(name, status, started_at, duration_ms, text)
    if type(body) is LargeBody:
        _put_body_in(result, body, large)
    result.unmasked = unmasked
    return result


def _put_body_in(result: StepResult, body: LargeBody, masked: str) -> None:
    """A large body is searched where it lies, and stays a piece of its own."""
    before, _, after = result.detail_json.partition(_BODY_MARK)
    result.detail_json = ""
    content = body.content if body.content and masked is body.text else encode(masked)
    # A result is one line. `replace` copies nothing where there is nothing to replace.
    result.detail_pieces = (encode(before), content.replace(b"\n", b" ").replace(b"\r", b" "), encode(after))


def learn_from_hops(response: Response, secrets: Secrets) -> list[str]:
    """Token requests, challenges and redirects hold secrets that the result does not show in their places."""
    texts = [to_json(describe_hop(each, secrets)) for each in (*response.earlier, response)]
    for text in texts:
        secrets.learn(text)
    return texts


def mask_hops(texts: list[str], secrets: Secrets) -> list[str]:
    return [secrets.mask_json(text, own_keys=_OWN_KEYS) for text in texts]


def _may_show_a_secret(outcomes: Sequence[Outcome], text: str, secrets: Secrets) -> bool:
    """A check that passed shows what the exchange holds, and that has been searched for credentials already."""
    if secrets.in_place_only or (secrets.names and secrets.occur_in(text)):
        return True
    for outcome in outcomes:
        # Evidence, such as the entry that a count of 0 looked for, need not be in the exchange.
        if not outcome.ok or outcome.evidence_names or _may_pass_on_a_secret(outcome.kind, outcome.subject):
            return True
    return False


@lru_cache(maxsize=1024)
def _may_pass_on_a_secret(kind: str, subject: Subject) -> bool:
    # A check on `values` shows what no exchange holds.
    return kind.startswith("value.") or any(map(is_credential_name, subject.names))


def _masked_outcome(outcome: Outcome, secrets: Secrets, fragments: Fragments | None) -> StoredOutcome:
    """The fields are masked first, and the message is written from them. Kind and place are klaus's own words."""

    def mask(value: Json, names: Sequence[str]) -> Json:
        if value is MISSING:
            return value
        # What the flow expects is its author's text, which a very short secret would be part of by chance.
        shortest = SHORTEST_SECRET if value is outcome.expected else 1
        masked = secrets.mask_value(_starred(value, names, secrets))
        return fragments.masked(masked, shortest) if fragments else masked

    stored = outcome.masked(mask).stored()
    # A path, or the sentence of a check that has no fields, can hold a secret too.
    stored["message"] = secrets.mask(stored["message"])
    if "brief" in stored:
        stored["brief"] = secrets.mask(stored["brief"])
    if "subject" in stored:
        stored["subject"] = secrets.mask(stored["subject"])
    for difference in stored.get("differences", ()):
        difference["path"] = secrets.mask(difference["path"])
    return stored


def _starred(value: Json, names: Sequence[str], secrets: Secrets) -> Json:
    """An outcome takes a value out of its place, and a short secret is known by nothing else."""
    if isinstance(value, list):
        return [_starred(item, names, secrets) for item in value]
    if isinstance(value, dict):
        if not any(map(is_credential_name, names)):
            return value
        kept = (*LANGUAGES, "via")
        return {key: item if key in kept else _starred(item, names, secrets) for key, item in value.items()}
    if not ((isinstance(value, str) and value) or is_number(value)):
        return value
    text = to_text(value)
    for name in names:
        if holds_credential(name, text):
            return without_secret_parts(name, text)[0]
    # A wildcard gives values without their names. A cookie's value, such as "dark", is also ordinary data.
    if isinstance(value, str) and text in secrets.in_place_only:
        return value if secrets.in_place_only[text].startswith(COOKIE_PREFIX) else MASK
    return value
