"""Finds the operations that a method and a path stand for."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import unquote, urlsplit

from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.operations import PARAMETER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.openapi.document import Api
    from klaus.openapi.operations import Operation


def split_template(template: str) -> tuple[str, str, str]:
    """Path, query and fragment. Documents add the last two to tell apart operations that share a method and a path."""
    rest, _, fragment = template.partition("#")
    path, _, query = rest.partition("?")
    return "/" + path.removeprefix("/"), query, fragment


class _Segment:
    __slots__ = ("literals", "operations", "patterns")

    def __init__(self) -> None:
        self.literals: dict[str, _Segment] = {}
        # By the texts around the parameters, those with the most text first.
        self.patterns: dict[tuple[str, ...], _Segment] = {}
        self.operations: dict[str, list[Operation]] = {}

    def child(self, template: str) -> _Segment:
        texts = tuple(map(unquote, PARAMETER.split(template)[::2]))
        if len(texts) == 1:
            return self.literals.get(texts[0]) or self.literals.setdefault(texts[0], _Segment())
        if texts not in self.patterns:
            entries = [*self.patterns.items(), (texts, _Segment())]
            self.patterns = dict(sorted(entries, key=lambda entry: -len("".join(entry[0]))))
        return self.patterns[texts]

    def ends(self, segments: list[str]) -> list[_Segment]:
        """Where the segments can lead, the most literal way first."""
        reached = [self]
        for segment in segments:
            further = []
            for each in reached:
                if segment in each.literals:
                    further.append(each.literals[segment])
                for texts, child in each.patterns.items():
                    if _fits(segment, texts):
                        further.append(child)
            reached = further
        return reached


def _fits(segment: str, texts: tuple[str, ...]) -> bool:
    """Each parameter takes one character or more."""
    position = len(texts[0])
    for text in texts[1:-1]:
        found = segment.find(text, position + 1)
        if found < 0:
            return False
        position = found + len(text)
    return position < len(segment) - len(texts[-1]) and segment.startswith(texts[0]) and segment.endswith(texts[-1])


class Routes:
    """A path may start with the path of any of the document's servers, or go without."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._root = _Segment()
        self.servers = list(api.servers)
        for operation in api.operations:
            segment = self._root
            for template in split_template(operation.path)[0].split("/")[1:]:
                segment = segment.child(template)
            segment.operations.setdefault(operation.method, []).append(operation)
            with suppress(SchemaError):  # The operation's own use reports it.
                self.servers += operation.own_servers
        self._base_paths = {urlsplit(server).path for server in self.servers}
        self._prefixes = sorted({"", *self._base_paths}, key=len, reverse=True)

    def is_under_base(self, path: str, prefix: str = "") -> bool:
        """Whether the path starts with `prefix` or with the path of one of the document's servers."""
        return any(f"{path}/".startswith(f"{base}/") for base in (*self._base_paths, *filter(None, [prefix])))

    def find(self, method: str, path: str, prefix: str = "") -> list[Operation]:
        """A HEAD that is not documented stands for its GET."""
        for segment in self._ends(path, prefix):
            if method in segment.operations:
                return segment.operations[method]
        return self.find("GET", path, prefix) if method == "HEAD" else []

    def nearest(self, method: str, path: str, prefix: str = "") -> Operation | None:
        from difflib import SequenceMatcher

        given = next(self._tails(path, prefix))[:200].split("/")

        def likeness(operation: Operation) -> float:
            template = split_template(operation.path)[0].split("/")
            filled = [own if "{" not in own or at >= len(given) else given[at] for at, own in enumerate(template)]
            return SequenceMatcher(None, "/".join(filled), "/".join(given)).ratio() + _bonus(operation, method)

        return max(self._api.operations, key=likeness, default=None)

    def _tails(self, path: str, prefix: str) -> Iterator[str]:
        for each in (prefix, *self._prefixes) if prefix else self._prefixes:
            if path.startswith(each) and path[len(each) : len(each) + 1] in ("", "/"):
                yield path[len(each) :] or "/"

    def _ends(self, path: str, prefix: str) -> Iterator[_Segment]:
        for tail in self._tails(path, prefix):
            segments = tail.split("/")[1:]
            yield from self._root.ends(list(map(unquote, segments)) if "%" in tail else segments)


def _bonus(operation: Operation, method: str) -> float:
    """A parameter matches anything, so it says less than a literal does."""
    return 0.02 * (operation.method == method) - 0.1 * operation.path.count("{")
