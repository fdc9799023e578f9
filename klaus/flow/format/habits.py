"""Words that people bring from Postman, Tavern, Hurl and HTTP libraries, and what klaus calls the same things."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

# By the klaus key. Foreign words are in lower case, without separators. One counts only where its key may stand.
_FOREIGN_KEYS = {
    "steps": "stages tests requests items item entries scenario",
    "name": "testname title id key",
    "vars": "variables variable",
    "tags": "marks labels",
    "env": "environment",
    "needs": "depends dependson requires setup before",
    "finally": "teardown cleanup after",
    "request": "http req call",
    "ws": "websocket",
    "assert": "expect expected response asserts assertions validate check checks test tests verify",
    "capture": "save captures extract store",
    "retry": "retries maxretries",
    "if": "when condition",
    "with": "vars variables args",
    "url": "uri endpoint path",
    "query": "params queryparams querystringparams parameters qs searchparams",
    "body": "json data payload raw jsonpath",
    "form": "formparams urlencoded",
    "multipart": "files formdata multipartformdata",
    "bodyFile": "filebody file",
    "auth": "authorization basicauth",
    "bearer": "token",
    "timeoutMs": "timeout",
    "followRedirects": "allowredirects location",
    "status": "statuscode code",
    "bodyText": "text",
    "bodySchema": "schema jsonschema",
    "duration": "responsetime elapsed",
    "path": "jsonpath jmespath json",
    "equals": "eq eql == is value expected be",
    "notEquals": "ne neq !=",
    "gt": "> above greaterthan",
    "gte": ">= ge least atleast",
    "lt": "< below lessthan",
    "lte": "<= le most atmost",
    "regex": "matches match pattern",
    "length": "len count size lengthof",
    "oneOf": "in",
    "type": "isnumber isinteger isfloat isstring isboolean iscollection islist isobject",
    "format": "isuuid isisodate",
}
_KEYS_THAT_NAME_A_KIND = ("type", "kind", "scheme")
_FOREIGN_VARIABLES = {
    "{{newUuid}}": "$guid $uuid $randomUUID $random.uuid",
    "{{newTimestamp}}, which is in milliseconds": "$timestamp",
    "{{newDate}}": "$isoTimestamp $datetime",
    "{{randomInt}}": "$randomInt",
    "{{randomEmail}}": "$randomEmail $randomExampleEmail",
    "{{randomWord}}": "$randomWord $randomUserName",
    "{{env.NAME}}": "$processEnv $dotenv",
}


def klaus_key(word: str, allowed: Container[str]) -> str | None:
    plain = word.lower().replace("_", "").replace("-", "")
    return next((key for key, words in _FOREIGN_KEYS.items() if key in allowed and plain in words.split()), None)


def kind_named_by(key: str, value: object, allowed: Iterable[str]) -> str | None:
    """Other tools write `type: bearer` beside a kind's settings, where klaus has them under `bearer`."""
    if key not in _KEYS_THAT_NAME_A_KIND or not isinstance(value, str):
        return None
    return next((name for name in allowed if name.lower() == value.lower()), None)


def klaus_variable(name: str) -> str | None:
    return next((ours for ours, names in _FOREIGN_VARIABLES.items() if name.partition(" ")[0] in names.split()), None)
