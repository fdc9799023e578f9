"""An operation in the terms of OpenAPI 3. Each part is read when it is first used, and may raise SchemaError."""

from __future__ import annotations

import re
from functools import cached_property

from klaus.core.media import FORM, MULTIPART, bare_type, is_json_type
from klaus.core.values import parse_json, to_text
from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.navigation import elements, follow, follow_to_object, members, part, shaped, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.nodes import Violation
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.document import Api
    from klaus.openapi.schemas import Dialect

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
PARAMETER = re.compile(r"\{([^{}/]+)\}")
_LOCATIONS = ("path", "query", "header", "cookie")


class Described:
    """Anything that has a schema and examples."""

    def __init__(self, api: Api, place: Place, schema: Place | None) -> None:
        self._api = api
        self.place = place
        self.schema = schema
        # Of a media type, such as "; version=2".
        self.suffix = ""
        # For a form: how each field is written, as in OpenAPI's `encoding`.
        declared = place.value.get("encoding")
        fields = declared.items() if type(declared) is dict else ()
        self.encoding: dict[str, JsonObject] = {name: rules for name, rules in fields if type(rules) is dict}

    @property
    def places(self) -> list[Place]:
        """Its schema, if it has one, as the sampler takes it."""
        return [self.schema] if self.schema else []

    @cached_property
    def examples(self) -> dict[str, Json]:
        """By name. One that cannot be read is passed over, as the schema can stand in for it."""
        value = self.place.value
        unnamed = value.get("example", value.get("x-example"))
        found = {} if unnamed is None else {"": unnamed}
        if type(value.get("examples")) is list:
            return {**found, **{str(index): example for index, example in enumerate(value["examples"])}}
        for name, place in members(self.place, "examples").items() if type(value.get("examples")) is dict else ():
            try:
                example = follow(self._api.sources, place).value
            except SchemaError:
                continue
            if type(example) is dict and "value" in example:
                found[name] = example["value"]
        return found


class Parameter(Described):
    """A response's header is one too."""

    def __init__(self, api: Api, place: Place, name: str, location: str) -> None:
        content = next(iter(read_content(api, place).values()), None)
        if content:
            super().__init__(api, content.place, content.schema)
        else:
            super().__init__(api, place, schema_in(place))
        self.name = name
        self.location = location
        self.required = location == "path" or place.value.get("required") is True
        self.style = text(place, "style") or ("form" if location == "query" else "simple")
        if content:
            self.style = "json"
        self.explode = place.value.get("explode", self.style == "form") is True


class Body:
    """A request's or a response's. `content` is by media type, with parameters only where they tell two apart."""

    def __init__(self, place: Place, content: dict[str, Described], headers: Iterable[Parameter] = ()) -> None:
        self.place = place
        self.content = content
        self.headers = [header for header in headers if header.name.lower() != "content-type"]
        self.required = place.value.get("required") is True

    def key_for(self, content_type: str) -> str | None:
        if len(self.content) > 1 and _full_type(content_type) in self.content:
            return _full_type(content_type)
        media_type = bare_type(content_type)
        if media_type in self.content:
            return media_type
        wildcards = ["application/*+json"] if is_json_type(media_type) else []
        wildcards += [media_type.partition("/")[0] + "/*", "*/*"]
        return next((key for key in wildcards if key in self.content), None)

    def preferred_type(self) -> str:
        def rank(key: str) -> tuple[bool, ...]:
            return key != "application/json", "*" in key, not is_json_type(key), key != FORM, key != MULTIPART

        return min(self.content, key=rank)


