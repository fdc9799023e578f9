"""XPath gives what libxml2 gives, for seeded random paths on random documents, and for HTML as people write it."""

import math
import random

import pytest
from lxml import etree, html

from klaus.core.values import MISSING
from klaus.lang.xpath.documents import parse_html, parse_xml
from klaus.lang.xpath.path import compile_xpath

NAMES = ("a", "b", "c")
TEXTS = ("", "1", "2", " 2 ", "10", "x", "x &amp; y", "1.5", "<![CDATA[<x>]]>", "é", "x<!-- c -->y")


def element(chance, depth):
    name = chance.choice(NAMES)
    attributes = "".join(f' {key}="{chance.choice("12x")}"' for key in ("id", "k") if chance.random() < 0.5)
    children = [element(chance, depth - 1) for _ in range(chance.randrange(4) if depth else 0)]
    return f"<{name}{attributes}>{chance.choice(TEXTS)}{chance.choice(TEXTS[:3]).join(children)}</{name}>"


def operand(chance, depth):
    return chance.choice(
        [
            lambda: chance.choice(["1", "2", "'2'", "'x'", "1.5", "-1", "''"]),
            lambda: chance.choice([".", "@id", "@k", "text()", "position()", "last()", "last() - 1", "local-name()"]),
            lambda: relative(chance, depth),
            lambda: f"count({relative(chance, depth)})",
            lambda: f"{chance.choice(['normalize-space', 'string-length', 'string'])}({relative(chance, depth)})",
            lambda: f"not({relative(chance, depth)})",
            lambda: f"/*/{chance.choice(NAMES)}",
        ]
    )()


def predicate(chance, depth):
    left, right = operand(chance, depth), operand(chance, depth)
    return chance.choice(
        [
            chance.choice(["1", "2", "last()"]),
            left,
            f"{left} {chance.choice(['=', '!=', '<', '<=', '>', '>=', 'and', 'or'])} {right}",
            f"{chance.choice(['contains', 'starts-with'])}({left}, {right})",
        ]
    )


def relative(chance, depth):
    path = ""
    for number in range(chance.randint(1, 2)):
        path += chance.choice(["/", "//"]) if number else ""
        path += chance.choice([*NAMES, "*"])
        if depth and chance.random() < 0.5:
            path += f"[{predicate(chance, depth - 1)}]"
    return path + chance.choice(["", "", "", "/@id", "/@*", "/text()", "//text()", "/../*"])


def whole(chance):
    path = chance.choice(["/", "//", "//"]) + relative(chance, 2)
    return chance.choice([path, path, path, f"count({path})", f"({path})[2]", f"{path} | //c", f"{path} = 2"])


def plain(found):
    if isinstance(found, list):
        return [str(each) if isinstance(each, str) else each.xpath("string()") for each in found]
    return MISSING if isinstance(found, float) and math.isnan(found) else found


@pytest.mark.parametrize("seed", range(4))
def test_random_paths(seed):
    chance, matched = random.Random(seed), 0
    for _ in range(30):
        text = element(chance, 3)
        ours, theirs = parse_xml(text), etree.fromstring(text)
        for path in (whole(chance) for _ in range(50)):
            expected = plain(theirs.xpath(path))
            found = compile_xpath(path).select(ours)
            if found is MISSING and expected == []:
                assert path.startswith("/") and path[1] != theirs.tag, "only a wrong root is missing and not empty"
            else:
                assert found == expected, (path, text)
            matched += bool(expected)
    assert matched > 300


PAGE = """<!DOCTYPE html><html><head><title>A &amp; B</title><meta name=csrf content='x"y'>
<script>if (a < b) { document.write("<p>") }</script></head><body>
<H1 CLASS="top">Caf&eacute; &#8364;5</H1><p>one<p>two<br>lines
<ul><li>a<li>b<ul><li>c</ul><li><a href="/x?a=1&amp;b=2">d</a></ul>
<table><tr><th>n<th>v<tr><td>1<td>x<tr><td>2<td>y</table><dl><dt>k<dd>v<dt>l<dd>w</dl></span>
<form><input name=q value=7><select><option>s<option value=t>t</select></form><!-- <p>no</p> --></body></html>"""


@pytest.mark.parametrize(
    "path",
    [
        *("//title", "//meta/@content", "//script", "//h1[@class='top']", "/html/body/p", "//p[2]/text()"),
        *("/html/body/ul/li", "//li/ul/li", "//a/@href", "//tr[td = 2]/td[2]", "//th", "count(//tr)", "//dd"),
        *("//input[@name='q']/@value", "//form/select/option", "count(//*)"),
    ],
)
def test_html(path):
    expected = plain(html.fromstring(PAGE).xpath(path))
    assert expected
    assert compile_xpath(path).select(parse_html(PAGE)) == expected
