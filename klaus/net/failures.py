"""What can go wrong on the wire, and the one place where it becomes a StepError."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.net.url import parse_url, without_password

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request

# Windows has numbers of its own for socket errors, for which os.strerror has no words.
_WINDOWS_REASONS = {
    10013: "Permission denied",
    10049: "Cannot assign requested address",
    10051: "Network is unreachable",
    10053: "Software caused connection abort",
    10054: "Connection reset by peer",
    10060: "Connection timed out",
    10061: "Connection refused",
    10065: "No route to host",
}


class ExchangeError(Exception):
    """The message is the cause alone, without the method and URL."""


class DeadlineError(ExchangeError):
    pass


class NoAnswerError(ExchangeError):
    """The connection ended before the first byte of a response."""


class UnknownHostError(ExchangeError):
    pass


FAILURES = (ExchangeError, OSError)


def step_error(request: Request, error: Exception) -> StepError:
    url = _shown_url(request.url, error)
    if isinstance(error, DeadlineError):
        within = f"{request.timeout_ms:.15g}ms"
        if request.protocol == "ws":
            return StepError(f"WebSocket did not open within {within}: {url}")
        return StepError(f"request timed out after {within}: {request.method} {url}")
    if request.protocol == "ws":
        return StepError(f"WebSocket connection error: {url}: {cause(error)}")
    return StepError(f"request failed: {request.method} {url}: {cause(error)}")


def _shown_url(url: str, error: Exception) -> str:
    """A "/" in a password makes the URL invalid, or makes the user's name read as its host."""
    try:
        parse_url(url)
    except ValueError:
        return without_password(url)
    return without_password(url) if isinstance(error, UnknownHostError) else url


def cause(error: Exception) -> str:
    # By name, since ssl is only imported for TLS.
    if isinstance(error, OSError) and type(error).__module__ == "ssl":
        from klaus.net.connect.tls import explain

        return explain(error)  # type: ignore[arg-type]
    if isinstance(error, OSError) and error.strerror:
        reason = _WINDOWS_REASONS.get(error.errno or 0, error.strerror)
        return f"{error.filename}: {reason}" if error.filename else reason
    return str(error)
