"""The keywords that judge a value without the help of a subschema."""

from __future__ import annotations

import operator

from klaus.core.errors import did_you_mean
from klaus.core.values import Exact, equal, identity, is_integer, is_number, to_decimal, to_json, type_name
from klaus.lang.jsonschema.formats import INTEGER_FORMATS, STRING_FORMATS
from klaus.lang.jsonschema.nodes import ALL_TYPES, NUMBERS, SchemaRule, reject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import Json, Number
    from klaus.lang.jsonschema.compiler import Builder, Site
    from klaus.lang.jsonschema.nodes import Fault, Test

_PYTHON_TYPES: dict[str, Sequence[type]] = {
    "string": (str,),
    "number": NUMBERS,
    "integer": (int,),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
_DIALECTS = ("/draft/2020-12/", "/draft/2019-09/", *(f"/draft-0{n}/" for n in "4567"), ".org/schema", "/oas/3.")


def _plain(types: Sequence[type], test: Test, message: str, **parameters: Json) -> SchemaRule:
    return SchemaRule(types, test, lambda _: [(message, parameters)])


def _dialect(site: Site) -> None:
    if not any(mark in site.text() for mark in _DIALECTS):
        raise site.error(f'"{site.value}" is not a supported dialect: use 2020-12 or draft-07')


def _type(site: Site) -> SchemaRule:
    names = site.value if type(site.value) is list and site.value else [site.value]
    for name in names:
        if name is None:
            raise site.error('null is not the name of a type: write "null", in quotes')
        if type(name) is not str or name not in _PYTHON_TYPES:
            raise site.error(f"{to_json(name)} is not a type{did_you_mean(str(name), _PYTHON_TYPES)}")
    allowed = {kind for name in names for kind in _PYTHON_TYPES[name]}
    wanted, parameters = " or ".join(names), {"type": site.value}
    return SchemaRule(
        [kind for kind in ALL_TYPES if kind not in allowed],
        is_integer if int in allowed and Exact not in allowed else reject,
        lambda value: [(f"must be {wanted}, not {type_name(value)}", parameters)],
    )


def _shortened(value: Json) -> str:
    text = to_json(value)
    return text if len(text) <= 120 else f"{text[:120]}..."


def _const(site: Site) -> SchemaRule:
    wanted = site.value
    message = f"must be equal to {_shortened(wanted)}"
    return _plain(ALL_TYPES, lambda value: equal(value, wanted), message, allowedValue=wanted)


def _enum(site: Site) -> SchemaRule:
    choices = site.expect(type(site.value) is list, "a list")
    allowed = frozenset(map(identity, choices))
    return SchemaRule(
        ALL_TYPES,
        lambda value: (value if type(value) is str else identity(value)) in allowed,
        lambda _: [(f"must be one of {_shortened(choices)}", {"allowedValues": choices})],
    )


def _bound(sign: str, holds: Callable[[Json, Json], object]) -> Builder:
    def build(site: Site) -> SchemaRule:
        limit = site.expect(is_number(site.value), "a number")
        return _plain(
            NUMBERS, lambda value: holds(value, limit), f"must be {sign} {limit}", comparison=sign, limit=limit
        )

    return build


def _scaled(number: Number) -> tuple[int, int]:
    """The digits as a whole number, and the power of ten by which to multiply them."""
    decimal = to_decimal(number)
    _, digits, exponent = decimal.as_tuple()
    return int(type(decimal)((0, digits, 0))), int(exponent)


def _is_multiple(value: Number, divisor: Number) -> bool:
    if type(value) is int and type(divisor) is int:
        return value % divisor == 0
    (digits, power), (unit, unit_power) = _scaled(value), _scaled(divisor)
    if power >= unit_power:
        return digits * pow(10, power - unit_power, unit) % unit == 0
    return bool(digits % (unit * 10 ** min(unit_power - power, digits.bit_length())) == 0)


def _multiple_of(site: Site) -> SchemaRule:
    divisor = site.expect(is_number(site.value) and site.value > 0, "a number above 0")
    return _plain(
        NUMBERS, lambda value: _is_multiple(value, divisor), f"must be multiple of {divisor}", multipleOf=divisor
    )


def _size(kind: type, unit: str) -> Builder:
    def build(site: Site) -> SchemaRule:
        limit = site.count()
        if site.keyword.startswith("min"):
            return _plain(
                [kind], lambda value: limit <= len(value), f"must NOT have fewer than {limit} {unit}", limit=limit
            )
        return _plain([kind], lambda value: limit >= len(value), f"must NOT have more than {limit} {unit}", limit=limit)

    return build


def _pattern(site: Site) -> SchemaRule:
    source = site.text()
    return _plain([str], site.pattern(source), f'must match pattern "{source}"', pattern=source)


def _format(site: Site) -> SchemaRule | None:
    name = site.text()
    message = f'must match format "{name}"'
    if name in INTEGER_FORMATS:
        limit = INTEGER_FORMATS[name]
        return _plain(NUMBERS, lambda value: -limit <= value < limit, message, format=name)
    return _plain([str], STRING_FORMATS[name](), message, format=name) if name in STRING_FORMATS else None


def _duplicates(items: list[Json]) -> list[Fault]:
    first_at: dict[object, int] = {}
    for index, item in enumerate(items):
        first = first_at.setdefault(identity(item), index)
        if first != index:
            return [(f"must NOT have duplicate items ({first} and {index} are identical)", {"i": index, "j": first})]
    return []


def _unique_items(site: Site) -> SchemaRule | None:
    wanted = site.expect(type(site.value) is bool, "true or false")
    return SchemaRule([list], lambda items: not _duplicates(items), _duplicates) if wanted else None


def _required(site: Site) -> SchemaRule:
    names = site.names(site.value)
    needed = frozenset(names)
    return SchemaRule(
        [dict],
        lambda value: value.keys() >= needed,
        lambda value: [
            (f"must have required property '{name}'", {"missingProperty": name}) for name in names if name not in value
        ],
    )


def _checked_count(site: Site) -> None:
    site.count()


ASSERTIONS: dict[str, Builder] = {
    "$schema": _dialect,
    "type": _type,
    "const": _const,
    "enum": _enum,
    "required": _required,
    "minimum": _bound(">=", operator.ge),
    "maximum": _bound("<=", operator.le),
    "exclusiveMinimum": _bound(">", operator.gt),
    "exclusiveMaximum": _bound("<", operator.lt),
    "multipleOf": _multiple_of,
    "minLength": _size(str, "characters"),
    "maxLength": _size(str, "characters"),
    "minItems": _size(list, "items"),
    "maxItems": _size(list, "items"),
    "minProperties": _size(dict, "properties"),
    "maxProperties": _size(dict, "properties"),
    "minContains": _checked_count,
    "maxContains": _checked_count,
    "pattern": _pattern,
    "format": _format,
    "uniqueItems": _unique_items,
}
