"""What counts as a credential: by its name, by a name together with the look of its value, or by its shape alone."""

from __future__ import annotations

import re
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    # Where a part of a credential's value is, and the name that the part goes by.
    Part = tuple[int, int, str]

# A shorter value that was only found in a credential's place is too likely to recur by chance.
SHORTEST_TO_FOLLOW = 8
_SHORTEST_RANDOM = 12
_SHORTEST_KEY = 20


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Names are compared in lower case, without separators.
WHOLE_NAMES = _set_of(
    "passcode passwordconfirm passwordconfirmation cookie setcookie bearer credential credentials authentication "
    "sessionid jsessionid phpsessid amzsignature amzcredential googsignature googcredential"
)
ENDINGS = ("password", "passwd", "passphrase", "secret", "authorization", "apikey", "secretaccesskey")
LAST_WORDS = _set_of("pass pwd jwt sig")
KINDS_OF_KEY = _set_of(
    "access account admin api app auth client encryption functions license master private secret session signing "
    "subscription"
)
# A header such as X-Partner-Key is a credential unless it is one of these.
_HARMLESS_KEYS = _set_of("idempotency cache partition routing public surrogate row sort object request shard")
_PAGING_WORDS = _set_of("page paging pagination next prev previous continuation cursor sync resume forward backward")
# Tokens that open nothing: those of paging, of a language model, and Postman's request id.
_HARMLESS_TOKENS = _PAGING_WORDS | _set_of("idempotency skip delta postman max per first total bos eos pad unk")
# These make a credential only of a value that looks random.
HINTING_WORDS = LAST_WORDS | _set_of(
    "auth authentication credential credentials passphrase passwd password pw secret session sid signature token tokens"
)
# A name that ends in one of these says something about a credential or a record, and holds no credential itself.
_DESCRIBING_WORDS = _set_of(
    "id ids uuid guid name username login email slug type kind role method version path url uri href endpoint address "
    "algorithm alg format pattern ref provider scope scopes status at date time count duration"
)
# What servers and forms put in a credential's place in its stead. They are part of too many other texts to follow.
_LABELS = _set_of("password passphrase credentials authorization required redacted filtered disabled undefined")
# A server's complaint about a field stands under the field's name.
_COMPLAINTS = _set_of("required invalid missing expired incorrect must blank empty")
_TICKETS = _set_of("boarding season day ski bus rail first second")
_TOKEN_ROLES = _set_of("access refresh key")
_LOGIN_WORDS = _set_of("login logon signin sign auth oauth authenticate token tokens session sessions")
# Twilio calls the id of every record its sid.
_RECORD_SID = r"[A-Z]{2}[0-9a-f]{32}"
# The name of a cookie's value is this and then the cookie's name.
COOKIE_PREFIX = "cookie "

# Credentials that give themselves away. Each pattern starts where a word does; a group, if it has one, is the secret.
SHAPES = (
    r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*(?:\.[\w-]+){0,2}",
    r"(?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat)_\w{16,}",
    r"(?:sk(?=[\w-]{0,99}\w{16})|xox[abps]|glpat|PMAK)-(?=[\w-]{0,99}\d)[\w-]{20,}",
    r"AKIA[A-Z0-9]{16}(?!\w)|AIza[\w-]{35}",
    r"hooks\.slack\.com/services/([\w/]{20,})|webhooks/(\d+/[\w-]{30,})|bot(\d{6,12}:[\w-]{30,})",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]*-----(?:[\w\s+/=:,.]|\\+[nrtu/]|-(?!-))+(?:-----END [A-Z ]+-----)?",
    r"Bearer ((?=[\w.~+/-]{0,99}\d)[\w.~+/-]{8,}=*)",
    r"Basic ((?=[\w+/]{0,99}[\d=])(?=[\w+/]{1,99}[A-Z])[\w+/]{8,}=*)",
)
# How they start. That much of one tells nothing of its value.
SHAPE_MARKS = (
    r"eyJ|(?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat)_|(?:sk|xox[abps]|glpat|PMAK)-|AKIA|AIza|-----BEGIN [A-Z ]+"
)


