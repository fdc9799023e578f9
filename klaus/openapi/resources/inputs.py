"""Inputs that a server is likely to accept: realistic, unique where that matters, and naming records that exist."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.media import FORM, MULTIPART, is_json_type
from klaus.core.values import MISSING, parse_number, scalars_in
from klaus.openapi.generate import own_parameters
from klaus.openapi.resources.calls import Named, Need, Unique, with_leaves
from klaus.openapi.resources.hosts import harmless
from klaus.openapi.resources.names import KEY_WORDS, has_word, is_id, plain, words
from klaus.openapi.resources.texts import names_a_host, texts_for
from klaus.openapi.samples.constraints import Constraints
from klaus.openapi.wire_forms import concrete_type

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Operation, Parameter
    from klaus.openapi.resources.map import ResourceMap
    from klaus.openapi.resources.resource import Slot

_MAX_DEPTH = 4
_TRIAL_DIGITS = ("102030405", "987654321", "555555555")
_UNUSED_NUMBER = Unique("", is_number=True)
_IDENTIFYING = (*KEY_WORDS, "title", "login", "handle", "label", "email", "isbn", "reference", "serial")
# What a document that marks nothing as required most often requires all the same.
_ESSENTIAL = ("name", "title", "body", "text", "content", "email", "data")
# Set to true, these would put a record out of use.
_SWITCHES_OFF = ("archived", "closed", "disabled", "locked", "deleted", "blocked", "hidden", "prohibit", "suspended")
# With one of these, an update says which state of the record it has seen.
_VERSIONS = ("version", "revision", "rev", "etag", "sha", "lockversion")
_LATER = ("end", "to", "until", "before", "due", "expire", "expiry", "max", "out", "checkout")
# What a Need stands for while inputs are checked against their schemas.
_UNKNOWN = "\0unknown"


class InputMaker:
    """`variables` are the user's values for parameters and fields. E-mail addresses lie under `mail_domain`."""

    def __init__(self, resources: ResourceMap, variables: Mapping[str, str], mail_domain: str) -> None:
        self._map = resources
        self._sampler = resources.sampler
        self._variables = variables
        self._mail_domain = mail_domain
        self._known: dict[tuple[Operation, bool], JsonObject] = {}

    def smallest(self, operation: Operation) -> JsonObject:
        return self._inputs(operation, False)

    def fullest(self, operation: Operation) -> JsonObject:
        return self._inputs(operation, True)

    def use_mail_domain(self, domain: str) -> None:
        self._mail_domain = domain
        self._known.clear()

    def branches(self, operation: Operation, places: list[Place]) -> Iterator[Json]:
        """A value for each object but the first that a oneOf or an anyOf offers."""
        for constraints in islice(Constraints(self._map.api.requests, places).alternatives(), 1, 16):
            if kind_of(constraints) == "object":
                yield from (self._object(operation, constraints, is_full, 1, MISSING) for is_full in (False, True))
            elif kind_of(constraints) != "null":
                yield from islice(self._scalars(constraints, list(constraints.parts.values()), "", MISSING), 1)

    def _inputs(self, operation: Operation, is_full: bool) -> JsonObject:
        if (operation, is_full) not in self._known:
            slots = {slot.name: slot for slot in self._map.slots[operation]}
            path = {
                name: self._path_value(operation, each, slots.get(name))
                for name, each in operation.path_parameters.items()
            }
            inputs = self._known[operation, is_full] = {"path": path, "query": {}, "header": {}, "cookie": {}}
            for parameter in own_parameters(operation):
                if is_full or parameter.required or parameter.name in self._variables:
                    inputs[parameter.location][parameter.name] = self._parameter(operation, parameter, is_full)
            if operation.body:
                inputs["body"] = self._body(operation, is_full)
        return self._known[operation, is_full]

    def _path_value(self, operation: Operation, parameter: Parameter, slot: Slot | None) -> Json:
        places = parameter.places
        constraints = self._sampler.constraints(places)
        kind = kind_of(constraints)
        if slot and not constraints.each("enum"):
            resource = slot.resource
            is_subject = resource is self._map.subject(operation) and self._map.is_on_record(operation)
            is_creating = is_subject and self._map.makes.get(operation) is resource
            # A record that the user names is read and built on; klaus would rather change one of its own.
            if parameter.name in self._variables and not (is_subject and resource.creators and not operation.is_safe):
                return Named(parameter.name, self._variables[parameter.name])
            if (is_creating or not resource.creators) and (lender := self._map.lender(slot, operation)):
                return Need(lender, slot.name, kind)
            if not is_creating and (resource.creators or (resource.listers and operation.is_safe)):
                return Need(resource, slot.key, kind)
        return self.stand_in(operation, parameter)

    def stand_in(self, operation: Operation, parameter: Parameter) -> Json:
        """For a path parameter with no record. A write gets a value that names nothing, where the schema allows one."""
        offered = self._sampler.offered(parameter)
        if operation.is_safe and offered is not MISSING:
            return offered
        unused = MISSING if operation.is_safe else self.unused(parameter.places, parameter.name)
        return self._sampler.of(parameter).value if unused is MISSING else unused

    def unused(self, places: list[Place], name: str) -> Json:
        """A Unique that meets the schemas, or MISSING."""
        constraints = self._sampler.constraints(places)
        candidates: Iterable[Json] = [_UNUSED_NUMBER]
        if kind_of(constraints) in ("string", ""):
            candidates = texts_for(constraints, name, self._mail_domain, (), self._sampler.values(places))
        return next((each for each in candidates if isinstance(each, Unique) and self.fits(places, each)), MISSING)

    def _parameter(self, operation: Operation, parameter: Parameter, is_full: bool) -> Json:
        value = self._value(operation, parameter.places, parameter.name, is_full, 1)
        offered = self._sampler.offered(parameter)
        if (
            offered is MISSING
            or isinstance(value, (Need, Named))
            or (isinstance(value, Unique) and not operation.is_safe)
        ):
            return value
        return harmless(offered)

    def _body(self, operation: Operation, is_full: bool) -> Json:
        assert operation.body
        described = operation.body.content[(key := operation.body.preferred_type())]
        media_type = concrete_type(key)
        if described.schema and (is_json_type(media_type) or media_type in (FORM, MULTIPART)):
            example = self._sampler.offered(described)
            return self._value(operation, [described.schema], "", is_full, 0, example)
        is_described = described.schema or described.examples
        return (
            harmless(self._sampler.of(described, takes_text=not is_json_type(media_type)).value) if is_described else {}
        )

    def _value(
        self, operation: Operation, places: list[Place], name: str, is_full: bool, depth: int, example: Json = MISSING
    ) -> Json:
        """`example` is this part of an example that the document gives for the whole."""
        constraints = self._sampler.constraints(places)
        kind = kind_of(constraints)
        candidates: list[Json] = []
        if constraints.each("enum") or constraints.each("const") or depth > _MAX_DEPTH:
            pass
        elif kind == "object":
            candidates = [
                self._object(operation, constraints, full, depth, example) for full in dict.fromkeys((is_full, False))
            ]
        elif kind == "array":
            first = example[0] if type(example) is list and example else MISSING
            item = self._value(operation, constraints.item(0), name, is_full, depth + 1, first)
            candidates = [[item] * max([1, *map(int, constraints.each("minItems"))])] if item is not MISSING else []
        elif (reference := self._reference(operation, name, kind, depth)) is not MISSING:
            return reference
        else:
            return next(
                (each for each in self._scalars(constraints, places, name, example) if self.fits(places, each)), MISSING
            )
        for candidate in (*candidates, harmless(example)):
            if candidate is not MISSING and self.fits(places, candidate):
                return candidate
        return harmless(next(self._sampler.values(places), candidates[0] if candidates else MISSING))

    def _object(
        self, operation: Operation, constraints: Constraints, is_full: bool, depth: int, example: Json
    ) -> JsonObject:
        declared = [
            name
            for name in constraints.property_names()
            if not any(map(self._map.api.requests.is_hidden, constraints.property(name)))
        ]
        required = [name for names in constraints.each("required") for name in names]
        if is_full:
            names = declared
        else:
            names = [
                name
                for name in declared
                if name in required or self._is_implied(operation, name, depth, bool(required))
            ]
        given = example if type(example) is dict else {}
        members = {
            name: self._value(
                operation, constraints.property(name), name, is_full and depth < 2, depth + 1, given.get(name, MISSING)
            )
            for name in dict.fromkeys(
                [*names, *(name for name in required if name not in constraints.property_names())]
            )
        }
        return {name: value for name, value in {**members, **constraints.tags()}.items() if value is not MISSING}

    def _is_implied(self, operation: Operation, name: str, depth: int, has_required: bool) -> bool:
        """Whether an optional field is sent all the same."""
        if depth == 0 and name == "id":
            return operation.method != "POST" and not operation.path_parameters
        if plain(name) == "password":
            return operation in self._map.makes
        return not has_required and not depth and plain(name) in _ESSENTIAL

    def _reference(self, operation: Operation, name: str, kind: str, depth: int) -> Json:
        """A Named or a Need, if the field stands for a record; else MISSING."""
        if name in self._variables and kind != "boolean":
            text = self._variables[name]
            return Named(name, parse_number(text) if kind in ("integer", "number") and text.isdecimal() else text)
        if kind not in ("string", "integer", "number", ""):
            return MISSING
        made = self._map.makes.get(operation)
        own = self._map.subject(operation) if self._map.is_on_record(operation) else self._map.collected_at(operation)
        if own and own.creators and not made and depth == 1 and not operation.is_safe:
            # An update that gave a record another key would lose it, and one with another version would be refused.
            naming = ("name", "slug") if plain(own.keys[-1]) == own.noun else ()
            if plain(name) in ("id", *own.key_names, *naming, *_VERSIONS):
                return Need(own, name, kind)
        resource = self._map.referent(name, operation)
        if resource is None or (resource in (made, own) and words(name)[:1] != ("parent",)):
            return MISSING
        last = words(name)[-1]
        if last == "name":
            # Where the new record's key is a name, this is most likely that name.
            is_new_name = made is not None and not is_id(made.keys[-1])
            is_reference = plain(name) in (*resource.key_names, resource.noun + "name") and not is_new_name
        elif plain(name) in resource.key_names or (last in KEY_WORDS and len(words(name)) > 1):
            is_reference = True
        elif kind == "integer":
            is_reference = not has_word(name, "max", "min", "num", "count", "total", "limit", "per")
        else:
            is_reference = plain(name) == resource.noun and resource.parent is None and bool(resource.operations)
        return Need(resource, name, kind) if is_reference else MISSING

    def _scalars(self, constraints: Constraints, places: list[Place], name: str, example: Json) -> Iterator[Json]:
        kind = kind_of(constraints)
        offered = [harmless(each) for each in (example, *constraints.suggestions()) if each not in (MISSING, None, "")]
        if kind == "boolean":
            yield not has_word(name, *_SWITCHES_OFF)
        elif kind in ("integer", "number") and is_id(name) and len(words(name)) == 1:
            yield _UNUSED_NUMBER
        elif kind in ("string", ""):
            texts = [each for each in offered if type(each) is str]
            if not names_a_host(constraints, name) and not has_word(name, *_IDENTIFYING):
                yield from texts
            yield from texts_for(constraints, name, self._mail_domain, texts, self._sampler.values(places))
        yield from offered
        if kind in ("integer", "number") and not is_id(name):
            # Unlike 0 and 1, it is nobody's default, so it shows whether the server has stored it.
            yield 7 if has_word(name, *_LATER) else 3
        samples = list(islice(self._sampler.values(places), 2))
        yield from map(harmless, samples[::-1] if has_word(name, *_LATER) and kind == "string" else samples)

    def fits(self, places: list[Place], value: Json) -> bool:
        """Whether it meets the schemas, whichever digits it gets. What a Need gives is not known yet, so it passes."""
        for digits in _TRIAL_DIGITS if isinstance(value, Unique) else _TRIAL_DIGITS[:1]:
            trial = with_leaves(value, partial(_on_trial, digits))
            violations = [each for place in places for each in self._map.api.requests.violations(place, trial)]
            if any(_UNKNOWN not in scalars_in(each.actual) for each in violations):
                return False
        return True


def is_credential(name: str) -> bool:
    """Such a field is hashed or hidden, so it does not read back."""
    return has_word(name, "password", "passphrase", "secret", "token", "pin", "cvv", "card")


def _on_trial(digits: str, leaf: Unique | Need | Named) -> Json:
    return leaf.value(digits) if isinstance(leaf, Unique) else _UNKNOWN


def kind_of(constraints: Constraints) -> str:
    """The type of value that the schemas ask for first; empty if any will do."""
    return next(iter(constraints.types()), "")
