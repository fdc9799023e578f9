"""Which operation creates what, and which parameters its answer feeds, as far as the document tells."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.navigation import follow_to_object, members, text
from klaus.openapi.operations import PARAMETER
from klaus.openapi.resources.names import ENVELOPES, KEY_WORDS, nouns_in, plain, words
from klaus.openapi.resources.resource import CREATING, LISTING, Resource, Slot, noun_of, segments_of, shape_of
from klaus.openapi.samples.sampler import Sampler

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.document import Api
    from klaus.openapi.operations import Described, Operation
    from klaus.openapi.resources.resource import Shape


class ResourceMap:
    """`operations` are those that may be called. One that the document describes wrongly is in `broken` instead."""

    def __init__(self, api: Api, operations: list[Operation]) -> None:
        self.api = api
        self.sampler = Sampler(api.requests)
        self.answer_sampler = Sampler(api.responses, detail=3)
        self.broken: dict[Operation, SchemaError] = {}
        self._models: dict[Operation, str] = {}
        self.operations = list(filter(self._is_usable, operations))
        self.slots: dict[Operation, list[Slot]] = {}
        # What each operation makes, if it makes anything.
        self.makes: dict[Operation, Resource] = {}
        self._resources: dict[Shape, Resource] = {}
        self._collections: dict[Shape, Resource] = {}
        self._at: dict[Shape, dict[str, Operation]] = {}
        for operation in self.operations:
            self._at.setdefault(shape_of(operation), {}).setdefault(operation.method, operation)
        # The shortest paths come first, so that a resource's keys have the names that its own operations use.
        self._by_length = sorted(self.operations, key=lambda each: (len(each.path_parameters), len(shape_of(each))))
        for operation in self._by_length:
            self.slots[operation] = self._slots_of(operation)
        self._connect()

    @property
    def resources(self) -> list[Resource]:
        return list(self._resources.values())

    def subject(self, operation: Operation) -> Resource | None:
        """The resource of the last parameter in the path."""
        return self.slots[operation][-1].resource if self.slots[operation] else None

    def is_on_record(self, operation: Operation) -> bool:
        """Whether it is at a record's own path, and not below it."""
        subject = self.subject(operation)
        return subject is not None and subject.shape == shape_of(operation)

    def beside(self, operation: Operation, method: str) -> Operation | None:
        """The operation with another method at the same path."""
        return self._at[shape_of(operation)].get(method)

    def collected_at(self, operation: Operation) -> Resource | None:
        """The resource whose collection is the operation's path."""
        return self._collections.get(shape_of(operation))

    def referent(self, name: str, operation: Operation, *, other_than: Resource | None = None) -> Resource | None:
        """The resource that a parameter or a field refers to, going by its name."""
        candidates = [each for each in self.resources if each is not other_than and self._has_own_source(each)]
        matches = [[each for each in candidates if noun in (each.noun, plain(each.model))] for noun in nouns_in(name)]
        if plain(name) not in KEY_WORDS or plain(name) == "sku":
            matches.insert(0, [each for each in candidates if plain(name) in each.key_names])
        if words(name)[:1] == ("parent",) and operation in self.makes:
            matches.append([self.makes[operation]])
        in_path = {slot.resource for slot in self.slots[operation]}

        def remoteness(match: tuple[int, Resource]) -> tuple[int, ...]:
            order, resource = match
            missing_parents = len(set(resource.lineage[:-1]) - in_path)
            shared = _shared(resource.shape, shape_of(operation))
            return not self._is_posted(resource), not resource.operations, order, missing_parents, -shared

        found = [(order, resource) for order, group in enumerate(matches) for resource in group]
        return min(found, key=remoteness)[1] if found else None

    def lender(self, slot: Slot, operation: Operation) -> Resource | None:
        """The resource whose key a parameter borrows, as the last one in /teams/{id}/members/{username} does."""
        resource = slot.resource
        if self._is_posted(resource):
            return None
        is_plain_key = plain(slot.name) in KEY_WORDS
        alike = [each for each in self.resources if each.model == resource.model != "" and self._is_posted(each)]
        if alike and is_plain_key and len(resource.keys) == 1:
            return max(alike, key=lambda each: (bool(each.operations), _shared(each.shape, resource.shape)))
        name = f"{resource.noun} {slot.name}" if is_plain_key else slot.name
        found = self.referent(name, operation, other_than=resource)
        if found is None or resource in found.lineage:
            return None
        # The variables of a team and those of a user share a name and nothing else.
        if found.noun == resource.noun and found.parent is not resource.parent:
            return found if found.parent is None and self._is_posted(found) else None
        return found if self._is_posted(found) or not (resource.listers and not resource.creators) else None

    def answer_of(self, operation: Operation) -> Described | None:
        key = operation.success_key() or operation.status_key(200)
        promised = operation.response(key) if key else None
        return promised.content[promised.preferred_type()] if promised and promised.content else None

    def _is_usable(self, operation: Operation) -> bool:
        try:
            described = [*operation.parameters, *(operation.body.content.values() if operation.body else ())]
            for schema in (each.schema for each in described if each.schema):
                self.sampler.meets([schema], None)
            _ = operation.security, operation.tags, operation.own_servers
            self._models[operation] = self._model_of(operation)
        except SchemaError as error:
            self.broken[operation] = error
        return operation not in self.broken

    def _model_of(self, operation: Operation) -> str:
        """The name of the schema that it answers with, looking through lists and envelopes."""
        answer = self.answer_of(operation)
        places = answer.places if answer else []
        self.answer_sampler.meets(places, None)
        for _ in range(3):
            constraints = self.answer_sampler.constraints(places)
            names = constraints.property_names()
            envelope = next((name for name in names if name in ENVELOPES), None)
            if constraints.types()[:1] == ["array"]:
                places = constraints.item(0)
            elif envelope and not any(plain(name) in KEY_WORDS[:3] or name == "name" for name in names):
                places = constraints.property(envelope)
            else:
                return next((str(part.path[-1]) for part in constraints.components()), "")
        return ""

    def _slots_of(self, operation: Operation) -> list[Slot]:
        """Parameters in a row belong to one resource, as in /repos/{owner}/{repo}, unless the first names one alone."""
        shape, slots, names = shape_of(operation), [], []
        parent = None
        for end, segment in enumerate(segments_of(operation), 1):
            names += PARAMETER.findall(segment)
            goes_on = end < len(shape) and shape[end] == "{}" and shape[:end] not in self._at
            if names and not goes_on:
                # In /commits/{sha}.{format} and /jobs/{id}:cancel, the first parameter names the record.
                own = (*shape[: end - 1], "{}")
                is_decorated = shape[end - 1].startswith("{}") and own in self._at
                parent = self._resource(
                    own if is_decorated else shape[:end],
                    names[:1] if is_decorated and shape[end - 1] != "{}" else names,
                    parent,
                )
                slots += [Slot(name, parent, key) for name, key in zip(names, parent.keys)]
                parent.key_names.update(map(plain, names[: len(parent.keys)]))
                names = []
        return slots

    def _resource(self, shape: Shape, keys: list[str], parent: Resource | None) -> Resource:
        if shape not in self._resources:
            resource = self._resources[shape] = Resource(shape, keys, noun_of(shape), parent)
            resource.operations = self._at.get(shape, {})
            if parent is None or len(resource.collection) > len(parent.shape):
                self._collections.setdefault(resource.collection, resource)
        return self._resources[shape]

    def _connect(self) -> None:
        for resource in self.resources:
            self._find_own_sources(resource)
        for operation in self._by_length:
            with suppress(SchemaError):  # A link is only a hint.
                self._follow_links(operation)
        for operation in self._by_length:
            if operation.method == "POST" and operation not in self.makes and not self.is_on_record(operation):
                self._place_creator(operation)
        for resource in self.resources:
            self._find_other_sources(resource)

    def _find_own_sources(self, resource: Resource) -> None:
        """The POST and the GET at its collection."""
        collection = resource.collection
        if resource.parent is None or len(collection) > len(resource.parent.shape):
            for shape in (collection, *((*collection, verb) for verb in CREATING + LISTING)):
                creator, lister = map(self._at.get(shape, {}).get, ("POST", "GET"))
                if creator and resource.is_collected_by(creator) and creator not in self.makes:
                    self.makes[creator] = resource
                    resource.creators.append(creator)
                resource.listers += [lister] if lister else []
        known = [resource.operations.get("GET"), *resource.creators, *resource.listers]
        resource.model = next((self._models[each] for each in known if each and self._models[each]), "")

    def _follow_links(self, operation: Operation) -> None:
        for target, link in _links_of(operation, self.operations):
            expressions = {
                name.removeprefix("path."): str(place.value) for name, place in members(link, "parameters").items()
            }
            subject = self.subject(target)
            if (
                subject is None
                or operation.method != "POST"
                or subject in (slot.resource for slot in self.slots[operation])
            ):
                continue
            keys = {
                slot.key: expressions[slot.name]
                for slot in self.slots[target]
                if slot.resource is subject and slot.name in expressions
            }
            # An order's answer may also link to its customer, whom it has not made.
            if keys and self.makes.setdefault(operation, subject) is subject:
                subject.links.update({(operation, key): expression for key, expression in keys.items()})
                if operation not in subject.creators:
                    subject.creators.append(operation)

    def _place_creator(self, operation: Operation) -> None:
        """For a POST with no record's path below it, such as POST /user/repos, whose records are at /repos/{name}."""
        shape, model = shape_of(operation), self._models[operation]
        noun = noun_of(shape)
        in_path = [slot.resource for slot in self.slots[operation]]
        is_listed = "GET" in self._at[shape]
        says_created = "201" in operation.statuses or ("202" in operation.statuses and is_listed)

        def fit(resource: Resource) -> tuple[bool, bool, bool]:
            is_named = resource.noun == noun and (resource.parent is None or resource.parent in in_path)
            is_modelled = resource.model == model != ""
            if resource.model and model and not is_modelled:
                return False, False, False
            return is_named and is_modelled, is_modelled and says_created, is_named and resource not in in_path

        addressable = [each for each in self.resources if each.operations and any(fit(each))]
        resource = max(addressable, key=lambda each: (fit(each), "DELETE" in each.operations), default=None)
        if resource is None and (says_created or is_listed):
            resource = self._resource((*shape, "{}"), ["id"], self.subject(operation))
            self._find_own_sources(resource)
        elif resource:
            self.makes[operation] = resource
            if resource not in in_path:
                resource.creators.append(operation)

    def _find_other_sources(self, resource: Resource) -> None:
        # POST /user/repos is the plain way to make a repository, and POST /repos/migrate is not.
        resource.creators.sort(key=lambda each: noun_of(shape_of(each)) != resource.noun)
        # The client chooses the key, as in PUT /files/{name}.
        creator = resource.operations.get("POST") or resource.operations.get("PUT")
        if creator and (not resource.creators or (creator.method == "POST" and "201" in creator.statuses)):
            self.makes[creator] = resource
            resource.creators.insert(0, creator)
        for operation in self._by_length if resource.model and resource.parent is None else ():
            is_alike = operation.method == "GET" and self._models[operation] == resource.model
            if is_alike and not operation.path_parameters and operation not in resource.listers:
                resource.listers.append(operation)

    def _is_posted(self, resource: Resource) -> bool:
        """Whether a creator makes records without being told their path. Only then are they things of their own."""
        return not all(map(self.is_on_record, resource.creators))

    def _has_own_source(self, resource: Resource) -> bool:
        if resource.creators:
            return self._is_posted(resource) or not self._borrows_its_key(resource)
        return bool(resource.listers)

    def _borrows_its_key(self, resource: Resource) -> bool:
        """As /blocked/{username} does, and /buckets/{bucket} does not."""
        return not any(
            resource.noun in (*nouns_in(key), *nouns_in(f"{resource.noun} {key}")[:1]) for key in resource.keys
        )


def _shared(one: Shape, other: Shape) -> int:
    """How many segments they start with alike."""
    return next((index for index, pair in enumerate(zip(one, other)) if pair[0] != pair[1]), min(len(one), len(other)))


def _links_of(operation: Operation, targets: list[Operation]) -> Iterator[tuple[Operation, Place]]:
    key = operation.success_key()
    for declared in members(operation.response(key).place, "links").values() if key else ():
        link = follow_to_object(operation.api.sources, declared)
        pointer = text(link, "operationRef").replace("%7B", "{").replace("%7D", "}").partition("#")[2]
        for target in targets:
            if target.id == text(link, "operationId") != "" or target.declared_at.label.partition("#")[2] == pointer:
                yield target, link
