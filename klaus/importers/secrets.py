"""Takes credentials out of what is imported, and remembers which process variable stands for each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from klaus.core.values import is_number, to_text
from klaus.importers.model import PLACEHOLDER, Names, placeholder, variables_in
from klaus.secrets.credentials import is_credential_name

if TYPE_CHECKING:
    from klaus.core.values import Json

# A shorter value, such as "admin", recurs by chance too often to be replaced wherever it stands.
_MIN_RECURRING = 8
_MIN_KEY = 20
_SHELL_VARIABLES = frozenset(("PWD", "USER", "HOME", "PATH", "SHELL", "TERM", "LANG"))
_LAST_WORDS = frozenset(("token", "secret", "password", "passwd", "pwd", "pass", "passphrase", "apikey", "jwt", "sig"))
_KINDS_OF_KEY = frozenset(("api", "access", "secret", "private", "subscription", "functions", "auth", "app", "signing"))
_PAGING_WORDS = frozenset(("page", "next", "continuation", "sync", "pagination"))
_ABOUT_A_SECRET = frozenset(("id", "name", "type", "method", "version", "path", "url", "uri", "endpoint", "address"))
# These make a credential only of a value that looks random.
_HINTING_WORDS = _LAST_WORDS | {
    "auth",
    "authentication",
    "credential",
    "credentials",
    "pw",
    "session",
    "sid",
    "signature",
    "tokens",
}
_OPAQUE = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=%-]{12,}", re.ASCII)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SCHEME = re.compile(r"(?:[A-Za-z][\w-]{2,19} +(?=\S))?")
_TOKEN_SHAPE = re.compile(
    r"(?<![\w-])(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat)_\w{16,}"
    r"|(?:sk|xox[abps]|glpat|PMAK)-[\w-]{20,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})"
    r"|(?<=hooks\.slack\.com/services/)[\w/]{20,}|(?<=/bot)\d{6,12}:[\w-]{30,}|(?<=/api/webhooks/)\d+/[\w-]{30,}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w\s+/=\\:,]|-(?!-))+(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"
    r"|(?<=://)[\w-]{20,}(?=(?::[\w-]*|:\{\{[^{}]*\}\})?@)"
    r"|(?:(?<=Bearer )|(?<=Basic ))(?=[\w.~+/-]{0,99}[0-9=])[\w.~+/-]{8,}=*"
)
_USERINFO = re.compile(r"(://[^/:@\s]*:)([^/?#\s]+)(?=@)")
_NAME = r"(?<![\w.%-])(?P<name>[\w.%\[\]-]{1,80})"
_QUOTED = r"""(?P<quote>["'`])(?P<value>(?:\\.|(?!(?P=quote))[^\\\n])*)(?=(?P=quote))"""
_IN_TEXT = (
    re.compile(rf"""{_NAME}["']?\s*[:=]\s*{_QUOTED}"""),
    re.compile(rf"""{_NAME}\\": ?\\"(?P<value>[^"\\]*)"""),
    re.compile(r"<(?:[\w-]+:)?(?P<name>[\w-]+)(?: [^<>]*)?>(?P<value>[^<>\n]+)(?=</)"),
    re.compile(r'name="(?P<name>[^"\n]+)"\r?\n\r?\n(?P<value>[^\r\n]+)'),
    re.compile(rf"""(?:^|(?<=[?&#;])){_NAME}=(?P<value>(?:{PLACEHOLDER.pattern}|[^&#\s"'])+)"""),
    # Inside the value of another parameter: a URL, plain or encoded, or a connection string.
    re.compile(rf"""(?<=[?;]){_NAME}=(?P<value>(?:{PLACEHOLDER.pattern}|[^&#;?\s"'])+)"""),
    re.compile(r"(?<=%3[Ff]|%26)(?P<name>[\w.-]{1,80})%3[Dd](?P<value>(?:[\w.~+-]|%(?!26))+)"),
)
_NUMBER_IN_JSON = re.compile(rf'"{_NAME}"\s*:\s*(?P<value>[0-9]+)(?![\w.])')
_LOGIN_OPTION = re.compile(r"""((?<!\S)(?:-[au]|--user|--auth)[ =]["']?[^\s:]{0,200}:)([^\s"']+)""")
_IN_CODE = (
    re.compile(r"""(?<!\S)--(?:arg )?(?P<name>[\w-]{1,80})[ =]["']?(?P<value>[^\s"'$-][^\s"']*)"""),
    re.compile(rf"""{_NAME}["']\s*,\s*(?:["']?value["']?\s*:\s*)?{_QUOTED}"""),
    re.compile(rf"""{_NAME}["']?[])]*\s*(?:[=!]==?|\|\||\.to\.[\w.]{{1,20}}\()\s*{_QUOTED}"""),
    re.compile(rf"""(?:^|(?<=["'])){_NAME}: (?P<value>[^"'`\n]+)""", re.MULTILINE),
    re.compile(rf"""{_NAME}: (?P<value>(?=[\w.~+/=!@#$%*-]{{0,99}}[0-9])[\w.~+/=!@#$%*-]{{6,}})(?![\w.(\[])"""),
)


def names_a_secret(name: str) -> bool:
    """Wider than what a run masks, since a variable is called `adminToken` or `STRIPE_API_KEY` as often as `token`."""
    if is_credential_name(name):
        return name.lower() != "postman-token"  # Only a random id of the request.
    *others, last = [word.lower() for word in _WORD.findall(name)] or [""]
    if last == "key":
        return bool(others) and others[-1] in _KINDS_OF_KEY
    return last in _LAST_WORDS and _PAGING_WORDS.isdisjoint(others)


def holds_a_secret(name: str, value: str) -> bool:
    """Also under a name that only hints at one, such as `session` or `X-Signature`, if the value looks random."""
    if names_a_secret(name):
        return True
    if not _OPAQUE.fullmatch(value) or name.lower() == "postman-token":
        return False
    words = [word.lower() for word in _WORD.findall(name)]
    is_hinted = not _HINTING_WORDS.isdisjoint(words) or any(map(names_a_secret, map("_".join, zip(words, words[1:]))))
    return is_hinted and _PAGING_WORDS.isdisjoint(words) and words[-1] not in _ABOUT_A_SECRET


def looks_like_a_key(value: str) -> bool:
    return len(value) >= _MIN_KEY and bool(_OPAQUE.fullmatch(value))


class ExtractedSecrets:
    def __init__(self) -> None:
        self.place = ""
        """Where in the source the importer is."""
        self.origins: dict[str, str] = {}
        """For each process variable, where its value can be found."""
        self.variables: set[str] = set()
        """Flow variables that stand where credentials stand."""
        self._templates: dict[str, str] = {}
        self._names = Names("_")
        self._recurring: re.Pattern[str] | None = None

    def reserve(self, names: Iterable[str]) -> None:
        """Process variables that the source reads itself, and that so cannot stand for another value."""
        for name in set(names):
            self._names.unique(name)

    def hide(self, name: str, template: str) -> str:
        """`template` is a credential: whatever it spells out moves to a process variable."""
        names = variables_in(template)
        self.variables.update(names)
        if not names:
            return self._stand_in(name, template) if template.strip() else template
        return _outside_placeholders(
            template, lambda text: self._stand_in(name, text) if re.search(r"\w{4}", text) else text
        )

    def hide_if_named(self, name: str, template: str) -> str:
        return self.hide(name, template) if holds_a_secret(name, template) else self.in_text(template)

    def in_header(self, name: str, template: str) -> str:
        if name.lower().endswith("authorization"):
            scheme = _SCHEME.match(template)
            cut = scheme.end() if scheme else 0
            return template[:cut] + self.hide("token" if cut else name, template[cut:])
        if name.lower() == "cookie" and variables_in(template):
            return re.sub(r"([^=; ]+)=([^;]*)", lambda pair: f"{pair[1]}={self.hide(pair[1], pair[2])}", template)
        return self.hide_if_named(name, template)

    def in_url(self, template: str) -> str:
        def api_key(match: re.Match[str]) -> str:
            return self.hide("api key", match[0])

        return self.in_text(re.sub(r"(?:(?<=[?&]key=)|(?<=[?&]code=))[\w.~/%=-]{20,}", api_key, template))

    def in_json(self, value: Json, name: str = "") -> Json:
        if isinstance(value, dict):
            # In {"name": "password", "value": ...}, and in "password": {"value": ...}, the name is elsewhere.
            labels = (value.get("name"), value.get("key"))
            label = next((each for each in labels if isinstance(each, str) and " " not in each), name)
            return {key: self.in_json(item, label if key == "value" else key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.in_json(item, name) for item in value]
        if is_number(value) and is_credential_name(name):
            return self.hide(name, to_text(value)).replace("}}", " | number}}")
        return self.hide_if_named(name, value) if isinstance(value, str) else value

    def in_text(self, template: str) -> str:
        """For text of any syntax: JSON with placeholders in it, XML, a form, a URL."""
        template = _USERINFO.sub(lambda match: match[1] + self.hide("password", match[2]), template)
        for pattern in _IN_TEXT:
            template = pattern.sub(self._hide_named_value, template)
        return self.by_shape(_NUMBER_IN_JSON.sub(self._hide_named_number, template))

    def by_shape(self, template: str) -> str:
        return _TOKEN_SHAPE.sub(lambda match: self._stand_in("token", match[0]), template)

    def in_source(self, text: str) -> str:
        """For a piece of the source that is quoted in a comment or in the report."""
        text = _LOGIN_OPTION.sub(lambda match: match[1] + self.hide("password", match[2]), text)
        for pattern in _IN_CODE:
            text = pattern.sub(self._hide_named_value, text)
        text = self.in_text(text)
        return re.sub(r"""(?<=["'`])[^"'`\n]{4,}(?=["'`])""", lambda match: self._if_known(match[0]), text)

    def wherever_known(self, template: str) -> str:
        """Replaces the credentials found so far in places that did not give them away."""
        if self._recurring is None:
            values = [value for value in self._templates if len(value) >= _MIN_RECURRING and not _is_a_word(value)]
            self._recurring = re.compile("|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "(?!)")
        recurring = self._recurring
        return _outside_placeholders(template, lambda text: recurring.sub(lambda hit: self._templates[hit[0]], text))

    def _if_known(self, text: str) -> str:
        return text if names_a_secret(text) else self._templates.get(text, text)

    def _hide_named_value(self, match: re.Match[str]) -> str:
        name = unquote_plus(match["name"])
        if not holds_a_secret(name, match["value"]):
            return match[0]
        return match[0][: match.start("value") - match.start()] + self.in_header(name, match["value"])

    def _hide_named_number(self, match: re.Match[str]) -> str:
        return self._hide_named_value(match) if is_credential_name(match["name"]) else match[0]

    def _stand_in(self, name: str, value: str) -> str:
        if value not in self._templates:
            variable = "_".join(word.upper() for word in _WORD.findall(name)) or "SECRET"
            variable = self._names.unique(f"API_{variable}" if variable in _SHELL_VARIABLES else variable)
            self.origins[variable] = f"{name} in {self.place}"
            self._templates[value] = placeholder(f"env.{variable}")
            self._recurring = None
        return self._templates[value]


def _is_a_word(value: str) -> bool:
    """Such as the password "password", which is also in paths and messages."""
    return value.isalpha() and value[1:].islower() and len(value) < 13


def _outside_placeholders(template: str, change: Callable[[str], str]) -> str:
    pieces = PLACEHOLDER.split(template)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)
