import pytest

from klaus.core.errors import ExpressionError
from klaus.lang.selection import UnreadableError
from klaus.lang.xpath.documents import parse_html, parse_xml
from klaus.lang.xpath.path import compile_xpath

SOAP = '<s:Envelope xmlns:s="urn:s" xmlns="urn:d"><s:Body s:id="1"><Price>5</Price></s:Body></s:Envelope>'


@pytest.mark.parametrize(
    ("path", "found"),
    [("/Envelope/Body/Price", ["5"]), ("//s:Body/@id", ["1"]), ("//t:Body", []), ("count(//@*)", 1), ("/", ["5"])],
)
def test_a_name_without_a_prefix_is_in_any_namespace(path, found):
    assert compile_xpath(path).select(SOAP) == found


@pytest.mark.parametrize(
    "path",
    [
        *("//a/following-sibling::b", "//a[", "//a[0]", "//a/", "sum(//a)", "//a[b='x]", "count(1)", "$x", "//"),
        *("//comment()", "//a[1 * 2]", "contains(//a)", "'a'/b", "//a b", "(" * 600 + "a" + ")" * 600, " "),
    ],
)
def test_what_is_not_supported_is_refused(path):
    with pytest.raises(ExpressionError):
        compile_xpath(path)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "declares an entity"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "file:///none">]><a/>', "declares an entity"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a>&unknown;</a>', "does not define"),
        ("<a>" * 300 + "</a>" * 300, "nested deeper"),
        ("<a><b></a>", "mismatched tag"),
    ],
    ids=range(5),
)
def test_xml_that_is_refused(text, reason):
    with pytest.raises(UnreadableError, match=reason):
        parse_xml(text)


def test_bytes_are_in_the_declared_encoding():
    document = parse_xml('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>'.encode("latin-1"))
    assert compile_xpath("/a").select(document) == ["é"]


def test_html_that_never_closes_its_elements():
    assert compile_xpath("count(//b)").select(parse_html("<b>x" * 5000)) == 5000
