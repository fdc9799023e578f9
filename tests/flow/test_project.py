"""Where a project's top is when git does not mark it."""

import os

import pytest

from klaus.flow.project import Project


@pytest.fixture
def top(tmp_path, monkeypatch):
    top = tmp_path.resolve() / "top"
    (top / "flows").mkdir(parents=True)
    top.chmod(0o755)
    (top / "flows").chmod(0o755)
    monkeypatch.chdir(top / "flows")
    return top


@pytest.mark.parametrize(
    ("marks", "is_the_top"),
    [
        (["klaus.config.yaml"], True),
        (["klaus.config.yml"], True),
        (["environments", ".klaus"], True),
        (["environments"], False),
        ([".klaus"], False),
        (["klaus.config.yaml", "flows/klaus.config.yaml"], False),
    ],
)
def test_the_top_is_where_klaus_was_set_up(top, marks, is_the_top):
    for mark in marks:
        (top / mark).touch()
    assert Project().root == str(top if is_the_top else top / "flows")


def test_the_home_folder_is_no_project(top, monkeypatch):
    (top / "klaus.config.yaml").touch()
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", str(top))
    assert Project().root == str(top / "flows")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_folder_that_everyone_can_write_is_no_project(top):
    (top / "klaus.config.yaml").touch()
    top.chmod(0o777)
    assert Project().root == str(top / "flows")
