import json
import random
import re
import shlex

import pytest
from support.importing import Imported

from klaus.core.errors import UsageError
from klaus.importers.curl.commands import curl_request
from klaus.importers.curl.shell import split_commands
from klaus.lang.template import literal

ALPHABET = [*"ab1 '\"\\$`!^&|<>%;#(){}[]=@*\t\n", "é", "日", "😀", "{{", "%A%"]


def random_words(seed):
    chance = random.Random(seed)
    return ["".join(chance.choices(ALPHABET, k=chance.randint(0, 12))) for _ in range(chance.randint(1, 5))]


def ansi_quoted(word):
    def escape(match):
        return {"\\": "\\\\", "'": "\\'", "\n": "\\n"}.get(match[0]) or f"\\u{ord(match[0]):04x}"

    return "$'" + re.sub(r"[\\'\n\t!é]", escape, word) + "'"


def double_quoted(word):
    return '"' + re.sub(r'[\\"$`]', r"\\\g<0>", word) + '"'


def cmd_quoted(word):
    for_the_program = re.sub(r'(\\*)("|\Z)', lambda match: match[1] * 2 + (match[2] and '\\"'), word)
    return re.sub(r"[^\w\s]", r"^\g<0>", f'"{for_the_program}"').replace("\n", "^\n\n")


@pytest.mark.parametrize(
    ("quote", "gap"), [(shlex.quote, " \\\n  "), (ansi_quoted, " "), (double_quoted, "\t"), (cmd_quoted, " ^\n  ")]
)
def test_quoted_words_come_back(quote, gap):
    for seed in range(400):
        words = random_words(seed)
        (command,) = split_commands("curl " + gap.join(map(quote, words)))
        assert (command.words, command.ignored) == (["curl", *map(literal, words)], []), seed


def test_as_chrome_copies_for_bash_and_for_cmd():
    bash = r"""curl 'https://shop.test/api/cart?x=1&y=%20' \
      -H 'content-type: application/json' -H 'sec-ch-ua: "A";v="1"' \
      -b 'sid=abc123; theme=dark' \
      --data-raw $'{"note":"it\'s\u0021 {{x}}\\n"}'"""
    cmd = r"""curl ^"https://shop.test/api/cart?x=1^&y=^%^20^" ^
      -H ^"content-type: application/json^" -H ^"sec-ch-ua: ^\^"A^\^";v=^\^"1^\^"^" ^
      -b ^"sid=abc123; theme=dark^" ^
      --data-raw ^"^{^\^"note^\^":^\^"it's^! ^{^{x^}^}^\n^\^"^}^" """.replace("\n", "\r\n")
    for text in (bash, cmd, bash.replace("\n", "  \n"), cmd.replace("\r", "  \r")):
        result = Imported(text)
        assert result.flow["vars"] == {"baseUrl": "https://shop.test"}
        assert result.request == {
            "method": "POST",
            "url": "{{baseUrl}}/api/cart?x=1&y=%20",
            "headers": {"Accept": "*/*", "Cookie": "{{env.COOKIE}}"},
            "body": {"note": "it's! {{ '{{' }}x}}\n"},
        }


def test_several_commands_and_what_surrounds_them():
    result = Imported("export TOKEN=abc-12345\n$ curl -f h/a ;\ncurl -k h/b --retry 3 | jq -e .ok\n# done")
    assert [(step["name"], step.get("assert")) for step in result.steps] == [
        ("GET /a", {"status": ["2xx", "3xx"]}),
        ("GET /b", None),
    ]
    assert [note.place for note in result.notes] == ["line 1", "line 3", "line 3", "line 3"]
    assert "| jq -e .ok" in result.text
    assert "abc-12345" not in result.text


def test_forms_as_postman_writes_them():
    result = Imported("""curl --location h --form 'a="x;y"' --form 'f=@"/tmp/a.png";type=image/png' -m 1.5""")
    assert result.request["multipart"] == {"a": "x;y", "f": {"file": "{{a_png_file}}", "contentType": "image/png"}}
    assert (result.request["followRedirects"], result.request["timeoutMs"]) == (True, 1500)


def test_half_a_character_is_encoded_as_its_escape():
    assert Imported(r"curl h -G --data-urlencode $'a=\ud800'").request["url"].endswith("?a=%5Cud800")


def test_a_command_substitution_is_noted():
    assert "$(date)" in json.dumps(Imported('curl h -H "X-At: $(date)"').notes)


@pytest.mark.parametrize(
    ("options", "urls"),
    [
        ("--new-option http://other/ h/a", ["http://h/a"]),
        ("--new-option=5 --new-switch h/a", ["http://h/a"]),
        ("--new-switch http://h/a --new-option 60", ["http://h/a"]),
        ("--new-switch http://h/a --new-option http://other/", []),
        ("-t a=b -Q x h/a -- h/b", ["http://h/a", "http://h/b"]),
    ],
)
def test_the_value_of_an_unknown_option_never_becomes_a_request(options, urls):
    result = Imported(f"curl {options}")
    base = result.flow.get("vars", {}).get("baseUrl", "")
    assert [step["request"]["url"].replace("{{baseUrl}}", base) for step in result.steps] == urls
    assert result.notes


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("-d @a.json h", "line breaks"),
        ("-F a=1 -F b=2 -F a=3 h", "their order"),
        ("-F 'a=@x,y' h", "several files"),
        ("'h/[1-3]'", "expands"),
        ("-H nonsense h", "without a colon"),
        ("-X patch h", "in capitals"),
        ("-H 'X-A: é' h", "Latin-1"),
        ("h/a/%2e%2e/b", "another path"),
        ("--path-as-is h/a/../b", "another path"),
        ("-L -X GET -d a=1 h", "after any redirect"),
    ],
)
def test_what_curl_would_send_differently_is_noted(options, reason):
    assert any(reason in note.reason for note in Imported(f"curl {options}").notes)


def test_one_command_as_a_request_stays_as_typed():
    block, reasons = curl_request("""$ curl -k h/a -u kim:pw \\\r\n --json '{"password": 1.0 }'""")
    assert block == {
        "method": "POST",
        "url": "http://h/a",
        "headers": {"Content-Type": "application/json", "Accept": "application/json"},
        "auth": {"basic": {"username": "kim", "password": "pw"}},
        "body": '{"password": 1.0 }',
    }
    assert reasons == ["--insecure is not part of a flow: pass it to klaus run"]


@pytest.mark.parametrize("text", ["", "wget h", "curl", "curl h/a h/b", "curl h\ncurl h", "curl 'h"])
def test_anything_but_one_request_is_refused(text):
    with pytest.raises(UsageError):
        curl_request(text)
