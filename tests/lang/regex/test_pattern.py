import pytest

from klaus.core.errors import ExpressionError
from klaus.lang.regex.pattern import compile_regex


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("^ok$", "ok\n"),
        (r"\d", "３"),
        (r"\w", "é"),
        (r"é\b", "é "),
        ("^.$", "\r"),
        ("^.$", "\u2028"),
        ("^.$", "😀"),
        ("^a{,2}$", "aa"),
        ("[]a]", "a"),
        (r"\Aa\Z", "a"),
        (r"\s", "\x1c"),
        (r"\p{L}", "a"),
        (r"^(?:(a)|b)+\1$", "aba"),
    ],
)
def test_what_only_python_would_match(source, text):
    assert not compile_regex(source).test(text)
    assert compile_regex(source).search(text) is None


@pytest.mark.parametrize(
    ("source", "text", "found"),
    [
        (r"\s+", "a\xa0\ufeff", ("\xa0\ufeff",)),
        (r"(?<y>a)\k<y>", "baa", ("aa", "a")),
        ("[^]", "\n", ("\n",)),
        (r"^[\w-.]+$", "a-b.c", ("a-b.c",)),
        (r"\cJ\e\101", "\neA", ("\neA",)),
        ("a{,2}", "a{,2}", ("a{,2}",)),
        ("[[&&~~||]+", "[&~|", ("[&~|",)),
        (r"\B", "", ("",)),
        ("^(..)!", "😀!", ("😀!", "😀")),
        (r"(a)?\1b", "b", ("b", None)),
        (r"(?<=id:\s*)\d+", "7 id:  42", ("42",)),
        (r"(?<=(\d+)(\d+))$", "1053", ("", "1", "053")),
        ("(?:(a)|b)+", "ab", ("ab", None)),
        ("(a*)*", "b", ("", None)),
        (r"(\w[ab]{0,2})+?[ab]", "baa", ("baa", "ba")),
        ("a{0,99999999999999999999}", "aa", ("aa",)),
    ],
)
def test_matches_and_groups_are_javascripts(source, text, found):
    assert compile_regex(source).test(text)
    assert compile_regex(source).search(text) == found


@pytest.mark.parametrize(
    ("source", "matching", "other"),
    [
        ("^.$", "😀", "ab"),
        (r"^\p{Letter}+$", "é東𝐀", "é1"),
        (r"^\P{Lu}$", "a", "Ж"),
        (r"^[\p{gc=Nd}\-]+$", "３-4", "Ⅳ"),
        (r"^\u{1F600}\ud83d\ude00$", "😀😀", "😀"),
        (r"\p{Assigned}", "a", "\U00050000"),
    ],
)
def test_unicode_mode(source, matching, other):
    regex = compile_regex(source, unicode=True)
    assert regex.test(matching)
    assert not regex.test(other)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("ab(", r'/ab\(/ at column 3: this "\(" is never closed'),
        ("😀)", "column 2: .*closes nothing"),
        ("[a", "never closed"),
        ("(?i)a", "no inline flags"),
        ("(?P<n>a)", r"\(\?<name>"),
        ("a++", "column 3: .*nothing to repeat"),
        ("a{2,1}", "out of order"),
        ("[z-a]", "out of order"),
        ("a\\", "ends in a backslash"),
        ("(?<n>a)(?<n>b)", 'two groups are named "n"'),
        (r"(?<n>a)\k<m>", 'no group is named "m"'),
        pytest.param("(" * 41 + ")" * 41, "limit of 40", id="deep"),
        pytest.param("()" * 1001, "limit of 1,000", id="groups"),
        pytest.param("a" * 100_001, "limit of 100,000", id="long"),
    ],
)
def test_refusals_give_the_place_and_the_cause(source, message):
    with pytest.raises(ExpressionError, match=message):
        compile_regex(source)


@pytest.mark.parametrize("source", [r"\p{Script=Greek}", r"\p{Nope}", r"[\w-.]", r"\e", "a{", r"\1", r"\u{110000}"])
def test_unicode_mode_is_strict(source):
    with pytest.raises(ExpressionError):
        compile_regex(source, unicode=True)


def test_patterns_at_the_limits_work():
    assert compile_regex("(x|y" * 40 + ")?" * 40).test("yyx")
    assert compile_regex("^" + "[\u0100-\ufffe]" * 5000).test("東" * 5000)
