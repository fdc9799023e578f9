"""Whether a write reads back. Servers may trim, round, sort and respell what they store, and that is no fault."""

from __future__ import annotations

import html
import unicodedata
from typing import TYPE_CHECKING

from klaus.core.clock import parse_iso_time
from klaus.core.values import MISSING, is_number, to_text
from klaus.openapi.fuzz.faults import LOST_WRITE, Fault
from klaus.openapi.fuzz.parts import part_name
from klaus.openapi.resources.calls import Need, Unique, leaves, part_at
from klaus.openapi.resources.flows import json_path
from klaus.openapi.resources.identifiers import record_trail
from klaus.openapi.resources.inputs import is_credential
from klaus.openapi.resources.names import has_word

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json
    from klaus.openapi.resources.calls import Call, Trail
    from klaus.openapi.resources.map import ResourceMap

_NOTHING: tuple[Json, ...] = (MISSING, None, "", [], {})
_TERMS = ("state", "status", "type", "kind", "role", "permission", "unit", "mode", "style", "scope", "visibility")
_DAY_SECONDS = 86_400
# What text turns into when it is stored or read in the wrong encoding.
_GARBLED = ("\ufffd", "?", "Ã", "ð", "æ")


class ReadBack:
    """`read` came after `write`, and `before` is the answer to the same read before it, if there was one."""

    def __init__(self, resources: ResourceMap, write: Call, read: Call, before: Json = MISSING) -> None:
        self._map = resources
        self._write = write
        self._read = read
        subject = resources.makes.get(write.operation) or resources.subject(write.operation)
        noun = subject.noun if subject else ""
        body = write.inputs.get("body")
        self._sent_at = ("body", *record_trail(body, noun)) if _is_wrapped(body, read.answer) else ("body",)
        inner = part_at(write.inputs, self._sent_at)
        self._read_at = (
            ()
            if type(inner) is dict and type(read.answer) is dict and inner.keys() & read.answer.keys()
            else record_trail(read.answer, noun)
        )
        self._stored = part_at(read.answer, self._read_at)
        self._before = part_at(before, self._read_at)
        self._echo = part_at(write.answer, self._read_at)

    def faults(self, is_ordinary: bool) -> Iterator[Fault]:
        """`is_ordinary` says that the server has no reason to alter the value that was varied."""
        write = self._write
        for trail, value in _fields(part_at(write.inputs, self._sent_at)):
            whole = (*self._sent_at, *trail)
            is_varied = any(whole[: len(each)] == each[: len(whole)] for each in write.varied)
            is_plain = (is_ordinary or not is_varied) and not _is_a_made_up_term(str(trail[-1]), value)
            is_hidden = any(is_credential(str(key)) for key in trail)
            if not is_hidden and self._is_lost(trail, write.concrete(value), is_plain):
                yield self._fault(f"does not keep {part_name(whole)}", trail, {_matcher_for(value): value})
        if write.operation.method == "PATCH" and is_ordinary:
            yield from self._cleared()

    def _is_lost(self, trail: Trail, sent: Json, is_ordinary: bool) -> bool:
        stored, echo = part_at(self._stored, trail), part_at(self._echo, trail)
        if sent is None or (stored is not MISSING and resembles(sent, stored)):
            return False
        if stored is MISSING:
            return is_ordinary and bool(sent) and self._is_promised(trail)
        if echo is not MISSING and resembles(sent, echo):
            return True
        if type(sent) is str and type(stored) is str:
            is_garbled = not sent.isascii() and any(mark in stored and mark not in sent for mark in _GARBLED)
            return is_garbled or (is_ordinary and bool(sent) and "*" not in stored)
        if sent == 0 and type(sent) is not bool:
            # A server may have a floor of its own, but one that ignores a zero has taken it for "not given".
            return stored is None or (stored == part_at(self._before, trail) and stored != 1)
        return is_ordinary and sent not in _NOTHING

    def _is_promised(self, trail: Trail) -> bool:
        """Whether the read is documented to have the field."""
        described = self._map.answer_of(self._read.operation)
        places = described.places if described else []
        for key in map(str, (*self._read_at, *trail)):
            constraints = self._map.answer_sampler.constraints(places)
            places = constraints.property(key) if key in constraints.property_names() else []
        return bool(places) and not any(map(self._map.api.responses.is_hidden, places))

    def _cleared(self) -> Iterator[Fault]:
        """A PATCH must leave alone what it does not mention."""
        body, sent = self._write.operation.body, part_at(self._write.inputs, self._sent_at)
        schema = body.content[body.preferred_type()].schema if body else None
        if not schema or type(sent) is not dict or type(self._before) is not dict:
            return
        if any(has_word(name, "unset", "clear", "remove", "reset", "delete") for name in sent):
            return
        given = {name for record in self._write.records.values() for name in _names(record.call.inputs.get("body"))}
        for name in self._map.sampler.constraints([schema]).property_names():
            if (
                name in given
                and name not in sent
                and self._before.get(name)
                and part_at(self._stored, (name,)) in _NOTHING
            ):
                fault = self._fault(
                    f"clears {name}, which it was not given",
                    (name,),
                    {"exists": True, "not": {"oneOf": list(_NOTHING[1:])}},
                )
                fault.essential = [(*self._sent_at, name)[:2]]
                yield fault.also_caused_by((self._write.operation, "clears"))

    def _fault(self, what: str, trail: Trail, matchers: dict[str, Json]) -> Fault:
        checks = {"status": "2xx", "body": [{"path": json_path((*self._read_at, *trail)), **matchers}]}
        fault = Fault(LOST_WRITE, what, self._read, checks, self._write)
        # A write that is lost as a whole loses each of its fields.
        return fault.also_caused_by((self._write.operation, "all")) if self._is_wholly_lost() else fault

    def _is_wholly_lost(self) -> bool:
        return self._stored == self._before and self._echo is not MISSING and self._echo != self._stored


