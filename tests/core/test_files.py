import errno
import os
import subprocess
import sys

import pytest
from support.cli import REPO

from klaus.core.files import create_file, is_inside, write_atomically

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def test_replaces_the_content(tmp_path):
    path = tmp_path / "a"
    write_atomically(str(path), b"old")
    write_atomically(str(path), iter([b"n", b"ew"]))
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"new", ["a"])


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    def chunks():
        yield b"part"
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="No space"):
        write_atomically(str(path), chunks())
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["a"])


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        write_atomically(str(tmp_path / "gone/a"), b"")
    assert caught.value.filename == str(tmp_path / "gone/a")


@posix_only
def test_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.write_bytes(b"old")
    path.chmod(0o640)
    link.symlink_to(path)
    write_atomically(str(link), b"new")
    assert (link.is_symlink(), path.read_bytes(), path.stat().st_mode & 0o777) == (True, b"new", 0o640)


@posix_only
def test_writes_to_stdout_be_it_a_pipe_or_a_file(tmp_path):
    code = "from klaus.core.files import *; print('a', flush=True); write_atomically('/dev/stdout', b'b')"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=REPO) == b"a\nb"
    with open(tmp_path / "log", "wb") as log:
        subprocess.check_call([sys.executable, "-c", code], cwd=REPO, stdout=log)
    assert (tmp_path / "log").read_bytes() == b"a\nb"


def test_create_file_never_overwrites(tmp_path):
    path = tmp_path / "x/y/a.yaml"
    assert [create_file(str(path), "é\n"), create_file(str(path), "other")] == [True, False]
    assert path.read_bytes() == "é\n".encode()


@posix_only
def test_is_inside(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "out").symlink_to(tmp_path)
    names = ["project", "project/a/b", "project/out/project/a", "project2", "project/../a", "project/out/a"]
    assert [is_inside(f"{tmp_path}/{name}", str(project)) for name in names] == [True] * 3 + [False] * 3
    assert is_inside(str(project), "/")


def test_an_abandoned_temporary_file_is_swept_but_a_recent_one_is_not(tmp_path):
    old, recent = (tmp_path / f".klaus-{digit * 16}.tmp" for digit in "01")
    for path in (old, recent):
        path.write_text("half")
    os.utime(old, (0, 0))
    write_atomically(str(tmp_path / "report"), b"whole")
    assert (old.exists(), recent.exists()) == (False, True)
