"""The seam to the network: a request goes in, a response comes out. Live and replay both stand behind it."""

from __future__ import annotations

from klaus import __version__
from klaus.core.errors import StepError
from klaus.core.media import READABLE_CODINGS, bare_type, charset_in, content_coding, is_readable_json, unknown_charset
from klaus.core.values import MISSING, TooDeepError, is_json, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence
    from typing import Literal, Protocol

    from klaus.core.upload import Upload
    from klaus.core.values import Json, JsonObject

    # How a request is carried out: one answer, or one of the kinds of stream.
    # With "any", the answer's Content-Type decides.
    ProtocolName = Literal["http", "sse", "lines", "any", "ws", "listen"]

    class Transport(Protocol):
        def send(self, request: Request) -> Response:
            """One exchange, with no redirects, cookies or auth. Every failure is a StepError."""

    class Stream(Protocol):
        """An open series of messages, of any protocol. Every failure is a StepError."""

        ended: bool
        """The peer has finished the stream."""
        cut_off: bool
        """It ended inside a message, which was dropped."""
        close_frame: tuple[int, str] | None
        """The code and reason with which a WebSocket peer closed first."""

        def receive(self, deadline: float) -> Message | None:
            """The next message; None once the stream has ended or `time.monotonic()` passes the deadline."""

        def send(self, text: str, deadline: float) -> None: ...

        def meanwhile(self, action: Callable[[], None]) -> None:
            """Carries out the action, and keeps what arrives in that time for `receive`."""

        def close(self) -> None:
            """Never raises, and hardly waits."""


USER_AGENT = f"klaus/{__version__}"

# What results, history and cassettes show in the place of the method.
_LABELS = {"ws": "WS", "listen": "LISTEN"}
_NOT_PARSED = object()
# From this size on, no more is built or kept of a body than its step needs.
LARGE_BODY_BYTES = 1 << 20
_MARKED_CHARSETS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class NetworkSettings:
    """How to reach servers. Paths are absolute."""

    def __init__(self) -> None:
        self.ca: str | None = None
        self.cert: str | None = None
        self.key: str | None = None
        self.insecure = False
        # A URL; False for no proxy at all; None to follow the process environment.
        self.proxy: str | Literal[False] | None = None
        # In the syntax of NO_PROXY, which it replaces.
        self.no_proxy: str | None = None
        self.unix_socket: str | None = None
        # Entries as curl writes them: HOST:PORT:ADDRESS[,ADDRESS].
        self.resolve: Sequence[str] = ()
        # HOST, HOST:PORT or *.DOMAIN. None allows every host.
        self.allow_hosts: Sequence[str] | None = None
        # The environment file that gives `allow_hosts`; empty if the command line does.
        self.allow_hosts_file = ""
        # The attributes above that a file set, rather than whoever runs klaus.
        self.from_file: Collection[str] = ()


class Request:
    """`url` is as the user wrote it; the transport normalises it. Header names keep their letter case."""

    __slots__ = (
        "auth",
        "body",
        "follow_redirects",
        "headers",
        "is_cleanup",
        "is_for_token",
        "method",
        "on_connected",
        "protocol",
        "read_as",
        "save_to",
        "sends_user_agent",
        "spent_ms",
        "subprotocols",
        "timeout_ms",
        "url",
        "while_waiting",
    )

    def __init__(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes | Upload | None = None,
        timeout_ms: float = 30000,
        protocol: ProtocolName = "http",
    ) -> None:
        self.method = method
        self.url = url
        self.headers = headers
        self.body = body
        # For the whole exchange; for a stream, until it is open.
        self.timeout_ms = timeout_ms
        # The part of the timeout that token requests, challenges and redirects have already used.
        self.spent_ms = 0.0
        self.protocol = protocol
        self.subprotocols: Sequence[str] = ()
        # The kind as a flow names it and its rendered fields; bearer's only field is "token".
        self.auth: tuple[str, dict[str, str]] | None = None
        self.follow_redirects: bool | Literal["asGet"] = False
        # It outlives the first request to stop the run.
        self.is_cleanup = False
        # It fetches an OAuth2 token, for whichever step is first to need one.
        self.is_for_token = False
        self.save_to: str | None = None
        # A Content-Type that takes the place of the response's own.
        self.read_as: str | None = None
        # Whether the transport adds USER_AGENT when the headers have none.
        self.sends_user_agent = True
        # Called when the connection is ready and nothing has been sent yet. A race waits here for its other requests.
        self.on_connected: Callable[[], None] | None = None
        # A moment's work for the time in which the transport would only wait. It may be called more than once.
        self.while_waiting: Callable[[], None] | None = None

    @property
    def label(self) -> str:
        """The method, or the word that stands for a WebSocket or a webhook."""
        return _LABELS.get(self.protocol, self.method)

    def copy(self) -> Request:
        copy = Request.__new__(Request)
        for name in Request.__slots__:
            setattr(copy, name, getattr(self, name))
        copy.headers = dict(self.headers)
        return copy

    def with_headers(self, headers: dict[str, str]) -> Request:
        """A copy in which each of `headers` takes the place of any header of that name, in whatever letter case."""
        replaced = set(map(str.lower, headers))
        copy = self.copy()
        copy.headers = {name: value for name, value in self.headers.items() if name.lower() not in replaced} | headers
        return copy

    def header(self, lower_name: str) -> str | None:
        for name in self.headers:
            if name.lower() == lower_name:
                return self.headers[name]
        return None


