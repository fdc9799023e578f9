"""`klaus request`: a flow of one step, from what was typed."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from klaus.app.network import environment_scope
from klaus.app.wiring import Wiring
from klaus.core.errors import LoadError, UsageError
from klaus.core.files import relative_path
from klaus.core.values import MISSING, parse_json, to_json, without_empty
from klaus.engine.frame import Cancellation
from klaus.flow.environment import environment_names
from klaus.flow.format.request import DEFAULT_TIMEOUT_MS
from klaus.flow.loading import Loader
from klaus.lang.template import LITERAL_BRACES
from klaus.net.http.multipart import guess_type
from klaus.yaml.document import parse_document

if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.app.options import RunOptions
    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow
    from klaus.flow.project import Project

SINGLE = "(single)"
_USUAL_ENVIRONMENT = "local"
# A longer file is sent from disk, and history gets only its name.
_LONGEST_TEXT_BYTES = 1 << 20
_LOOPBACK_WITHOUT_SCHEME = r"(localhost|127\.0\.0\.1|\[::1\])(?=[:/?]|$)"


class OneOff:
    """`request` is as a flow would hold it, with its paths starting from the working folder."""

    def __init__(self, request: JsonObject, needs: Sequence[str], options: RunOptions, project: Project) -> None:
        self._loader = Loader(project)
        self._needs = needs
        self._env = options.env or next(filter(None, (self._loader.load_file(file).env for file in needs)), None)
        self.request = {**request, "url": self._whole_url(request["url"], options, project)}

    def _whole_url(self, url: str, options: RunOptions, project: Project) -> str:
        if re.match(_LOOPBACK_WITHOUT_SCHEME, url):
            return f"http://{url}"
        if "://" not in url and not url.startswith(("/", "{{")):
            raise UsageError("the URL must start with http:// or https://, or with / to follow baseUrl")
        # A full address gets no environment by default, or that environment's credentials could go to another host.
        if not url.startswith(("/", "{{")):
            return url
        known = environment_names(project)
        if not (self._env or options.env_file or "baseUrl" in options.variables) and _USUAL_ENVIRONMENT in known:
            self._env = _USUAL_ENVIRONMENT
        if not url.startswith("/"):
            return url
        wiring = Wiring(options, project, Cancellation())
        base = environment_scope(wiring.environment(self._env), wiring.settings).lookup("baseUrl")
        wiring.close()
        if base is MISSING:
            choices = f" ({', '.join(known)})" if known else ""
            raise UsageError(f"a path needs a baseUrl: give -e NAME{choices}, --var baseUrl=URL, or a whole URL")
        return "{{baseUrl}}" + (url[1:] if str(base).endswith("/") else url)

    @property
    def is_socket(self) -> bool:
        return str(self.request["url"]).lower().startswith(("ws://", "wss://"))

    def flow(self) -> Flow:
        if self.is_socket:
            step = {"ws": _as_socket(self.request)}
        else:
            step = {"request": self.request, "assert": {"status": ["1xx", "2xx", "3xx"]}}
        return single_flow(self._flow_fields(SINGLE, {"name": "request", **step}), self._loader, confined=False)

    def save(self, file: str, status: int, stream: str | None) -> list[str]:
        """`stream` is the key that reads the answer, if it was one. Gives the variables that stand for credentials."""
        from klaus.app.request_flow import moved_files, save_request

        request = self.request
        path = re.sub(r"^\{\{baseUrl\}\}/?|^\w+://[^/?]*/?", "/", request["url"]).partition("?")[0]
        step = {"name": f"{request['method']} {path}", "request": request, **({stream: {}} if stream else {})}
        flow = self._flow_fields(os.path.splitext(os.path.basename(file))[0], {**step, "assert": {"status": status}})
        return save_request(file, moved_files(flow, lambda each: relative_path(each, os.path.dirname(file) or ".")))

    def _flow_fields(self, name: str, step: JsonObject) -> JsonObject:
        return without_empty({"name": name, "env": self._env, "needs": list(self._needs), "steps": [step]})


def single_flow(fields: JsonObject, loader: Loader, *, confined: bool) -> Flow:
    """Raises UsageError for a request that a flow could not hold."""
    try:
        return loader.load_document(parse_document(to_json(fields), SINGLE), confined=confined)
    except LoadError as error:
        faults = (f"{each.path.removeprefix('steps.0.')}: {each.message}" for each in error.problems)
        raise UsageError("; ".join(faults)) from None


def _as_socket(request: JsonObject) -> JsonObject:
    socket = {key: request[key] for key in ("url", "headers", "auth") if key in request}
    socket["maxDurationMs"] = request.get("timeoutMs", DEFAULT_TIMEOUT_MS)
    return {**socket, "send": [request["body"]]} if "body" in request else socket


def typed_body(text: str) -> tuple[JsonObject, str | None]:
    """The request's fields for a body that may hold templates, and its media type if that shows."""
    try:
        parse_json(re.sub(r"\{\{[^{}]*\}\}", "0", text))
    except ValueError:
        return {"body": text}, None
    return {"body": text}, "application/json"


def file_body(file: str) -> tuple[JsonObject, str | None]:
    """The request's fields and the media type for a file, which is sent byte for byte."""
    with open(file, "rb") as stream:
        fields, media_type = literal_body(stream.read(_LONGEST_TEXT_BYTES + 1), _LONGEST_TEXT_BYTES)
    return fields or {"bodyFile": file}, media_type or guess_type(file)


def literal_body(data: bytes, most_bytes: int) -> tuple[JsonObject, str | None]:
    """There are no fields for data that is not text, or is too long."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return {}, None
    if len(data) > most_bytes:
        return {}, None
    return {"body": text.replace("{{", LITERAL_BRACES)}, typed_body(text)[1]


def form_fields(pairs: Sequence[tuple[str, str]]) -> JsonObject:
    """A value that starts with `@` names a file, and makes the form a multipart one."""
    grouped: dict[str, list[object]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append({"file": value[1:]} if value.startswith("@") else value)
    key = "multipart" if any(value.startswith("@") for _, value in pairs) else "form"
    return {key: {name: values if len(values) > 1 else values[0] for name, values in grouped.items()}}