@lru_cache(maxsize=1024)
def _words(name: str) -> list[str]:
    """Of the last part of `user[password]` or `user.password`. A number, as in `password2`, is no word."""
    last_part = name.rstrip("]").rpartition("[")[2].rpartition(".")[2]
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", last_part)]


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """For a header, a member, an element, a field, a parameter or a variable."""
    lower = name.lower()
    # Most names hold none of these, and a run that meets no other is spared a regex at start-up.
    if not any(part in lower for part in ("ke", "kie", "w", "auth", "cre", "ss", "sig", "bearer")):
        return False
    words = _words(name)
    is_custom_header = lower.startswith("x-")
    bare = "".join(words[1:] if is_custom_header else words)
    if not bare:
        return False
    if words[-1] == "pass":
        return _word_before("pass", words) not in _TICKETS
    if bare in WHOLE_NAMES or bare.endswith(ENDINGS) or words[-1] in LAST_WORDS:
        return True
    if bare.endswith("token"):
        kind = _word_before("token", words)
        return kind not in _HARMLESS_TOKENS and not kind.endswith(("page", "continuation"))
    if bare.endswith("key"):
        kind = _word_before("key", words)
        return kind in KINDS_OF_KEY or (is_custom_header and words[-1] == "key" and kind not in _HARMLESS_KEYS)
    return False


def _word_before(ending: str, words: list[str]) -> str:
    """The name may be written as one word, as `accesstoken` is."""
    if words[-1] != ending:
        return words[-1].removesuffix(ending)
    return words[-2] if len(words) > 1 else ""


@lru_cache(maxsize=4096)
def hints_at_credential(name: str) -> bool:
    """Such as `session`, `X-Signature` or `apiKeyValue`."""
    words = _words(name)
    if not words or words[-1] in _DESCRIBING_WORDS or not _PAGING_WORDS.isdisjoint(words):
        return False
    if words[-1] == "token":
        return is_credential_name(name)
    pairs = map("_".join, zip(words, words[1:]))
    return not HINTING_WORDS.isdisjoint(words) or any(map(is_credential_name, pairs))


def holds_credential(name: str, value: str) -> bool:
    if is_credential_name(name):
        return not _is_plain_data(name.lower(), value)
    return hints_at_credential(name) and looks_random(value) and not re.fullmatch(_RECORD_SID, value)


def _is_plain_data(lower_name: str, value: str) -> bool:
    """Some names have a second meaning: a token may be a currency, PWD a folder, and authentication "required"."""
    if lower_name == "pwd":
        return bool(re.fullmatch(r"(?:/[\w.-]+){2,}", value)) and not looks_random(value)
    if lower_name.endswith("token"):
        return bool(re.fullmatch(r"[A-Z]{3,5}|0x[0-9a-fA-F]{40}", value))
    return lower_name == "authentication" and bool(re.fullmatch(r"[a-z]{2,10}", value))


def is_key_in_url(name: str, value: str) -> bool:
    """In a query, `key` and `code` are often an API key and an OAuth2 grant. A key with a path or suffix is a file."""
    if name == "key":
        is_key = looks_like_a_key(value) or (value.isalnum() and looks_random(value))
        return is_key and "/" not in value and "." not in value
    return name == "code" and looks_like_a_key(value)


def looks_random(value: str) -> bool:
    """It goes by the kinds of character alone, so a cassette's stand-in is judged as its secret was."""
    if len(value) < _SHORTEST_RANDOM or not re.fullmatch(r"(?a)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=%|-]+", value):
        return False
    start = value[:100]
    digits = sum(map(str.isdigit, start))
    changes = len(re.findall(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])", start))
    return digits >= 3 or changes >= (3 if digits else 5)


