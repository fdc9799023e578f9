"""The TLS context, and advice for when a handshake fails."""

from __future__ import annotations

import os
import ssl
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.core.wire import NetworkSettings

# Python 3.9 has no name for it. It lets an intermediate CA be the one that is trusted.
_VERIFY_PARTIAL_CHAIN = 0x80000
_WRONG_NAME_CODES = (62, 64)
_OUT_OF_DATE_CODES = (9, 10)
_OR_INSECURE = "or skip the check with $tls.insecure or --insecure"
CLIENT_CERTIFICATE = "$tls.cert and $tls.key, or --cert and --key"


def build_context(settings: NetworkSettings, environ: Mapping[str, str]) -> ssl.SSLContext:
    """Raises ValueError. Unlike create_default_context, it trusts the same certificates on every Python version."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags |= _VERIFY_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    if settings.ca:
        _trust(context, settings.ca, "$tls.ca or --cacert")
    if settings.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not settings.ca:
        _trust_ambient(context, environ)
    if settings.cert:
        _identify(context, settings.cert, settings.key)
    elif settings.key:
        raise ValueError("a client key needs its certificate: set $tls.cert or --cert")
    return context


def _trust_ambient(context: ssl.SSLContext, environ: Mapping[str, str]) -> None:
    if not environ.get("SSL_CERT_FILE"):
        context.load_default_certs()
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        if environ.get(name):
            _trust(context, environ[name], name)


def _trust(context: ssl.SSLContext, path: str, source: str) -> None:
    try:
        context.load_verify_locations(path)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ValueError(f"the CA file {path} ({source}) cannot be used: {reason}") from None


def _identify(context: ssl.SSLContext, cert: str, key: str | None) -> None:
    def refuse_to_prompt() -> str:
        raise ValueError(f"the client key {key or cert} is encrypted; decrypt it first, with `openssl pkey`")

    for path in (cert, key or cert):
        if not os.path.isfile(path):
            raise ValueError(f"the file {path} ({CLIENT_CERTIFICATE}) does not exist")
    try:
        context.load_cert_chain(cert, key, refuse_to_prompt)
    except OSError as error:
        reason = error.strerror
        if isinstance(error, ssl.SSLError):
            reason = "they do not belong together" if error.reason else "a PEM certificate and a PEM key are needed"
        raise ValueError(f"the client certificate {cert} and key {key or cert} cannot be used: {reason}") from None


def explain(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = error.verify_message.rstrip(".")
        return f"the server's TLS certificate was refused ({problem}); {_remedy(error.verify_code)}, {_OR_INSECURE}"
    reason = (getattr(error, "reason", None) or "the connection was closed").lower().replace("_", " ")
    if reason in ("wrong version number", "record layer failure", "packet length too long"):
        return f"TLS failed ({reason}); if this port does not speak TLS, use http:// or ws://"
    if "certificate" in reason or reason.endswith(("unknown ca", "handshake failure", "decrypt error")):
        return f"TLS failed ({reason}); the server may want a client certificate that it trusts: {CLIENT_CERTIFICATE}"
    return f"TLS failed ({reason})"


def _remedy(verify_code: int) -> str:
    if verify_code in _WRONG_NAME_CODES:
        return "use a name that it lists ($resolve or --resolve points that name at any address)"
    if verify_code in _OUT_OF_DATE_CODES:
        return "renew it or correct this machine's clock"
    if sys.platform == "darwin" and _has_no_system_cas():
        return (
            'this Python has no CAs yet: run "Install Certificates.command" in its folder under /Applications,'
            " set SSL_CERT_FILE=/etc/ssl/cert.pem, trust a CA with $tls.ca or --cacert"
        )
    return "trust its CA with $tls.ca or --cacert"


def _has_no_system_cas() -> bool:
    """As in python.org's build for macOS, until its certificate script has run."""
    paths = ssl.get_default_verify_paths()
    return not paths.cafile and not (paths.capath and os.listdir(paths.capath))
