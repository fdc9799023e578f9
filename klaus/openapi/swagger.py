"""Swagger 2.0, restated in the terms of OpenAPI 3."""

from __future__ import annotations

from functools import cached_property

from klaus.core.media import FORM, MULTIPART, bare_type
from klaus.openapi.navigation import elements, members, shaped, text
from klaus.openapi.operations import Body, Described, Operation, Parameter, schema_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.lang.jsonschema.places import Place

_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_NOT_OF_THE_SCHEMA = ("name", "in", "required", "schema")


def swagger_servers(root: Place, origin: str | None) -> list[str]:
    host, base_path = text(root, "host"), "/" + text(root, "basePath").lstrip("/")
    schemes = [shaped(scheme, str).value for scheme in elements(root, "schemes")]
    usable = [scheme for scheme in ("https", "http") if scheme in schemes]
    default = "http" if host.startswith(("localhost", "127.")) else "https"
    if origin:
        default = origin.partition(":")[0]
    return [f"{scheme}://{host}{base_path}" for scheme in usable or [default]] if host else [base_path]


def _own_schema(place: Place) -> Place:
    """Any parameter but the body has the keywords of its schema among its own."""
    keywords = {key: value for key, value in place.value.items() if key not in _NOT_OF_THE_SCHEMA}
    return schema_in(place) or place.holding(keywords)


def _array_encoding(place: Place) -> JsonObject:
    """Swagger joins the items with commas unless it is told otherwise."""
    collection_format = text(place, "collectionFormat")
    return {"style": _STYLES.get(collection_format, "form"), "explode": collection_format == "multi"}


class SwaggerOperation(Operation):
    locations = (*Operation.locations, "body", "formData")

    @cached_property
    def body(self) -> Body | None:
        consumes = self._media_types("consumes")
        for place in self._declared_in("body"):
            return Body(
                place, dict.fromkeys(consumes or ["application/json"], Described(self.api, place, schema_in(place)))
            )
        fields = self._declared_in("formData")
        if not fields:
            return None
        required = [text(field, "name") for field in fields if field.value.get("required") is True]
        properties = {text(field, "name"): _own_schema(field) for field in fields}
        form = self.place.child("parameters") if self.place.value.get("parameters") else self.place
        schema = form.holding({"type": "object", "required": required, "properties": properties})
        has_file = any(field.value.get("type") == "file" for field in fields)
        media_types = [MULTIPART] if has_file else [key for key in consumes if key in (FORM, MULTIPART)] or [FORM]
        place = form.holding({"required": bool(required)})
        described = Described(self.api, place, schema)
        described.encoding = {text(field, "name"): _array_encoding(field) for field in fields}
        return Body(place, dict.fromkeys(media_types, described))

    def _declared_in(self, location: str) -> list[Place]:
        return [place for place in self.declared_parameters if place.value["in"] == location]

    def _media_types(self, key: str) -> list[str]:
        owner = self.place if key in self.place.value else self.api.root
        return [bare_type(shaped(each, str).value) for each in elements(owner, key)]

    def _parameter(self, place: Place, name: str, location: str) -> Parameter:
        parameter = Parameter(self.api, place, name, location)
        parameter.schema = _own_schema(place)
        parameter.explode = text(place, "collectionFormat") == "multi"
        parameter.style = _STYLES.get(text(place, "collectionFormat"), parameter.style)
        return parameter

    def _response_content(self, place: Place) -> dict[str, Described]:
        examples = {bare_type(key): example.value for key, example in members(place, "examples").items()}
        schema = schema_in(place)
        media_types = (self._media_types("produces") or [*examples, "*/*"]) if schema or examples else []
        return {key: Described(self.api, place.holding({"example": examples.get(key)}), schema) for key in media_types}
