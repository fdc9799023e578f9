"""Random patterns and texts must get the same answers from klaus and from Node's RegExp."""

import json
import random
import shutil
import subprocess
import warnings

import pytest

from klaus.core.errors import ExpressionError
from klaus.lang.regex.pattern import compile_with_flags

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

# With the u flag, V8 also tries empty matches between the halves of a pair, so the standard's scan is spelt out.
ORACLE = """
const search = (regex, text) => {
  for (let at = 0; at <= text.length; at += regex.unicode && text.codePointAt(at) > 0xffff ? 2 : 1) {
    regex.lastIndex = at;
    const match = regex.exec(text);
    if (match) return [...match];
  }
  return null;
};
const answers = JSON.parse(require("fs").readFileSync(0, "utf8")).map(([source, flags, texts]) => {
  let regex;
  try { regex = new RegExp(source, flags + "y"); } catch { return "refused"; }
  return texts.map((text) => search(regex, text));
});
console.log(JSON.stringify(answers));
"""
ATOMS = r"a a a b b c A . \d \w \W \s \S [ab] [^a] [a-c1] [^] [] [\w-] é 😀 \n - \1 \2 \k<n>".split()  # noqa: SIM905
COUNTS = ["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{1,2}?", "{0}"]
OPENERS = ["(", "(", "(", "(?:", "(?:", "(?<n>", "(?=", "(?!", "(?<=", "(?<!"]
FRAGMENTS = [
    *"ab1089AckpuxBdDsSwW()[][]{}{}^$|*+?.,-<>=!:/_ &~#é😀\n\\\\\\\\",
    *r"(?: (?< (?<n> \k<n> (?= (?<= (?P< {1} {1,2} {,2} {2,1} [^ \c \x41 \u0061 \u{61} \ud83d \ude00 \0 \17".split(),  # noqa: SIM905
    *r"\p{L} \P{Lu} \p{gc=Nd} \p{Any} \b \- \A \Z && -- [[ [a- \w-".split(),  # noqa: SIM905
]
TEXT_CHARACTERS = "aaaaaabbbbcA1-_ \n\réÉ😀\u2028\xa0\ufeff\x1c３k{}\\\x01\x08ſ"


def well_formed(rng, depth=0):
    def term():
        if rng.random() < 0.12:
            return rng.choice(["^", "$", r"\b", r"\B"])
        if depth < 3 and rng.random() < 0.35:
            opener = rng.choice(OPENERS)
            return f"{opener}{well_formed(rng, depth + 1)})" + (
                "" if opener[2:] in ("<=", "<!") else rng.choice(COUNTS)
            )
        return rng.choice(ATOMS) + rng.choice(COUNTS)

    options = rng.choice([1, 1, 1, 2, 3])
    return "|".join("".join(term() for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))) for _ in range(options))


def jumble(rng):
    return "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 7)))


def make_case(rng, make_source):
    source = make_source(rng)
    flags = rng.choice(["", "", "", "", "u", "u", "ms", "" if set(source) & set("123k") else "i"])
    alphabets = [TEXT_CHARACTERS, "aab", source + "a"]
    return source, flags, ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(0, 6))) for _ in range(8)]


def our_answers(source, flags, texts):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            regex = compile_with_flags(source, flags)
    except ExpressionError:
        return "refused"
    found = [regex.search(text) for text in texts]
    assert [regex.test(text) for text in texts] == [groups is not None for groups in found]
    return [groups and list(groups) for groups in found]


def node_answers(cases):
    done = subprocess.run(["node", "-e", ORACLE], input=json.dumps(cases).encode(), capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize("make_source", [well_formed, jumble])
def test_random_patterns_agree(make_source):
    rng = random.Random(1)
    cases = [make_case(rng, make_source) for _ in range(1200)]
    expected = node_answers(cases)
    assert 50 < expected.count("refused") < 1000
    assert [(case, wanted) for case, wanted in zip(cases, expected) if our_answers(*case) != wanted] == []
