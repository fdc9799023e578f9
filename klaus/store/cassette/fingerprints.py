"""Digests by which a replay recognises what was recorded. They are taken after masking, so they give no secret away."""

from __future__ import annotations

from functools import cache
from hashlib import sha256

from klaus.core.values import encode, to_json
from klaus.core.wire import file_sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import JsonObject
    from klaus.core.wire import Request
    from klaus.flow.project import Project
    from klaus.secrets.masking import Secrets

    # A flow's file, its row's number or 0, and how often that pair has run before in the same run.
    UnitId = tuple[str, int, int]


def digest(text: str) -> str:
    return sha256(encode(text)).hexdigest()[:16]


def body_digest(request: Request, secrets: Secrets) -> str:
    """Empty for a request without a body."""
    body = request.body
    if not body:
        return ""
    if isinstance(body, bytes):
        return digest(secrets.mask(body.decode("utf-8", "surrogateescape")))
    # A multipart boundary is derived from the content, secrets included.
    boundary = (request.header("content-type") or "").partition("boundary=")[2]
    text = "".join(
        part.decode("utf-8", "surrogateescape") if isinstance(part, bytes) else file_sha256(part) for part in body.parts
    )
    return digest(secrets.mask(text.replace(boundary, "")))


class StepDigests:
    """For each request of a step, a digest that does not depend on how the request was masked."""

    def __init__(self, describe_step: Callable[[], str]) -> None:
        self._describe_step = describe_step
        self._sent = 0

    def count(self, request: Request) -> None:
        self._sent += not request.is_for_token

    def of(self, request: Request, body: str) -> str:
        """A description names the files of an upload, but not their content. A token request is no step's own."""
        upload = "" if isinstance(request.body, bytes) else body
        return "" if request.is_for_token else digest(f"{self._describe_step()} {self._sent} {upload}")


def answer_digest(entry: JsonObject) -> str:
    """Changes when someone edits the recorded answer."""
    headers = {name: value for name, value in entry["headers"].items() if name != "date"}
    return digest(
        to_json([entry["status"], headers, *(entry.get(key) for key in ("bodyText", "bodyBase64", "messages"))])
    )


def unit_of(entry: JsonObject) -> UnitId:
    return entry.get("flow", ""), entry.get("iteration", 0), entry.get("repeat", 0)


class UnitIds:
    def __init__(self, project: Project) -> None:
        # Naming a file resolves its links, which is too slow to do for every row.
        self._name_of = cache(project.name_of)
        self._runs: dict[tuple[str, int], int] = {}

    def next(self, file: str, iteration: int | None) -> UnitId:
        key = (self._name_of(file), iteration or 0)
        self._runs[key] = self._runs.get(key, -1) + 1
        return (*key, self._runs[key])
