"""The parts of http.client that klaus builds on.

It would load ssl, the e-mail parser and urllib.parse, which is a third of a short run, for features that klaus does
its own way.
"""

from __future__ import annotations

from types import SimpleNamespace

from klaus.core.lean_import import empty_package, import_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from http.client import HTTPConnection, HTTPResponse
else:
    _unused = SimpleNamespace(message=SimpleNamespace(Message=object), urlsplit=None, __spec__=None)
    _stand_ins = dict.fromkeys(("email", "email.parser", "email.message", "urllib.parse"), _unused)
    # The package itself only defines the names of the statuses, which takes as long as all of the client.
    _package = empty_package("http")
    _package.HTTPStatus = SimpleNamespace(__members__={})
    [_client] = import_with(["http.client"], {**_stand_ins, "http": _package, "ssl": None})
    HTTPConnection, HTTPResponse = _client.HTTPConnection, _client.HTTPResponse

__all__ = ["HTTPConnection", "HTTPResponse"]
