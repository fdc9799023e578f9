"""What recorded requests have in common: no names, full URLs, and headers that only describe the browser."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from klaus.importers.model import ImportedFlow, placeholder
from klaus.importers.requests import ImportedRequest

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

_ORIGIN = re.compile(r"https?://[^/?#@{]+(?=[/?#]|\Z)")
_ABOUT_THE_BROWSER = re.compile(r"sec-(?:ch|fetch)-.*|sec-gpc|dnt|priority|upgrade-insecure-requests|te", re.IGNORECASE)
_ABOUT_THE_CONNECTION = re.compile(r":.*|connection|proxy-connection", re.IGNORECASE)


def without_browser_headers(request: ImportedRequest, flow: ImportedFlow) -> ImportedRequest:
    if any(_ABOUT_THE_BROWSER.fullmatch(name) for name, _ in request.headers):
        reason = "Sec-Fetch-*, Sec-CH-* and the like only describe the browser, and are left out"
        flow.note(reason, place="headers")
    if f"://{request.header('host')}/" in f"{request.url}/":
        request.drop_header("host")
    request.headers = [
        (name, value)
        for name, value in request.headers
        if not _ABOUT_THE_BROWSER.fullmatch(name) and not _ABOUT_THE_CONNECTION.fullmatch(name)
    ]
    return request


def name_for(request: JsonObject) -> str:
    path = re.sub(r"^(?:\w+://[^/]*|\{\{[^{}]*\}\})", "", request["url"].partition("?")[0])
    return f"{request['method']} {path.replace('{{', '').replace('}}', '')[:80] or '/'}"


def share_origins(flow: ImportedFlow) -> None:
    """The most used origin becomes `baseUrl`, so that an environment can point the flow elsewhere."""
    requests = [step.request for step in flow.steps if step.request]
    origins = Counter(match[0] for request in requests if (match := _ORIGIN.match(request["url"])))
    names = {origin: f"baseUrl{rank if rank > 1 else ''}" for rank, (origin, _) in enumerate(origins.most_common(), 1)}
    flow.vars.update({name: origin for origin, name in names.items()})
    for request in requests:
        if match := _ORIGIN.match(request["url"]):
            request["url"] = placeholder(names[match[0]]) + request["url"][match.end() :]
