"""Reading a response's body: decompressed, within the limits, into memory or into a file."""

from __future__ import annotations

from io import BytesIO

from klaus.core.media import READABLE_CODINGS, content_coding
from klaus.net import limits
from klaus.net.failures import ExchangeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from klaus.core.wire import Response
    from klaus.net.http.inflate import Inflater
    from klaus.net.http.reply import Reply


def read_body(reply: Reply, response: Response) -> None:
    if response.request.save_to and (path := download_path(response)):
        from klaus.net.http.download import save_download

        response.download, response.content = save_download(_pieces(reply, limits.DOWNLOAD_BYTES, ""), path)
    elif (content := reply.take_if_whole()) is not None:
        response.content = content
    else:
        # Unlike a list of pieces that is then joined, this holds the body only once.
        whole = BytesIO()
        whole.writelines(_pieces(reply, limits.BODY_BYTES, "; saveTo writes a larger one to a file"))
        response.content = whole.getvalue()


def download_path(response: Response) -> str | None:
    """Only a success is saved: a redirect, a challenge or an error page must not take the place of a good file."""
    return response.request.save_to if 200 <= response.status < 300 else None


def _pieces(reply: Reply, limit: int, advice: str) -> Iterator[bytes]:
    if (reply.length or 0) > limit:
        raise limits.too_large("the response body", limit, advice)
    inflater = inflater_for(reply)
    size = 0
    while not reply.complete:
        for piece in next_pieces(reply, inflater):
            size += len(piece)
            if size > limit:
                raise limits.too_large("the response body", limit, advice)
            yield piece


def inflater_for(reply: Reply) -> Inflater | None:
    """With any other coding, the body stays as it came, and the response says so."""
    coding = content_coding(reply.head.fields.get("content-encoding", ""))
    if coding not in READABLE_CODINGS:
        return None
    try:
        from klaus.net.http.inflate import Inflater
    except ImportError:
        raise ExchangeError(f'the body is compressed with {coding}, and this Python has no "zlib" module') from None
    return Inflater(coding)


def next_pieces(reply: Reply, inflater: Inflater | None) -> Iterable[bytes]:
    """What one read adds to the decompressed body."""
    piece = reply.read_piece()
    return inflater.inflate(piece, reply.complete) if inflater else (piece,)
