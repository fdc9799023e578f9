"""Random values and dates, from variables and from scripts, as they arrive at a server."""

import re
import time

import pytest
from support.importing import Imported, collection, item, rows

DAY = 86_400


def near(offset, per_second=1):
    return lambda text: abs(int(text) / per_second - time.time() - offset) < 60


def on_day(offset, layout):
    """A minute either way, in case of midnight."""
    return lambda text: text in {time.strftime(layout, time.gmtime(time.time() + offset + s)) for s in (-60, 0)}


def like(pattern):
    return re.compile(pattern).fullmatch


VARIABLES = {
    "$timestamp": near(0),
    "$timestamp -3 h": near(-3 * 3600),
    "$datetime 'DD MMM YY' 1 w": on_day(7 * DAY, "%d %b %y"),
    "$datetime rfc1123": like(r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT"),
    "$randomInt": like(r"\d{1,3}"),
    "$randomInt -3 -1": like("-[23]"),
    "$random.integer(10, 20)": like(r"1\d"),
    "$random.alphanumeric(20)": like(r"[^\W_]{20}"),
    "$randomBoolean": like("true|false"),
    "$randomEmail": like(r"\w+@example\.com"),
    "$randomFullName": like(r"\w+ \w+"),
    "$randomPhoneNumber": like(r"\d{3}-\d{3}-\d{4}"),
    "$randomHexColor": like("#[0-9a-f]{6}"),
    "$randomPrice": like(r"\d+\.00"),
}
SCRIPTS = {
    "v = 'u' + Math.floor(Math.random() * 10)": like(r"u\d"),
    "v = Math.floor(Math.random() * (99 - 90 + 1)) + 90": like(r"9\d"),
    "v = Math.floor(100 + Math.random() * 900)": like(r"[1-9]\d\d"),
    "v = Math.ceil(Math.random() * 2)": like("[12]"),
    "v = parseInt(Math.random() * 2)": like("[01]"),
    "v = _.random(5, 6)": like("[56]"),
    "v = `${Math.random()}`": like(r"0\.\d+"),
    "v = Math.random().toString(36).substring(2, 8) + '@a.test'": like(r"[a-z0-9]{6}@a\.test"),
    "v = Math.random().toString(36).substr(7)": like("[a-z0-9]{6}"),
    "const r = _.random(999999); v = r + '=' + r": like(r"(\d+)=\1"),
    "v = Math.floor(Date.now() / 1000) + 3600": near(3600),
    "v = new Date().getTime() - 5 * 60 * 1000": near(-300, 1000),
    "const d = new Date(); d.setDate(d.getDate() + 7); v = d.toISOString().slice(0, 10)": on_day(7 * DAY, "%Y-%m-%d"),
    "const d = new Date(), e = d; e.setUTCHours(d.getUTCHours() - 2); v = +d": near(-7200, 1000),
    "const moment = require('moment'); v = moment().add(3, 'days').format('YYYY/MM/DD')": on_day(3 * DAY, "%Y/%m/%d"),
    "v = JSON.stringify(moment().add(_.random(2, 2), 'days').format('MM-DD'))": on_day(2 * DAY, '"%m-%d"'),
    "const m = moment(); m.clone().add(1, 'd'); m.subtract(10, 'minutes'); v = m.unix()": near(-600),
}


def test_values_are_made_anew_in_the_same_form(klaus, serve):
    server = serve(lambda request: (200, {}, {}))
    items = [item("variable", server.url, header=rows(V="{{" + name + "}}")) for name in VARIABLES]
    for script in SCRIPTS:
        items.append(item("script", server.url, before=f"{script}; pm.globals.set('v', v)", header=rows(V="{{v}}")))
    assert klaus.run("import", klaus.write("s.json", collection(*items))).json["untranslated"] == []
    assert klaus.run("run", "api").code == 0
    expected = {**VARIABLES, **SCRIPTS}
    sent = dict(zip(expected, (request.headers["V"] for request in server.requests)))
    assert {name: sent[name] for name, is_right in expected.items() if not is_right(sent[name])} == {}


@pytest.mark.parametrize(
    "script",
    [
        "const v = moment().add(1, 'months').format('YYYY')",
        "const v = moment().format('Do MMM')",
        "const d = new Date(); d.setMonth(1); const v = d.toISOString()",
        "const d = new Date(); if (x) d.setDate(d.getDate() + 1); const v = d.toISOString()",
        "const v = new Date('2020-01-01').getTime()",
        "const v = Math.floor(Math.random() * 0)",
        "const v = pm.globals.get('n') * 2",
    ],
)
def test_what_no_filter_computes_is_noted_and_not_set(script):
    result = Imported(collection(item("a", "http://h/{{v}}", before=f"{script}; pm.globals.set('v', v)")))
    assert result.request["url"] == "http://h/{{v}}"
    assert "pm.globals.set" in result.notes[-1].source
