"""Text that remembers the value that it was made from."""

from __future__ import annotations

from klaus.core.values import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json


class Spelled(str):
    """Text that stands for a value of another JSON type, such as `1.10` in a file or a captured number."""

    typed: Json

    @staticmethod
    def of(value: Json, text: str | None = None) -> str:
        if isinstance(value, str):
            return value
        spelled = Spelled(to_text(value) if text is None else text)
        spelled.typed = value
        return spelled


def typed(value: Json) -> Json:
    return value.typed if type(value) is Spelled else value


def typed_throughout(value: Json) -> Json:
    """For a list or an object that was rendered with lone placeholders in it."""
    if isinstance(value, dict):
        return {key: typed_throughout(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed_throughout(item) for item in value]
    return typed_throughout(value.typed) if type(value) is Spelled else value
