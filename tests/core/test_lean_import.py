"""A library is loaded without its neighbours where it can do without them, and whole where it cannot."""

import subprocess
import sys

import pytest
from support.cli import REPO

PROGRAM = """
import sys, threading, types
from klaus.core.lean_import import import_with
{before}
[module] = import_with(["library.part"], {{"neighbour": {stand_in}}})
print(module.VALUE, sys.modules.get("library.part") is module, getattr(sys.modules.get("neighbour"), "VALUE", "absent"))
"""
COMPLETE = "types.SimpleNamespace(VALUE='stand-in')"


def outcome(folder, stand_in, before=""):
    """In a process of its own, since the result depends on what is loaded and on whether other threads run."""
    (folder / "library").mkdir()
    (folder / "library/part.py").write_text("import neighbour\nVALUE = neighbour.VALUE\n")
    (folder / "neighbour.py").write_text("VALUE = 'real'\n")
    program = f"import sys; sys.path[:0] = {[str(REPO), str(folder)]}" + PROGRAM.format(
        stand_in=stand_in, before=before
    )
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()


def test_the_lean_copy_sees_the_stand_in_and_leaves_no_trace(tmp_path):
    assert outcome(tmp_path, COMPLETE) == ["stand-in", "False", "absent"]


@pytest.mark.parametrize("stand_in", ["None", "types.SimpleNamespace()"])
def test_a_version_that_uses_what_was_left_out_is_loaded_whole(tmp_path, stand_in):
    assert outcome(tmp_path, stand_in) == ["real", "True", "real"]


@pytest.mark.parametrize(
    "before",
    ["import library", "threading.Thread(target=threading.Event().wait, daemon=True).start()"],
    ids=["already imported", "another thread"],
)
def test_stand_ins_are_not_used_where_others_could_see_them(tmp_path, before):
    assert outcome(tmp_path, COMPLETE, before) == ["real", "True", "real"]


def test_a_neighbour_that_is_already_loaded_stays(tmp_path):
    assert outcome(tmp_path, COMPLETE, "import neighbour") == ["real", "False", "real"]
