"""JSON values built straight from tokens, with anchors, merges and tags applied and the limits held."""

from __future__ import annotations

from sys import intern

from klaus.core.values import MAX_DEPTH, TooDeepError, to_wire_text, type_name
from klaus.yaml.scalars import resolve
from klaus.yaml.scanner import QUOTE_HINT
from klaus.yaml.source import YamlError
from klaus.yaml.tokens import BLOCK_END, BLOCK_LIST, BLOCK_MAP, NAME, PLAIN, QUOTED, scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import TypeAlias

    from klaus.core.values import Json, JsonObject
    from klaus.yaml.tokens import Token

    Path: TypeAlias = tuple["str | int", ...]
    Place: TypeAlias = tuple[Token, Token]
    """The first token of a key, and that of its value. A list item is its own key."""

ALIAS_ALLOWANCE = 4 * 1024 * 1024
"""Characters that aliases may add to a file, beyond ten times its own size."""

_CORE = "tag:yaml.org,2002:"
_TAG_TYPES = {
    f"{_CORE}str": "string",
    f"{_CORE}int": "number",
    f"{_CORE}float": "number",
    f"{_CORE}bool": "boolean",
    f"{_CORE}null": "null",
    f"{_CORE}map": "object",
    f"{_CORE}seq": "array",
}
_END = "<stream end>"
_PROPERTIES = ("<anchor>", "<tag>")
_DESCRIPTIONS = {
    **dict.fromkeys((NAME, "?", BLOCK_MAP), "a key"),
    **dict.fromkeys(("-", BLOCK_LIST), "a list item"),
    **dict.fromkeys((PLAIN, QUOTED), "more text"),
    BLOCK_END: "less indentation",
    _END: "the end of the file",
}


