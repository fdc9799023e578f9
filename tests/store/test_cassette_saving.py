"""The lock under which runs that share a folder save their recordings."""

import threading
import time

import pytest

from klaus.store.cassette import saving


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_ABANDONED_SECONDS", 1)
    return tmp_path / "cassette.jsonl.lock"


def test_the_lock_of_a_killed_run_is_taken_over(lock):
    lock.mkdir()
    saving.save(str(lock.parent), {}, 0)
    assert [each.name for each in lock.parent.iterdir()] == ["cassette.jsonl"]


def test_a_slow_save_keeps_its_lock(lock):
    other = threading.Thread(target=saving.save, args=(str(lock.parent), {}, 0))
    with saving._alone(str(lock)):
        other.start()
        time.sleep(1.5)
        assert not (lock.parent / "cassette.jsonl").exists()
    other.join()
    assert (lock.parent / "cassette.jsonl").exists()
