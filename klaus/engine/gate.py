"""The masking gate: the only way from an exchange to a result that listeners may see."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.values import MISSING, encode, is_number, scalars_in, to_json, to_text
from klaus.core.wire import headers_from
from klaus.engine.bulk import MARK
from klaus.engine.description import Description, written_headers
from klaus.lang.selection import LANGUAGES
from klaus.secrets.masking import MASK, SHORTEST_SECRET, without_secret_parts
from klaus.secrets.policy import COOKIE_PREFIX, holds_credential, is_credential_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.outcomes import Outcome, StoredOutcome, Subject
    from klaus.core.results import StepResult
    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.engine.exchange import Exchange
    from klaus.secrets.fragments import Fragments
    from klaus.secrets.masking import Secrets
    from klaus.secrets.readers import Place

# The keys that klaus itself puts in a result. They stay readable even if a secret is spelt like one.
_OWN_KEYS = frozenset(
    (
        *("request", "method", "url", "headers", "body", "bodyFile", "multipart", "events", "event", "data", "error"),
        *("response", "status", "bodyBase64", "text", "savedTo", "size", "redirects", "hints", "timings", "race"),
        *("durationMs", "set", "waitMs"),
    )
)


def add_detail(result: StepResult, exchange: Exchange, hints: Sequence[str], secrets: Secrets) -> None:
    """It leaves the exchange without its large texts, which the result then holds."""
    description = Description(secrets, is_last=True)
    description.add_exchange(exchange, hints, _write_masked)
    bulk = description.bulk
    if bulk:
        bulk.teach(secrets)
    places = secrets.learn(description.text)
    cleared = []
    for outcome in exchange.outcomes:
        cleared.append(outcome.cleared_json or _cleared_json(outcome))
    text = f'{{{description.text}"assertions":[{",".join(cleared)}]}}'
    if bulk or places or "" in cleared or secrets.in_place_only or secrets.occur_in(text):
        text = _mask(description, places, exchange, cleared, secrets)
    if bulk:
        before, _, after = text.partition(MARK)
        result.detail_json, result.detail_pieces = "", (encode(before), bulk.content(), encode(after))
    else:
        result.detail_json = text


def unmasked_detail(exchange: Exchange, hints: Sequence[str], secrets: Secrets) -> str:
    description = Description(secrets)
    description.add_exchange(exchange, hints, lambda headers, _: to_json(headers))
    return description.whole(f'"assertions":{to_json([each.stored() for each in exchange.outcomes])}')


def masked_reason(reason: str, secrets: Secrets) -> str:
    """The detail of a step that was skipped."""
    text = secrets.mask_json(to_json({"error": reason, "assertions": []}), own_keys=(*_OWN_KEYS, "assertions"))
    secrets.in_place_only.clear()
    return text


def _write_masked(headers: dict[str, str], secrets: Secrets) -> str:
    """The search would find a request's credentials too, but they are the commonest case and this is much quicker."""
    text, parts = _without_credentials(*headers, *headers.values())
    secrets.follow_parts(parts)
    return text


@lru_cache(maxsize=256)
def _without_credentials(*names_then_values: str) -> tuple[str, list[tuple[str, str]]]:
    headers = headers_from(names_then_values)
    parts = []
    for name in filter(is_credential_name, headers):
        headers[name], taken_out = without_secret_parts(name, headers[name])
        parts += taken_out
    return written_headers(*headers, *headers.values()), parts


def _mask(
    description: Description, places: list[Place], exchange: Exchange, cleared: list[str], secrets: Secrets
) -> str:
    """For a step that may show a secret. `places` are those in the description's text."""
    text, bulk = secrets.mask_json(description.text, own_keys=_OWN_KEYS, places=places), description.bulk
    if bulk:
        bulk.mask(secrets, _OWN_KEYS)
    fragments = None
    if secrets.in_place_only:
        from klaus.secrets.fragments import Fragments

        fragments = Fragments(secrets.in_place_only, (text, bulk.text if bulk else ""))
    assertions = f"[{','.join(cleared)}]"
    if fragments or "" in cleared or secrets.occur_in(assertions):
        assertions = to_json([_masked_outcome(each, secrets, fragments) for each in exchange.outcomes])
    if fragments:
        turn = exchange.turn
        for value in scalars_in(list(map(turn.scope.captures.get, turn.step.captures))):
            if fragments.masked(value) != value:
                secrets.add(value)
    secrets.in_place_only.clear()
    return f'{{{text}"assertions":{assertions}}}'


def learn_from_hops(response: Response, secrets: Secrets) -> list[str]:
    """Token requests, challenges and redirects hold secrets that the result does not show in their places."""
    texts = []
    for hop in (*response.earlier, response):
        description = Description(secrets)
        description.add_hop(hop)
        texts.append(description.whole())
    for text in texts:
        secrets.learn(text)
    return texts


def mask_hops(texts: Sequence[str], secrets: Secrets) -> list[str]:
    return [secrets.mask_json(text, own_keys=_OWN_KEYS) for text in texts]


def _cleared_json(outcome: Outcome) -> str:
    """Empty if the outcome may show a secret that is not known as one yet.

    A check that passed shows what the exchange holds, and that is searched for credentials anyway. Evidence, such as
    the entry that a count of 0 looked for, need not be in the exchange.
    """
    if outcome.ok and not outcome.evidence_names and not _may_pass_on_a_secret(outcome.kind, outcome.subject):
        outcome.cleared_json = outcome.stored_json()
    return outcome.cleared_json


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
