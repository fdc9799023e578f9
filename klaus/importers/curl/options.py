"""The words of a curl command as options with their values."""

from __future__ import annotations

import re
from collections.abc import Iterator

from klaus.importers.model import UntranslatableError

Options = list[tuple[str, str]]
"""Long names without their dashes, in the order given. A URL is the option "url", and a switch has no value."""

# fmt: off
_SHORT = {
    "X": "request", "H": "header", "d": "data", "F": "form", "u": "user", "b": "cookie", "A": "user-agent",
    "e": "referer", "G": "get", "I": "head", "L": "location", "m": "max-time", "T": "upload-file", "f": "fail",
    "r": "range", "k": "insecure", "x": "proxy", "E": "cert", "o": "output", "O": "remote-name", "w": "write-out",
    "D": "dump-header", "c": "cookie-jar", "K": "config", "U": "proxy-user", "s": "silent", "S": "show-error",
    "v": "verbose", "i": "include", "g": "globoff", "N": "no-buffer", "#": "progress-bar", "C": "continue-at",
    "z": "time-cond", "y": "speed-time", "Y": "speed-limit", "P": "ftp-port", "Q": "quote", "t": "telnet-option",
    ":": "next",
}
DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
RUN_FLAGS = ("proxy", "noproxy", "cacert", "cert", "key", "unix-socket", "resolve")
_TRANSLATED_VALUES = (
    *DATA, "user-agent", "referer", "cookie", "range", "url", "url-query", "request", "header", "form", "form-string",
    "user", "oauth2-bearer", "aws-sigv4", "max-time", "upload-file",
)
# The rest of those that are likely in a command for HTTP, or have a letter. `_with_their_values` deals with others.
_OTHER_VALUES = (
    "output", "write-out", "dump-header", "cookie-jar", "config", "proxy-user", "continue-at", "time-cond",
    "speed-time", "speed-limit", "ftp-port", "quote", "telnet-option", "connect-timeout", "retry", "retry-delay",
    "retry-max-time", "max-redirs", "limit-rate", "cert-type", "key-type", "pass", "capath", "ciphers", "interface",
    "connect-to", "trace", "trace-ascii", "stderr", "proto", "tls-max", "proxy-header", "socks5", "netrc-file",
    "max-filesize", "output-dir", "request-target", "variable", "pinnedpubkey", "doh-url", "preproxy", "libcurl",
)
_TRANSLATED_SWITCHES = (
    "get", "head", "location", "location-trusted", "fail", "fail-with-body", "basic", "digest", "compressed", "globoff",
)
# They change what curl prints, or ask for what a flow does anyway.
_WITHOUT_EFFECT = (
    "silent", "show-error", "verbose", "include", "no-buffer", "progress-bar", "no-progress-meter", "http1.1",
)
# fmt: on
TRANSLATED = frozenset((*_TRANSLATED_VALUES, *_TRANSLATED_SWITCHES, *_WITHOUT_EFFECT))
_TAKE_A_VALUE = frozenset((*_TRANSLATED_VALUES, *RUN_FLAGS, *_OTHER_VALUES))
_KNOWN = TRANSLATED | _TAKE_A_VALUE | frozenset(_SHORT.values())
_AFTER_UNKNOWN = "url?"
"""Stands for a word after an unknown option, which may be that option's value or a URL."""


def parse_options(words: list[str]) -> Options:
    return _with_their_values(list(_split(words)))


def _split(words: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    may_be_a_value = False
    for word in remaining:
        follows_unknown, may_be_a_value = may_be_a_value, False
        if word == "--":
            yield from (("url", url) for url in remaining)
        elif word.startswith("--"):
            name, sign, value = word[2:].partition("=")
            if name in _TAKE_A_VALUE and not sign:
                value = next(remaining, "")
            may_be_a_value = name not in _KNOWN and not sign
            yield name, value
        elif word.startswith("-") and word != "-":
            yield from _letters(word, remaining)
        else:
            yield _AFTER_UNKNOWN if follows_unknown else "url", word


def _letters(word: str, remaining: Iterator[str]) -> Iterator[tuple[str, str]]:
    for end, letter in enumerate(word[1:], 2):
        name = _SHORT.get(letter, letter)
        if name in _TAKE_A_VALUE:
            yield name, word[end:] or next(remaining, "")
            return
        yield name, ""


def _with_their_values(options: Options) -> Options:
    """A word after an unknown option is a URL only if nothing else can be, since a URL gets the credentials."""
    doubtful = [index for index, (name, _) in enumerate(options) if name == _AFTER_UNKNOWN]
    urls = []
    if doubtful and "url" not in dict(options):
        urls = [index for index in doubtful if re.match(r"https?://", options[index][1])] or doubtful
    if len(urls) > 1:
        raise UntranslatableError("its URL cannot be told from the value of an option that klaus does not know")
    for index in doubtful:
        word = options[index][1]
        if index in urls:
            options[index] = ("url", word)
        else:
            options[index - 1] = (options[index - 1][0], word)
    return [option for option in options if option[0] != _AFTER_UNKNOWN]