class Tree:
    """A document's value, and the places of its parts: all of them if `locate` is set, else those of odd spellings.

    Each method that builds starts at `_token` and leaves there the first token that it did not use.
    """

    def __init__(self, text: str, *, locate: bool = False) -> None:
        self._take = scan(text).__next__
        self._locate = locate
        self._places: dict[tuple[int, str | int], Place] = {}
        # Equal texts become one object, which the cache then stores and loads only once.
        self._texts: dict[str, str] = {}
        self._merged: list[Json] = []  # Kept alive, because places are filed under their ids.
        self._anchors: dict[str, tuple[Json, Token, int, int] | None] = {}
        self._handles = {"!": "!", "!!": _CORE}
        self._deepest = self._expansion = 0
        self._max_expansion = ALIAS_ALLOWANCE + 10 * len(text)
        self._token = self._take()
        try:
            self.value, self._first = self._document()
        except RecursionError:
            raise YamlError(self._token[2], str(TooDeepError())) from None

    def place(self, path: Path) -> tuple[Place, bool]:
        """The place of `path`, or else of its nearest ancestor, and whether it is the former."""
        place, value = (self._first, self._first), self.value
        for key in path:
            if (id(value), key) not in self._places:
                return place, False
            place, value = self._places[id(value), key], value[key]
        return place, True

    def spellings(self) -> Json:
        """The text of each number and boolean that is typed otherwise than JSON has it, nested as the value is."""
        has_any = self._places or _is_odd(self.value, self._first)
        return self._spellings(self.value, (self._first, self._first)) if has_any else None

    def _spellings(self, value: Json, place: Place | None) -> Json:
        if type(value) is dict:
            members = {key: self._spellings(value[key], self._places.get((id(value), key))) for key in value}
            return {key: typed for key, typed in members.items() if typed} or None
        if type(value) is list:
            items = [self._spellings(item, self._places.get((id(value), index))) for index, item in enumerate(value)]
            return items if any(items) else None
        return place[1][1] if place and _is_odd(value, place[1]) else None

    def _advance(self) -> Token:
        token, self._token = self._token, self._take()
        return token

    def _skip(self, *kinds: str) -> None:
        while self._token[0] in kinds:
            self._advance()

    def _document(self) -> tuple[Json, Token]:
        self._skip("<document end>")
        if self._token[0] == "<directive>":
            self._directives()
        if self._token[0] == "<document start>":
            self._advance()
        node = self._node(0, self._token[2] if self._token[0] != _END else 0)
        ended = self._token[0] == "<document end>"
        self._skip("<document end>")
        if self._token[0] == "<document start>" or (ended and self._token[0] != _END):
            raise YamlError(self._token[2], "found a second document", "keep one document in each file")
        if self._token[0] != _END:
            raise self._unexpected("the end of the file")
        return node

    def _directives(self) -> None:
        while self._token[0] == "<directive>":
            name, value = self._advance()[1]
            if name == "TAG":
                self._handles[value[0]] = value[1]
        if self._token[0] != "<document start>":
            raise self._unexpected("'---' after a directive")

    def _node(self, depth: int, after: int, in_map: bool = False) -> tuple[Json, Token]:
        """A value and its first token. An empty one lies at `after`. In a map, a list needs no indentation."""
        token = self._token
        kind = token[0]
        if kind == QUOTED:
            self._token = self._take()
            return token[1], token
        if kind == PLAIN:
            self._token = self._take()
            return _resolved(token), token
        if kind == BLOCK_MAP or kind == "{":
            return self._map(self._deeper(depth)), token
        if kind == BLOCK_LIST or (kind == "-" and in_map):
            return self._block_list(self._deeper(depth)), token
        if kind == "[":
            return self._flow_list(self._deeper(depth)), token
        if kind == "<alias>":
            return self._alias(depth)
        if kind in _PROPERTIES:
            return self._decorated(depth, in_map)
        return None, (PLAIN, "", after, after)

    def _deeper(self, depth: int, levels: int = 1) -> int:
        depth += levels
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise YamlError(self._token[2], str(TooDeepError()))
        return depth

    def _map(self, depth: int) -> JsonObject:
        opener, self._token = self._token, self._take()
        is_block = opener[0] == BLOCK_MAP
        closer = BLOCK_END if is_block else "}"
        members: JsonObject = {}
        merges: list[tuple[int, Json, Token]] = []
        while (kind := self._token[0]) != closer:
            if is_block and kind != NAME and kind != "?" and kind != ":":
                raise self._unexpected("a key")
            self._member(members, merges, depth, is_block)
            if not is_block:
                self._separator(opener, closer)
        self._token = self._take()
        if merges:
            self._merge(members, merges)
        return members

    def _member(self, members: JsonObject, merges: list[tuple[int, Json, Token]], depth: int, is_block: bool) -> None:
        name = self._token
        if name[0] == NAME:
            self._token = self._take()
            value, token = self._node(depth, name[3], is_block)
        else:
            name = self._key(depth)
            has_value = self._token[0] == ":"
            value, token = self._node(depth, self._advance()[3], is_block) if has_value else (None, name)
            if name[:2] == (PLAIN, "<<"):
                merges.append((len(members), value, token))
                return
        # The format's own keys are then found by identity.
        key = intern(name[1])
        if key in members:
            raise YamlError(name[2], f'duplicate key "{key}"', "a map holds each key once: join the two, or remove one")
        members[key] = self._texts.setdefault(value, value) if type(value) is str else value
        if self._locate or (token[0] == PLAIN and type(value) is not str and _is_odd(value, token)):
            self._places[id(members), key] = name, token

    def _key(self, depth: int) -> Token:
        """A key is text, as it was typed."""
        if self._token[0] not in ("?", ":", PLAIN, QUOTED, "[", "{", "<alias>", *_PROPERTIES):
            raise self._unexpected("a key")
        start = self._advance()[3] if self._token[0] == "?" else self._token[2]
        if self._token[0] == PLAIN:
            return self._advance()
        key, token = self._node(depth, start)
        if type(key) in (dict, list):
            raise YamlError(token[2], "a key must be text, not a list or a map", QUOTE_HINT)
        return token

    def _merge(self, members: JsonObject, merges: list[tuple[int, Json, Token]]) -> None:
        """Merged keys stand where `<<` does. The map's own keys win, then those of the earlier source."""
        own, entries = dict(members), list(members.items())
        members.clear()
        taken = 0
        for index, value, token in merges:
            members.update(entries[taken:index])
            taken = index
            self._merged.append(value)
            for source in value if type(value) is list else [value]:
                if type(source) is not dict:
                    raise YamlError(token[2], "<< merges a map or a list of maps", 'write "<<" for an ordinary key')
                self._inherit(members, source, own)
        members.update(own)

    def _inherit(self, members: JsonObject, source: JsonObject, own: JsonObject) -> None:
        for key, value in source.items():
            if key not in members:
                members[key] = value
                if key not in own and (place := self._places.get((id(source), key))):
                    self._places[id(members), key] = place

    def _block_list(self, depth: int) -> list[Json]:
        is_indented = self._token[0] == BLOCK_LIST
        if is_indented:
            self._advance()
        items: list[Json] = []
        while self._token[0] == "-":
            self._append(items, *self._node(depth, self._advance()[3]))
        if is_indented:
            if self._token[0] != BLOCK_END:
                raise self._unexpected("a list item")
            self._advance()
        return items

    def _flow_list(self, depth: int) -> list[Json]:
        opener = self._advance()
        items: list[Json] = []
        while (token := self._token)[0] != "]":
            if token[0] in (NAME, "?", ":"):
                self._append(items, self._pair(self._deeper(depth)), (BLOCK_MAP, None, token[2], token[2]))
            elif token[0] == ",":
                raise self._unexpected("a value")
            else:
                self._append(items, *self._node(depth, token[2]))
            self._separator(opener, "]")
        self._advance()
        return items

    def _pair(self, depth: int) -> JsonObject:
        members: JsonObject = {}
        merges: list[tuple[int, Json, Token]] = []
        self._member(members, merges, depth, False)
        self._merge(members, merges)
        return members

    def _append(self, items: list[Json], value: Json, token: Token) -> None:
        if self._locate or _is_odd(value, token):
            self._places[id(items), len(items)] = token, token
        items.append(value)

    def _separator(self, opener: Token, closer: str) -> None:
        kind = self._token[0]
        if kind == ",":
            self._token = self._take()
            kind = self._token[0]
        elif kind not in (closer, _END, BLOCK_END):
            hint = f"close the '{opener[0]}', or quote a value that holds one of , [ ] {{ }}"
            raise self._unexpected(f"',' or '{closer}'", hint)
        if kind in (_END, BLOCK_END):
            raise YamlError(opener[2], f"this '{opener[0]}' is never closed")

    def _alias(self, depth: int) -> tuple[Json, Token]:
        _, name, start, end = self._token
        anchor = self._anchors.get(name)
        if anchor is None:
            if name in self._anchors:
                raise YamlError(start, "this alias is inside its own anchor")
            raise YamlError(
                start, "* starts an alias, and this one has no anchor before it", f"if it is text, {QUOTE_HINT}"
            )
        value, token, size, height = anchor
        self._deeper(depth, height)
        self._expansion += size
        if self._expansion > self._max_expansion:
            raise YamlError(start, f"aliases expand beyond the limit of {self._max_expansion} characters")
        self._advance()
        return value, (token[0], token[1], start, end)

    def _decorated(self, depth: int, in_map: bool) -> tuple[Json, Token]:
        """A node with an anchor, a tag or both."""
        properties: dict[str, Token] = {}
        while self._token[0] in _PROPERTIES and self._token[0] not in properties:
            last = self._advance()
            properties[last[0]] = last
        if self._token[0] in ("<alias>", *_PROPERTIES):
            raise self._unexpected("a value")
        anchor, tag = map(properties.get, _PROPERTIES)
        if anchor:
            self._anchors[anchor[1]] = None
        deepest, self._deepest, expansion = self._deepest, depth, self._expansion
        node = self._tagged(tag, depth, last[3], in_map) if tag else self._node(depth, last[3], in_map)
        if anchor and self._anchors[anchor[1]] is None:
            size = self._token[2] - last[3] + self._expansion - expansion
            self._anchors[anchor[1]] = (*node, size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _tagged(self, tag: Token, depth: int, after: int, in_map: bool) -> tuple[Json, Token]:
        handle, suffix = tag[1]
        written = (handle or "") + suffix
        expected = _TAG_TYPES.get(self._handles.get(handle, handle or "") + suffix)
        if expected is None and written != "!":
            # The message leaves the tag out, since it may be a password that starts with "!".
            raise YamlError(tag[2], "! starts a tag, and this one is not supported", f"if it is text, {QUOTE_HINT}")
        value, token = self._node(depth, after, in_map)
        if token[0] in (PLAIN, QUOTED):
            is_text = expected in (None, "string")
            value, token = token[1] if is_text else _resolved(token), (QUOTED if is_text else PLAIN, *token[1:])
        if expected and type_name(value) != expected:
            raise YamlError(token[2], f"the value does not fit its tag {written}")
        return value, token

    def _unexpected(self, expected: str, hint: str = f"check the indentation, or {QUOTE_HINT}") -> YamlError:
        kind, _, start, _ = self._token
        found = _DESCRIPTIONS.get(kind) or f"'{kind.strip('<>')}'"
        if kind in (BLOCK_MAP, BLOCK_LIST):
            return YamlError(start, f"found {found} that lines up with none above it", "check the indentation")
        return YamlError(start, f"expected {expected}, but found {found}", hint)


def _resolved(token: Token) -> Json:
    try:
        return resolve(token[1])
    except ValueError as error:
        raise YamlError(token[2], str(error), f"if it is text, {QUOTE_HINT}") from None


def _is_odd(value: Json, token: Token) -> bool:
    if token[0] != PLAIN or value is None or type(value) is str or token[1] in ("true", "false"):
        return False
    return bool(token[1] != to_wire_text(value))