def headers_from(names_then_values: Sequence[str]) -> dict[str, str]:
    """Undoes `(*headers, *headers.values())`, which is the quickest way to make headers the key of a cache."""
    return dict(zip(names_then_values, names_then_values[len(names_then_values) // 2 :]))


def is_websocket(described_request: JsonObject) -> bool:
    """For a request as results and history hold it."""
    return described_request.get("method") == _LABELS["ws"]


class Message:
    """An SSE event, a line or a WebSocket message. Only a binary frame has bytes for data."""

    __slots__ = ("at_ms", "data", "event", "id")

    def __init__(self, data: str | bytes, at_ms: float, event: str | None = None, id: str | None = None) -> None:
        self.data = data
        # Since the request was started.
        self.at_ms = at_ms
        self.event = event
        self.id = id


class Download:
    """A body that went to a file."""

    __slots__ = ("path", "sha256", "size")

    def __init__(self, path: str, size: int, sha256: str) -> None:
        self.path = path
        self.size = size
        self.sha256 = sha256


class Response:
    __slots__ = (
        "_json",
        "_text",
        "connecting_ms",
        "content",
        "content_type",
        "download",
        "earlier",
        "elapsed_ms",
        "first_byte_ms",
        "headers",
        "request",
        "selected",
        "set_cookies",
        "status",
        "stream",
        "url",
    )

    def __init__(self, request: Request, status: int, headers: dict[str, str], content: bytes = b"") -> None:
        # As the transport got it, so with the headers that auth and cookies added.
        self.request = request
        self.url = request.url
        self.status = status
        # Names are in lower case, and repeats are joined with ", ". Other responses may share the mapping.
        self.headers = headers
        self.content_type = request.read_as or headers.get("content-type", "")
        # Each Set-Cookie header alone, as they cannot be split once joined.
        self.set_cookies: Sequence[str] = ()
        # Decompressed. Empty for a stream, and for a download that is too large to hold.
        self.content = content
        self.download: Download | None = None
        self.stream: Stream | None = None
        self.elapsed_ms = 0.0
        self.first_byte_ms = 0.0
        # For reaching the server, and for TLS.
        self.connecting_ms: tuple[float, float] = (0, 0)
        # The exchanges that led here, oldest first: token requests, challenges and redirects.
        self.earlier: Sequence[Response] = ()
        # For a large JSON body that has been read sparsely: what each path selects.
        self.selected: dict[object, Json] | None = None
        self._text: str | None = None
        self._json: Json = _NOT_PARSED

    @property
    def media_type(self) -> str:
        return bare_type(self.content_type)

    @property
    def summary(self) -> str:
        """Such as "200 text/html"."""
        return f"{self.status} {self.media_type or 'without a Content-Type'}"

    @property
    def why_not_decompressed(self) -> str | None:
        """Set when `content` is still under a Content-Encoding."""
        header = self.headers.get("content-encoding")
        if not header or not (self.content or self.download or self.stream):
            return None
        coding = content_coding(header)
        if not coding or coding in READABLE_CODINGS:
            return None
        return f"the body is compressed with {coding}, which klaus cannot read; offer only gzip in Accept-Encoding"

    @property
    def why_not_decoded(self) -> str | None:
        """Set when `text` is not what the server meant, and so is only fit to be shown."""
        if "content-encoding" in self.headers and (reason := self.why_not_decompressed):
            return reason
        return unknown_charset(charset_in(self.content_type)) if self.content else None

    @property
    def charset(self) -> str:
        """A byte order mark shows UTF-16 where the Content-Type names no charset, or wrongly UTF-8."""
        declared = charset_in(self.content_type)
        return _MARKED_CHARSETS.get(self.content[:2], declared) if declared == "utf-8" else declared

    @property
    def text(self) -> str:
        if self._text is None:
            try:
                text = self.content.decode(self.charset, "replace")
            except (LookupError, ValueError):
                text = self.content.decode("utf-8", "replace")
            self._text = text.removeprefix("\ufeff")
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        self._text = text

    def drop_if_large(self) -> None:
        """Frees the body, for when nothing will look at it again."""
        if len(self.content) >= LARGE_BODY_BYTES:
            self.content, self._text = b"", None

    @property
    def json(self) -> Json:
        """The parsed body; MISSING unless it is declared as JSON and is JSON."""
        if self._json is _NOT_PARSED:
            try:
                self._json = parse_json(self.text) if self.claims_json() else MISSING
            except ValueError as error:
                self._json = MISSING
                if isinstance(error, TooDeepError):
                    raise StepError(f"the response body was refused: {error}") from None
        return self._json

    @property
    def holds_json(self) -> bool:
        """Whether `json` has a value. A large body that nothing has parsed is only scanned, which builds no tree."""
        if self.selected:
            return True
        if self._json is not _NOT_PARSED or len(self.content) < LARGE_BODY_BYTES:
            return self.json is not MISSING
        return self.claims_json() and is_json(self.text)

    def claims_json(self) -> bool:
        if "content-encoding" in self.headers and self.why_not_decompressed:
            return False
        return is_readable_json(self.content_type)
