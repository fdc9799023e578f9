"""What can go wrong on the wire, and the one place where it becomes a StepError."""

from __future__ import annotations

from klaus.core.errors import StepError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request


class ExchangeError(Exception):
    """The message is the cause alone, without the method and URL."""


class DeadlineError(ExchangeError):
    pass


class NoAnswerError(ExchangeError):
    """The connection ended before the first byte of a response."""


FAILURES = (ExchangeError, OSError)


def step_error(request: Request, error: Exception) -> StepError:
    if isinstance(error, DeadlineError):
        within = f"{request.timeout_ms:.15g}ms"
        if request.protocol == "ws":
            return StepError(f"WebSocket did not open within {within}: {request.url}")
        return StepError(f"request timed out after {within}: {request.method} {request.url}")
    if request.protocol == "ws":
        return StepError(f"WebSocket connection error: {request.url}: {cause(error)}")
    return StepError(f"request failed: {request.method} {request.url}: {cause(error)}")


def cause(error: Exception) -> str:
    # By name, since ssl is only imported for TLS.
    if isinstance(error, OSError) and type(error).__module__ == "ssl":
        from klaus.net.connect.tls import explain

        return explain(error)  # type: ignore[arg-type]
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
