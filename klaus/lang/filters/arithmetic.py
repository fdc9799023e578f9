"""Filters on numbers. They work in decimals, so that 0.1 and 0.2 make 0.3."""

from __future__ import annotations

import re

from klaus.core.errors import ExpressionError
from klaus.core.values import parse_json_number, parse_number, plain_number, to_decimal, to_json
from klaus.lang.filters.filter import UnfitError
from klaus.lang.numbers import as_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from decimal import Decimal

    from klaus.core.values import Json, Number

MAX_DIGITS = 1000
_DIGITS_OF_ENDLESS_QUOTIENT = 28


def number(value: Json) -> Number:
    found = as_number(value)
    if found is None:
        raise UnfitError("a number")
    # Text that JSON could hold as it stands keeps its spelling, as 12.50 does.
    is_json = isinstance(value, str) and re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+", value)
    return parse_json_number(value) if is_json else found


def operand(argument: Json) -> Decimal:
    found = as_number(argument)
    if found is None:
        raise ExpressionError(f"a filter's argument {to_json(argument)} is not a number")
    return to_decimal(found)


def divisor(argument: Json) -> Decimal:
    if not operand(argument):
        raise ExpressionError("a filter cannot divide by zero")
    return operand(argument)


def places(argument: Json) -> int:
    found = plain_number(as_number(argument))
    if type(found) is not int or abs(found) > 100:
        raise ExpressionError(f'filter "round": {to_json(argument)} is not a number of decimal places up to 100')
    return found


def exactly(operation: str) -> Callable[[Json, Json], Number]:
    """`operation` is a method of decimal.Context."""

    def calculate(value: Json, argument: Json) -> Number:
        from decimal import Context, Inexact

        try:
            result = getattr(Context(MAX_DIGITS, traps=[Inexact]), operation)(
                to_decimal(number(value)), operand(argument)
            )
        except Inexact:
            raise UnfitError(f"a number that gives a result of at most {MAX_DIGITS} digits") from None
        return parse_number(str(result))

    return calculate


def divide(value: Json, argument: Json) -> Number:
    from decimal import Context, Inexact

    dividend, by = to_decimal(number(value)), divisor(argument)
    context = Context(MAX_DIGITS, traps=[])
    quotient = context.divide(dividend, by)
    if not quotient.is_finite():
        raise UnfitError("a number that can be divided by this one")
    if context.flags[Inexact]:
        quotient = Context(max(quotient.adjusted(), 0) + _DIGITS_OF_ENDLESS_QUOTIENT).plus(quotient)
    return parse_number(str(quotient))


def remainder(value: Json, argument: Json) -> Number:
    from decimal import Context, InvalidOperation

    try:
        return parse_number(str(Context(MAX_DIGITS).remainder(to_decimal(number(value)), divisor(argument))))
    except InvalidOperation:
        raise UnfitError(f"a number of at most {MAX_DIGITS} digits") from None


def rounded(value: Json, argument: Json = 0) -> Number:
    from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation

    unit = Decimal(1).scaleb(-places(argument))
    try:
        return parse_number(str(Context(MAX_DIGITS, ROUND_HALF_UP).quantize(to_decimal(number(value)), unit)))
    except InvalidOperation:
        raise UnfitError(f"a number of at most {MAX_DIGITS} digits") from None
