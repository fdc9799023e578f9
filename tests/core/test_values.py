import random

import pytest

from klaus.core.values import MAX_DEPTH, Exact, Verbatim, encode, equal, parse_json, to_json, to_text


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("1.0", "1"),
        ("-0.0", "0"),
        ("2.50", "2.5"),
        ("1E2", "100"),
        ("0.00001", "0.00001"),
        ("1e-7", "1e-7"),
        ("1e16", "10000000000000000"),
        ("1e21", "1e+21"),
        ("1.5e400", "1.5e+400"),
        ("9007199254740993", "9007199254740993"),
        ("9007199254740993.0", "9007199254740993"),
        ("0.10000000000000000001", "0.10000000000000000001"),
    ],
)
def test_numbers_are_written_as_read_and_made_text_in_javascript_layout(text, written):
    numbers, plain = parse_json(f"[{text}]"), parse_json(f"[{written}]")
    assert to_json(numbers) == f"[{text}]"
    assert to_text(numbers) == f"[{written}]"
    assert (numbers, hash(numbers[0]), bool(numbers[0])) == (plain, hash(plain[0]), bool(plain[0]))


def test_every_double_survives_a_round_trip():
    chance = random.Random(1)
    for _ in range(2000):
        number = chance.uniform(-1, 1) * 10 ** chance.randint(-30, 30)
        assert float(to_json(parse_json(repr(number)))) == number


def test_long_decimals_compare_exactly():
    near = parse_json("0.10000000000000000001")
    assert isinstance(near, Exact)
    assert not equal(near, 0.1)
    assert 0.1 < near < 0.2
    assert equal(parse_json("1e21"), 10**21)


def test_true_is_not_one_at_any_depth():
    assert not equal({"a": [True]}, {"a": [1]})
    assert equal({"a": [1], "b": None}, {"b": None, "a": [1]})


@pytest.mark.parametrize("text", ["NaN", "[Infinity]", "1e9999999", "[" * 5000 + "]" * 5000])
def test_what_is_not_json_within_limits_is_a_value_error(text):
    with pytest.raises(ValueError, match=r"JSON|limit"):
        parse_json(text)


def test_the_depth_limit_is_exact_and_ignores_brackets_in_strings():
    assert parse_json("[" * MAX_DEPTH + '"[[["' + "]" * MAX_DEPTH)
    assert parse_json(f'"{"[" * 5000}"') == "[" * 5000
    with pytest.raises(ValueError, match="256 levels"):
        parse_json("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1))


def test_verbatim_text_is_spliced_in_and_a_lone_surrogate_is_escaped():
    assert to_json({"a": Verbatim("[1, 2]"), "b": "é"}) == '{"a":[1, 2],"b":"é"}'
    assert encode(to_json(parse_json('"\\ud83d"'))) == b'"\\ud83d"'


@pytest.mark.parametrize("text", ["0.00001", "-0.000012", "0.0001", "1.00005", "12.25", "0.1234567890123456789"])
def test_a_fraction_is_written_as_it_was_read(text):
    assert to_json(parse_json(text)) == text


def test_a_stored_figure_can_be_calculated_with_however_it_is_spelt():
    figure = parse_json("2.0")
    assert (3 * figure, figure + figure, 5 - figure, figure / 4, 1 / figure) == (6, 4, 3, 0.5, 0.5)
    assert (round(figure), int(figure), f"{figure:g} {figure}") == (2, 2, "2 2.0")
