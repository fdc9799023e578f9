import base64
import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest

from klaus.core.values import to_json
from klaus.secrets import policy
from klaus.secrets.locator import find_places
from klaus.secrets.masking import Secrets
from klaus.secrets.policy import is_credential_name
from klaus.secrets.spellings import spell, spellings


def knowing(*values):
    secrets = Secrets()
    for value in values:
        secrets.add(value)
    return secrets


@pytest.mark.parametrize(
    "name",
    [
        "password",
        "newPassword",
        "db_password",
        "client_secret",
        "token",
        "access_token",
        "refreshToken",
        "apiKey",
        "X-Api-Key",
        "Authorization",
        "Proxy-Authorization",
        "Set-Cookie",
        "X-Auth-Token",
        "PRIVATE-TOKEN",
        "X-CSRF-Token",
        "user[password]",
        "AWS_SECRET_ACCESS_KEY",
    ],
)
def test_credential_names(name):
    assert is_credential_name(name)
    assert Secrets().mask(f"?{name}=abc") == f"?{name}=***"


def test_the_search_has_a_clue_for_every_name():
    names = {*policy.WHOLE_NAMES, *policy.ENDINGS, *policy.LAST_WORDS, *policy.HINTING_WORDS}
    names.update(f"{kind}Key" for kind in policy.KINDS_OF_KEY)
    assert [name for name in names if not policy.holds_credential(name, "a1b2c3d4e5f6")] == []
    assert [name for name in names if not find_places(f'{{"{name}":"a1b2c3d4e5f6"}}')] == []


@pytest.mark.parametrize(
    "name",
    [
        "max_tokens",
        "token_type",
        "nextPageToken",
        "X-Next-Page-Token",
        "Idempotency-Key",
        "key",
        "author",
        "passenger",
        "secretary",
    ],
)
def test_ordinary_names(name):
    assert not is_credential_name(name)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ('{"password":"abc"}', '{"password":"***"}'),
        ('{"Token" : "a\\"b\\\\", "n": 1}', '{"Token" : "***", "n": 1}'),
        ('{"password":1234}', '{"password":"***"}'),
        ('{"password":null,"token":true,"secret":""}', '{"password":null,"token":true,"secret":""}'),
        ('{"Authorization":"Bearer abc"}', '{"Authorization":"Bearer ***"}'),
        ('{"cookie":"theme=dark; sid=1","sky":"dark"}', '{"cookie":"theme=***; sid=***","sky":"dark"}'),
        (
            '{"set-cookie":"a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT; Path=/, b=2; HttpOnly"}',
            '{"set-cookie":"a=***; Expires=Wed, 21 Oct 2026 07:28:00 GMT; Path=/, b=***; HttpOnly"}',
        ),
        ('{"url":"http://kim:pw1@h/p?token=t1&page=2"}', '{"url":"http://kim:***@h/p?token=***&page=2"}'),
        ('{"data":"{\\"token\\":\\"abc\\",\\"n\\":1}"}', '{"data":"{\\"token\\":\\"***\\",\\"n\\":1}"}'),
        ('{"body":"a=1\\npassword=xy\\nb=2"}', '{"body":"a=1\\npassword=***\\nb=2"}'),
        ('{"password":["This field is required."]}', '{"password":["This field is required."]}'),
        ('{"token":{"value":"a1b2c3d4e5","type":"bearer"}}', '{"token":{"value":"***","type":"bearer"}}'),
        ('{"password":{"value":"horse"}}', '{"password":{"value":"***"}}'),
        (
            '{"secret":{"secretName":"web-v2-frontend"},"pass":97}',
            '{"secret":{"secretName":"web-v2-frontend"},"pass":97}',
        ),
        ('{"password":"Password","PasswordHelp":"?"}', '{"password":"***","PasswordHelp":"?"}'),
        ('"/x?to=%2Fcb%3Faccess_token%3Dabc%26n%3D1"', '"/x?to=%2Fcb%3Faccess_token%3D***%26n%3D1"'),
        ('"/x?to=%252Fcb%253Ftoken%253Dabc%2526n"', '"/x?to=%252Fcb%253Ftoken%253D***%2526n"'),
        ('{"token":"a1b2c3d4e5","link":"/x/a1b2c3d4e5"}', '{"token":"***","link":"/x/***"}'),
    ],
)
def test_values_in_the_places_of_credentials(text, masked):
    assert Secrets().mask_json(text) == masked


