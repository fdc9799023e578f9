import os
import subprocess
import sys

import pytest
from support.cli import PYTHON

from klaus.core.values import to_json
from klaus.yaml import cache
from klaus.yaml.document import parse_sources, read_document
from klaus.yaml.source import read_source

TEXT = 'a: [1.10, 1e-7, 007, "\\ud83d\\n"]\n'
VALUE = '{"a":[1.10,1e-7,7,"\ud83d\\n"]}'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KLAUS_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "f.yaml").write_text(TEXT)
    return tmp_path / "cache/parsed"


def cached():
    (document,) = parse_sources([read_source("f.yaml")], lambda value: True).values()
    return document


def cached_value():
    return to_json(cached().value)


def in_zipapp(zipapp, code):
    start = f"import sys; sys.path.insert(0, {str(zipapp)!r}); from klaus.yaml.document import *\n"
    start += "read_documents = lambda files: parse_sources(list(map(read_source, files)), bool)\n"
    return subprocess.check_output([PYTHON, "-I", "-S", "-c", start + code], text=True).split()


def test_a_hit_is_the_same_document(folder):
    assert cached_value() == VALUE
    assert len(os.listdir(folder)) == 1
    hit = cached()
    assert (to_json(hit.value), hit.spelling(("a", 2), 7), hit.position(("a", 1))) == (VALUE, "007", (1, 11))


def test_a_hit_keeps_types_order_and_spellings_where_no_number_is_exact(tmp_path):
    (tmp_path / "f.yaml").write_text(f'z: &z [true, 1, 1.5, ~, 007, "\\ud83d", 1{"0" * 19}]\na: *z\n')
    items = f'[true,1,1.5,null,7,"\ud83d",1{"0" * 19}]'
    for document in (cached(), cached()):
        assert (to_json(document.value), document.spelling(("z", 4), 7)) == (f'{{"z":{items},"a":{items}}}', "007")


def test_a_hit_loads_nothing_slow(zipapp):
    code = "read_documents(['f.yaml']); print(*{'klaus.yaml.library', 'hashlib', 'typing'} & set(sys.modules))"
    assert "klaus.yaml.library" in in_zipapp(zipapp, code)
    assert in_zipapp(zipapp, code) == []


def test_a_changed_file_or_parser_misses(folder, tmp_path):
    cached_value()
    assert cache.open_cache().get(TEXT)
    assert cache.Cache(str(folder), b"another parser").get(TEXT) is None
    (tmp_path / "f.yaml").write_text("a: 2")
    assert cached_value() == '{"a":2}'


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-3], lambda data: data.replace(b"1.10,", b"9.90,")]
)
def test_a_damaged_entry_is_replaced(folder, damage):
    cached_value()
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert cached_value() == VALUE
    assert entry.read_bytes() == whole


def test_works_without_a_folder(monkeypatch):
    monkeypatch.setenv("KLAUS_CACHE_DIR", "f.yaml")
    assert cached_value() == VALUE


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_is_private(folder):
    cached_value()
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]
    folder.chmod(0o777)
    assert cache.open_cache() is None


def test_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("KLAUS_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    cached_value()
    assert len(os.listdir(tmp_path / "xdg/klaus/parsed")) == 1


def test_is_used_only_when_asked_for(folder):
    read_document("f.yaml")
    parse_sources([read_source("f.yaml")], lambda value: False)
    assert os.listdir(folder) == []


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_BYTES"])
def test_is_bounded(folder, tmp_path, monkeypatch, limit):
    (tmp_path / "f.yaml").write_text("a: 0")
    cached_value()
    [entry] = folder.iterdir()
    monkeypatch.setattr(cache, limit, 5 * entry.stat().st_size if limit == "MAX_BYTES" else 5)
    for number in range(9):
        (tmp_path / "f.yaml").write_text(f"a: {number}")
        cached_value()
    assert len(os.listdir(folder)) == 5


@pytest.mark.parametrize(
    "setting",
    [
        "pass",
        "import os; vars(os).pop('fork', None)",
        "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()",
    ],
)
def test_a_large_cold_load_gives_every_result(zipapp, tmp_path, setting):
    for number in range(12):
        ending = "bad: [" if number % 5 == 0 else f"number: {number}"
        (tmp_path / f"{number}.yaml").write_text(f"text: {'x' * 30_000}\n{ending}")
    code = f"""{setting}
print('once')
results = read_documents([f'{{number}}.yaml' for number in range(12)])
for _, result in sorted(results.items(), key=lambda item: int(item[0].file[:-5])):
    print(result.value['number'] if isinstance(result, Document) else result.problems[0].location)"""
    expected = [f"{number}.yaml:2:6" if number % 5 == 0 else str(number) for number in range(12)]
    assert in_zipapp(zipapp, code) == ["once", *expected]
