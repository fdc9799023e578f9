"""Compiles a JSONPath. A plain one never loads the parser."""

from __future__ import annotations

from functools import lru_cache

from klaus.lang.jsonpath.plain import JsonPath, is_index


@lru_cache(maxsize=4096)
def compile_path(text: str) -> JsonPath:
    """Raises ExpressionError for a path that is malformed or that cannot be evaluated."""
    keys = _plain_keys(text)
    if keys is not None:
        return JsonPath(text, keys)
    from klaus.lang.jsonpath.parser import parse_path

    return parse_path(text)


def _plain_keys(text: str) -> list[str | int] | None:
    root, *parts = text.replace("[", ".[").split(".")
    if root != "$":
        return None
    keys: list[str | int] = []
    for part in parts:
        if _is_word(part):
            keys.append(part)
        elif part[:1] == "[" and part[-1] == "]" and is_index(part[1:-1]):
            keys.append(int(part[1:-1]))
        elif part[:2] == "['" and part[-2:] == "']" and _is_word(part[2:-2]):
            keys.append(part[2:-2])
        else:
            return None
    return keys


def _is_word(text: str) -> bool:
    return text.replace("-", "_").isidentifier()