def test_json_stays_json_whatever_the_secret_looks_like():
    secrets = knowing("true", "1234", "nabc", '","', "001b")
    text = '{"a":true,"b":"true","c":912345,"d":"\\nabc","1234":["x","y"],"e":"\\u001b"}'
    assert secrets.mask_json(text) == '{"a":true,"b":"***","c":"***","d":"\\nabc","***":["x","y"],"e":"\\u001b"}'


def test_overlapping_secrets_leave_no_part_behind():
    assert knowing("abcdef", "defghi").mask("<abcdefghi>") == "<******>"


def test_a_secret_in_any_encoding_is_masked_and_json_stays_valid():
    chance = random.Random(7)
    for _ in range(300):
        secret = "".join(chance.choices(string.printable + "é東🙂", k=6)) + "Kernel" + chance.choice('"\\/&x')
        user = "u" * chance.randint(1, 5)
        basic = base64.b64encode(f"{user}:{secret}".encode()).decode()
        forms = [secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret), to_json(to_json(secret))]
        forms.append(json.dumps(secret).replace("/", "\\/"))
        masked = json.loads(knowing(secret).mask_json(to_json({secret: forms, "basic": basic})))
        assert "Kernel" not in to_json(masked), secret
        assert "***" in masked["basic"]
        assert all(spell(secret, form) == spelling for spelling, form in spellings(secret).items())


def test_thousands_of_secrets_are_all_found():
    tokens = [f"tok_{number:012}" for number in range(3000)]
    text = to_json({"items": [{"token": token, "link": f"/t/{token}"} for token in tokens], "pin": "x9z1"})
    masked = json.loads(knowing("x9z1").mask_json(text))
    assert masked == {"items": [{"token": "***", "link": "/t/***"}] * 3000, "pin": "***"}


@pytest.mark.parametrize("echo", ["hunter2%20é/%2Bx", "hunter2+%c3%a9\\/+x", "hunter2&#32;\\u00E9%252F&#x2b;x"])
def test_a_secret_is_masked_however_a_server_mixes_its_escapes(echo):
    assert knowing("hunter2 é/+x").mask(f"?q={echo}&hunter2") == "?q=***&hunter2"


def test_tokens_in_html_forms_are_masked():
    page = """<input value='a1' name='_token'><meta name="csrf-token" content="b2"/><input name="q" value="c3">"""
    masked = page.replace("a1", "***").replace("b2", "***")
    assert Secrets().mask(page) == masked
    assert Secrets().mask_json(to_json([page])) == to_json([masked])


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("user,password\nkim,pw1\nbo,\nal,p\\w\n", "user,password\nkim,***\nbo,\nal,***\n"),
        ("token,id,api_key\r\nt1,7,k1", "token,id,api_key\r\n***,7,***"),
        ('"user","password","note"\n"kim, j","p,""w","a\nb"\n', '"user","password","note"\n"kim, j","***","a\nb"\n'),
        ('"user","password"\r\n"kim","pw"', '"user","password"\r\n"kim","***"'),
        ("Give your name, password\nand so, on", None),
        ("password\nreset", None),
        ("a\nname,password\nx,y", None),
    ],
)
def test_a_column_of_csv(text, masked):
    assert Secrets().mask(text) == (masked or text)
    assert Secrets().mask_value({"body": text, "n": "a,b"}) == {"body": masked or text, "n": "a,b"}


def test_what_one_heir_learns_reaches_neither_another_nor_the_origin():
    origin = knowing("plum-tart-1")
    first, second = origin.copy(), origin.copy()
    first.add("fig-roll-22")
    origin.add("pear-pie-333")
    text = "plum-tart-1 fig-roll-22 pear-pie-333"
    assert first.mask(text) == "*** *** pear-pie-333"
    assert second.mask(text) == "*** fig-roll-22 pear-pie-333"
    assert origin.mask(text) == "*** fig-roll-22 ***"


def test_a_key_in_a_query_is_masked_unless_it_reads_as_a_records_name():
    assert Secrets().mask("/?key=abcdef123456") == "/?key=***"
    assert Secrets().mask("/?key=order-20250101") == "/?key=order-20250101"


def test_what_one_heir_learns_reaches_neither_its_source_nor_another_heir():
    source = knowing("known-to-all")
    first, second = source.copy(), source.copy()
    first.add("first-learnt", name="own")
    source.add("source-learnt")
    second.inherit(knowing("another-flows"))
    text = "known-to-all first-learnt source-learnt another-flows"
    assert source.mask(text) == "*** first-learnt *** another-flows"
    assert first.mask(text) == "*** *** source-learnt another-flows"
    assert second.mask(text) == "*** first-learnt source-learnt ***"
    assert (first.by_name, second.by_name) == ({"own": "first-learnt"}, {})
