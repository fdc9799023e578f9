"""Fields of exported JSON, which often hold null or another type than their schema says."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.values import to_text

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject


def text_of(value: Json) -> str:
    return "" if value is None else to_text(value)


def object_of(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def objects(value: Json) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def enabled(value: Json) -> list[JsonObject]:
    """Without the rows that are unticked in Postman."""
    return [item for item in objects(value) if not item.get("disabled") and item.get("enabled") is not False]