def looks_like_a_key(value: str) -> bool:
    return len(value) >= _SHORTEST_KEY and looks_random(value)


def is_secret_inside(name: str, member: str, value: str) -> bool:
    """A list or object under a credential's name may hold prose or metadata, so only what is like a token counts."""
    if member.lower() == "value":
        return bool(value)
    # Under a mere hint, such as "session" or "auth", stands a whole record, whose members go by their own names.
    if member and not is_credential_name(name) and _words(name)[-1:] != ["tokens"] and member not in _TOKEN_ROLES:
        return False
    if member != "id" and not _DESCRIBING_WORDS.isdisjoint(_words(member)[-1:]):
        return False
    return bool(re.fullmatch(r"(?=.*\d)(?!\d{4}-\d\d-\d\d|https?:)\S{8,}", value))


def is_secret_username(username: str, password: str) -> bool:
    """Some APIs take their key as the user name, with a token password or none."""
    return username not in ("", "git") and (
        len(password) <= 1 or (len(username) >= _SHORTEST_KEY and "@" not in username)
    )


def is_worth_following(name: str, value: str) -> bool:
    """Whether a value that stood in a credential's place is also masked wherever else it recurs."""
    if len(value) < SHORTEST_TO_FOLLOW or value.lower() in _LABELS:
        return False
    if " " in value and not _COMPLAINTS.isdisjoint(value.lower().rstrip(".").split()):
        return False
    if not name.startswith(COOKIE_PREFIX):
        return True
    # Cookies also hold settings, such as plan=enterprise, whose words recur as ordinary data.
    cookie = name.removeprefix(COOKIE_PREFIX)
    return len(value) >= _SHORTEST_KEY or is_session_cookie(cookie) or looks_random(value)


def is_session_cookie(name: str) -> bool:
    return is_credential_name(name) or hints_at_credential(name) or "sess" in name.lower()


def _describes(name: str) -> bool:
    return not _DESCRIBING_WORDS.isdisjoint(_words(name)[-1:])


def rule_out_a_credential(names: Sequence[str]) -> bool:
    """Whether a whole value that a flow captures by these names is ordinary data, whatever it looks like."""
    return any(map(_describes, names)) and not any(is_credential_name(n) or hints_at_credential(n) for n in names)


def may_be_issued(names: Sequence[str], value: str) -> bool:
    """Whether a value that a flow captures by these names may be a credential that the server handed out."""
    return not any(map(_describes, names)) and bool(re.fullmatch(r"(?!\d{4}-\d\d-\d\d|\w+://|/)[^\s@]+", value))


def is_from_login(path: str, value: str) -> bool:
    last_segments = " ".join(path.rstrip("/").split("/")[-2:]).replace(".", " ")
    return len(value) >= _SHORTEST_RANDOM and not _LOGIN_WORDS.isdisjoint(_words(last_segments))


def secret_parts(name: str, value: str) -> list[Part]:
    """The parts of a credential's value to hide: not the scheme of an Authorization, nor the names of cookies."""
    lower = name.lower()
    if lower in ("cookie", "set-cookie") and "=" in value:
        # In Set-Cookie, what follows a semicolon is an attribute; a comma starts the next cookie.
        start = "(?:^|;)" if lower == "cookie" else "(?:^|,)"
        cookies = re.finditer(start + r'\s*([^\s=;,]+)=[\\"]*([^;,"\\]*(?:(?:,(?! )|\\(?!\\*"))[^;,"\\]*)*)', value)
        return [(*cookie.span(2), COOKIE_PREFIX + cookie[1]) for cookie in cookies if cookie[2]]
    scheme, space, rest = value.partition(" ")
    if rest and (lower.endswith(("authorization", "authentication")) or scheme == "Bearer") and len(scheme) <= 20:
        return [(len(scheme + space), len(value), name)]
    return [(0, len(value), name)] if value else []
