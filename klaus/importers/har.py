"""HTTP archives: the recorded requests in their order, each expecting the status that it got."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from klaus.core.clock import parse_iso_time
from klaus.core.values import parse_json, without_empty
from klaus.importers.blocks import request_block
from klaus.importers.browser import name_for, share_origins, without_browser_headers
from klaus.importers.fields import object_of, objects, text_of
from klaus.importers.model import ImportedFlow, ImportedStep, Names, UntranslatableError, placeholder
from klaus.importers.requests import ImportedRequest, refuse_dot_segments, upload
from klaus.importers.scripts.assertions import json_path
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import klaus_name
from klaus.lang.template import literal
from klaus.secrets.policy import holds_credential

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_ASSET_KINDS = ("image", "stylesheet", "script", "font", "media", "manifest")
_ASSET_TYPE = re.compile(r"(?:image|font|audio|video)/|text/css|\w+/(?:x-)?(?:javascript|font)")
_MIN_TOKEN_LENGTH = 8


def import_har(log: JsonObject, name: str, secrets: ExtractedSecrets) -> ImportedFlow:
    flow = ImportedFlow(name, cookies=True)
    session = _Session(flow, secrets)
    assets = []
    for number, entry in _in_order_of_time(log["entries"]):
        place = f"entry {number}"
        if _is_asset(entry):
            assets.append(f"{place}: {text_of(entry['request'].get('url')).partition('?')[0][:200]}")
            continue
        step = flow.add_step(place, place)
        secrets.place = place
        try:
            session.translate(step, object_of(entry.get("request")), object_of(entry.get("response")))
        except UntranslatableError as error:
            step.abandon(str(error), text_of(object_of(entry.get("request")).get("url")).partition("?")[0][:200])
    if assets:
        flow.note("images, fonts, styles and scripts are left out", "\n".join(assets), f"{len(assets)} of the entries")
    share_origins(flow)
    return flow


def _in_order_of_time(entries: list[Json]) -> list[tuple[int, JsonObject]]:
    """Each with its number in the file. Some tools list entries as they end, or the newest first."""
    numbered = list(enumerate(map(object_of, entries), 1))
    times = {number: parse_iso_time(text_of(entry.get("startedDateTime"))) for number, entry in numbered}
    return numbered if None in times.values() else sorted(numbered, key=lambda pair: times[pair[0]] or 0)


def _is_asset(entry: JsonObject) -> bool:
    kind = entry.get("_resourceType")
    media_type = text_of(object_of(object_of(entry.get("response")).get("content")).get("mimeType"))
    is_static = kind in _ASSET_KINDS or (kind not in ("xhr", "fetch") and bool(_ASSET_TYPE.match(media_type)))
    return is_static and object_of(entry.get("request")).get("method") == "GET"


class _Session:
    """Follows the cookies and tokens that responses hand out, since a new run gets new ones."""

    def __init__(self, flow: ImportedFlow, secrets: ExtractedSecrets) -> None:
        self._flow = flow
        self._secrets = secrets
        self._cookies: set[str] = set()
        self._tokens: dict[str, tuple[ImportedStep, str, Json]] = {}
        self._captures: dict[str, str] = {}
        self._names = Names("")

    def translate(self, step: ImportedStep, source: JsonObject, response: JsonObject) -> None:
        status, url = text_of(response.get("status")), text_of(source.get("url"))
        if not url.lower().startswith(("http://", "https://")) or status == "101":
            raise UntranslatableError("it is not a plain HTTP request")
        refuse_dot_segments(url)
        request = ImportedRequest(text_of(source.get("method")) or "GET", self._template(url), self._headers(source))
        self._add_body(request, object_of(source.get("postData")))
        step.request = request_block(without_browser_headers(request, self._flow), self._flow, self._secrets)
        step.name = name_for(step.request)
        if re.fullmatch(r"[2-5][0-9][0-9]", status):
            step.asserts = {"status": int(status)}
        else:
            self._flow.note("no response was recorded, so its status is not checked")
        self._remember(step, response)

    def _headers(self, source: JsonObject) -> list[tuple[str, str]]:
        headers = []
        for name, value in _pairs(source.get("headers")):
            if name.lower() == "cookie":
                value = "; ".join(pair for pair in re.split(r";\s*", value) if pair not in self._cookies)
            if value or name.lower() != "cookie":
                headers.append((name, literal(value) if name.lower() == "cookie" else self._template(value)))
        return headers

    def _add_body(self, request: ImportedRequest, body: JsonObject) -> None:
        media_type, parameters = text_of(body.get("mimeType")), objects(body.get("params"))
        if body.get("text") and not (media_type.startswith("multipart/") and any(map(_is_file, parameters))):
            self._add_text(request, body)
        elif media_type.startswith("multipart/"):
            request.multipart = [(text_of(parameter.get("name")), self._part(parameter)) for parameter in parameters]
        else:
            pairs = _pairs(parameters)
            request.form = [(unquote_plus(name), self._template(unquote_plus(value))) for name, value in pairs]
        if (request.text or request.file) and media_type:
            request.default_header("Content-Type", literal(media_type))
        had_body = request.header("content-length") not in (None, "0")
        if had_body and not (request.text or request.file or request.form or request.multipart):
            self._flow.note("its body was not recorded, so it is sent without")

    def _add_text(self, request: ImportedRequest, body: JsonObject) -> None:
        try:
            text = _decoded(body)
        except ValueError:
            request.file = upload(self._flow, "recorded-body")
            self._flow.note("its body is not text: decode postData.text from the HAR into that file")
            return
        request.text = self._template(text)
        has_other_charset = re.search(r'charset=(?!"?utf-?8)', text_of(body.get("mimeType")), re.IGNORECASE)
        if "\ufffd" in text or "\0" in text or (has_other_charset and not text.isascii()):
            self._flow.note("its body is sent as UTF-8, which may not be the bytes that were sent")
        if request.header("content-encoding") not in (None, "identity"):
            request.drop_header("content-encoding")
            self._flow.note("its body was compressed, and is sent as the text that was recorded")
        if re.search(r'filename="[^"]+"\r\n(?:[^\r\n]+\r\n)*\r\n\r\n--', text):
            self._flow.note("the content of a file in its body was not recorded")

    def _part(self, parameter: JsonObject) -> Json:
        if _is_file(parameter):
            file = upload(self._flow, text_of(parameter.get("fileName") or parameter.get("name")))
            return without_empty({"file": file, "contentType": literal(text_of(parameter.get("contentType")))})
        return self._template(text_of(parameter.get("value")))

    def _template(self, text: str) -> str:
        return re.sub(r"[\w.~+-]{8,}", lambda match: self._captured(match[0]), self._captured(literal(text)))

    def _captured(self, text: str) -> str:
        if text not in self._tokens:
            return text
        if text not in self._captures:
            step, name, source = self._tokens[text]
            self._captures[text] = self._names.unique(klaus_name(name))
            step.capture[self._captures[text]] = source
        return placeholder(self._captures[text])

    def _remember(self, step: ImportedStep, response: JsonObject) -> None:
        found: list[tuple[str, str, Json]] = []
        for name, value in _pairs(response.get("headers")):
            if name.lower() == "set-cookie":
                cookies = [line.partition(";")[0].strip() for line in value.split("\n")]
                self._cookies.update(cookies)
                found += [(value, name, {"cookie": name}) for name, _, value in (c.partition("=") for c in cookies)]
            elif holds_credential(name, value):
                found.append((value, name, {"header": name}))
        self._cookies.update(f"{name}={value}" for name, value in _pairs(response.get("cookies")))
        found += _tokens_in(_recorded_json(object_of(response.get("content"))), ())
        for value, name, source in found:
            if len(value) >= _MIN_TOKEN_LENGTH and holds_credential(name, value) and value not in self._captures:
                self._tokens[value] = (step, name, source)


def _is_file(parameter: JsonObject) -> bool:
    return bool(parameter.get("fileName")) or parameter.get("value") == "(binary)"


def _pairs(rows: Json) -> list[tuple[str, str]]:
    return [(text_of(row.get("name")), text_of(row.get("value"))) for row in objects(rows)]


def _decoded(content: JsonObject) -> str:
    """The text of a request's or a response's body. Raises ValueError if it is binary."""
    text = text_of(content.get("text"))
    is_encoded = "base64" in (content.get("encoding"), content.get("_encoding"))
    return base64.b64decode(text).decode() if is_encoded else text


def _recorded_json(content: JsonObject) -> Json:
    try:
        return parse_json(_decoded(content)) if "json" in text_of(content.get("mimeType")) else None
    except ValueError:
        return None


def _tokens_in(value: Json, path: tuple[str, ...]) -> Iterator[tuple[str, str, Json]]:
    for key, member in object_of(value).items():
        if isinstance(member, str) and holds_credential(key, member):
            yield member, key, json_path((*path, key))
        else:
            yield from _tokens_in(member, (*path, key))
