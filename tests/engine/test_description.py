"""The quick way of writing an exchange gives what the general one does."""

import pytest

from klaus.core.values import Verbatim, parse_json, to_json
from klaus.engine.description import written

HEADERS = {"X-Näme": 'a "quoted" \\ value', "accept": "*/*"}


@pytest.mark.parametrize("sent", [{}, {"body": "a=1\n"}, {"body": Verbatim('{"a":1.50}')}, {"bodyFile": "a.bin"}])
@pytest.mark.parametrize("body", ["", None, parse_json('{"n": [1.10, "é"]}'), Verbatim("[1e3]")])
@pytest.mark.parametrize("headers", [{}, HEADERS])
@pytest.mark.parametrize("more", [{}, {"error": "no"}])
def test_an_exchange_is_written_as_to_json_writes_it(sent, body, headers, more):
    request = {"method": "PUT", "url": 'http://api.test/"a"', "headers": headers, **sent}
    detail = {"request": request, "response": {"status": 200, "headers": headers, "body": body}, **more}
    assert written(detail) == to_json(detail)