def _matcher_for(value: Json) -> str:
    if type(value) is not list:
        return "equals"
    return "subset" if any(type(item) is dict for item in value) else "members"


def _is_a_made_up_term(name: str, value: Json) -> bool:
    """A field such as `state` takes only certain words, also where the document does not list them."""
    return has_word(name, *_TERMS) and any(isinstance(leaf, Unique) for _, leaf in leaves(value))


def _is_wrapped(body: Json, answer: Json) -> bool:
    """As in {"user": {...}}, where the answer has the user's fields at its top."""
    return type(body) is dict and len(body) == 1 and type(answer) is dict and not body.keys() & answer.keys()


def _names(body: Json) -> list[str]:
    return list(body) if type(body) is dict else []


def _fields(value: Json, trail: Trail = ()) -> Iterator[tuple[Trail, Json]]:
    """A list counts as one field. One of references is passed over, as servers answer with the records themselves."""
    if type(value) is dict:
        for name, item in value.items():
            yield from _fields(item, (*trail, name))
    elif trail and not any(isinstance(leaf, Need) for _, leaf in leaves(value)):
        yield trail, value


def resembles(sent: Json, stored: Json) -> bool:
    if sent is None or sent == stored or (sent in _NOTHING and stored in _NOTHING):
        return True
    if type(sent) is list:
        wanted = [item for item in sent if item is not None and (type(item) is not str or _letters(item))]
        if type(stored) is not list:
            return stored is not None or not wanted
        return all(any(resembles(item, each) for each in stored) for item in wanted)
    if type(sent) is dict:
        return type(stored) is dict and all(
            resembles(item, stored[name]) for name, item in sent.items() if name in stored
        )
    if type(stored) in (dict, list):
        # The server has made something richer of it, which cannot be compared.
        return bool(stored)
    if stored is None:
        return not to_text(sent).strip()
    if is_number(sent):
        return _is_about(float(sent), stored)
    return _is_same_text(to_text(sent), to_text(stored))


def _is_about(sent: float, stored: Json) -> bool:
    try:
        difference = abs(sent - float(stored))
    except (ValueError, OverflowError):
        return True
    # A large number may have been stored with single precision.
    return difference < 1 or (abs(sent) > 2**24 and difference <= abs(sent) * 1e-6)


def _is_same_text(sent: str, stored: str) -> bool:
    sent_at, stored_at = parse_iso_time(sent), parse_iso_time(stored)
    if sent_at is not None and stored_at is not None:
        # A time may be moved to the start or the end of its day, in any zone.
        return abs(sent_at - stored_at) < 2 * _DAY_SECONDS
    return _letters(sent) in _letters(html.unescape(stored))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", html.unescape(text).casefold())))