class Operation:
    locations: tuple[str, ...] = _LOCATIONS

    def __init__(self, api: Api, method: str, path: str, item: Place) -> None:
        self.api = api
        self.method = method.upper()
        self.path = path
        self._item = item
        self.declared_at = item.child(method)
        self._responses: dict[str, Body] = {}

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def place(self) -> Place:
        return follow_to_object(self.api.sources, self.declared_at)

    @property
    def id(self) -> str:
        return text(self.place, "operationId").strip()

    @property
    def tags(self) -> list[str]:
        return [to_text(tag.value) for tag in elements(self.place, "tags") if to_text(tag.value).strip()]

    @property
    def is_safe(self) -> bool:
        """Whether its method promises to change nothing."""
        return self.method in ("GET", "HEAD", "OPTIONS", "TRACE")

    @property
    def deletes_softly(self) -> bool:
        """Whether its own words, or a 202, say that a record may still be there afterwards."""
        words = " ".join(text(self.place, key) for key in ("operationId", "summary", "description"))
        return self.success_key() == "202" or bool(re.search(r"(?i)soft|archiv|deactivat|disabl|trash|cancel", words))

    @property
    def own_servers(self) -> list[str]:
        """Empty when they are the document's."""
        return self.api.servers_of(self.place) or self.api.servers_of(self._item)

    @cached_property
    def declared_parameters(self) -> list[Place]:
        declared = {}
        for entry in (*elements(self._item, "parameters"), *elements(self.place, "parameters")):
            place = follow_to_object(self.api.sources, entry)
            if not text(place, "name") or not text(place, "in"):
                raise SchemaError(place, 'a parameter needs "name" and "in"')
            declared[text(place, "name"), text(place, "in")] = place
        return list(declared.values())

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [
            self._parameter(place, text(place, "name"), place.value["in"])
            for place in self.declared_parameters
            if place.value["in"] in _LOCATIONS
        ]

    @cached_property
    def path_parameters(self) -> dict[str, Parameter]:
        """In the order of the path, with those that the document forgets to declare."""
        declared = {each.name: each for each in self.parameters if each.location == "path"}
        return {
            name: declared.get(name) or Parameter(self.api, self.place.holding({}), name, "path")
            for name in PARAMETER.findall(self.path)
        }

    @cached_property
    def body(self) -> Body | None:
        declared = part(self.place, "requestBody", dict)
        if declared is None:
            return None
        place = follow_to_object(self.api.sources, declared)
        return Body(place, content) if (content := read_content(self.api, place)) else None

    @cached_property
    def statuses(self) -> dict[str, Place]:
        """By a code such as "200", a range such as "4XX", or "default"."""
        declared = part(self.place, "responses", dict)
        place = follow_to_object(self.api.sources, declared) if declared else self.place.holding({})
        return {key.replace("x", "X"): place.child(key) for key in place.value if not key.startswith("x-")}

    def status_key(self, status: int) -> str | None:
        for key in (str(status), f"{status // 100}XX", "default"):
            if key in self.statuses:
                return key
        return None

    def success_key(self) -> str | None:
        """The lowest 2xx, or else the lowest 3xx."""
        return min((key for key in self.statuses if re.fullmatch(r"(?!304)[23](?:[0-9]{2}|XX)", key)), default=None)

    def is_success(self, status: int) -> bool:
        """Whether the document gives this status as a way for the operation to succeed."""
        key = self.status_key(status)
        if self.success_key() is None:
            return status < 300
        return status < 400 and key not in (None, "default")

    @property
    def omits_success(self) -> bool:
        """Some documents, the classic pet store among them, list only the ways in which an operation fails."""
        return self.success_key() is None and "default" not in self.statuses

    def response(self, key: str) -> Body:
        if key not in self._responses:
            place = follow_to_object(self.api.sources, self.statuses[key])
            headers = [
                self._parameter(follow_to_object(self.api.sources, header), name, "header")
                for name, header in members(place, "headers").items()
            ]
            self._responses[key] = Body(place, self._response_content(place), headers)
        return self._responses[key]

    @cached_property
    def security(self) -> list[Place]:
        """The alternatives, each of which names the schemes that it needs."""
        owner = self.api.root if self.place.value.get("security") is None else self.place
        return [shaped(alternative, dict) for alternative in elements(owner, "security")]

    def _parameter(self, place: Place, name: str, location: str) -> Parameter:
        return Parameter(self.api, place, name, location)

    def _response_content(self, place: Place) -> dict[str, Described]:
        return read_content(self.api, place)


def text_violations(dialect: Dialect, schema: Place, text: str, *, may_be_joined: bool = True) -> list[Violation]:
    """Text has no type of its own, so it passes when any reading of it does: a string, JSON, or values with commas."""
    as_text = dialect.violations(schema, text)
    if not as_text:
        return []
    readings = [_typed(text), *(_unjoined(text) if may_be_joined else ())]
    found = [as_text, *(dialect.violations(schema, reading) for reading in readings)]
    return min(found, key=lambda violations: (bool(violations), any("type" in each.expected for each in violations)))


def _unjoined(text: str) -> list[Json]:
    items = [item.strip() for item in text.split(",")]
    pairs = [item.partition("=")[::2] for item in items] if "=" in text else zip(items[::2], items[1::2])
    return [items, list(map(_typed, items)), {key: _typed(item) for key, item in pairs}]


def _typed(text: str) -> Json:
    try:
        return parse_json(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


def schema_in(place: Place) -> Place | None:
    return None if place.value.get("schema") is None else place.child("schema")


def _full_type(content_type: str) -> str:
    return ";".join(
        part for part in content_type.lower().replace(" ", "").split(";") if not part.startswith("charset=")
    )


def read_content(api: Api, place: Place) -> dict[str, Described]:
    content: dict[str, Described] = {}
    for key, declared in members(place, "content").items():
        media = follow_to_object(api.sources, declared)
        described = Described(api, media, schema_in(media))
        described.suffix = key[len(key.partition(";")[0]) :]
        content.setdefault(_full_type(key) if bare_type(key) in content else bare_type(key), described)
    return content
