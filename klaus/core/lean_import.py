"""Imports a library's modules without the slow neighbours that they load but klaus never uses."""

from __future__ import annotations

import sys
from _thread import _count as other_threads
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def import_with(names: list[str], stand_ins: dict[str, Any]) -> list[Any]:
    """Private copies of modules of one package, which saw `stand_ins` in place of those modules.

    Nothing of the package stays in sys.modules, so any other import gets the real, whole thing. A stand-in of None
    makes that import fail.
    """
    package = names[0].partition(".")[0]
    # Another thread could import a stand-in.
    if package not in sys.modules and not other_threads():
        stand_ins = {name: module for name, module in stand_ins.items() if name not in sys.modules}
        sys.modules.update(stand_ins)
        try:
            return list(map(import_module, names))
        except (ImportError, AttributeError):
            pass  # This version does use what was left out.
        finally:
            for name in [name for name in sys.modules if name in stand_ins or name.partition(".")[0] == package]:
                del sys.modules[name]
    return list(map(import_module, names))


def empty_package(name: str) -> Any:
    """The package as it is before its `__init__` has run."""
    from importlib.util import find_spec, module_from_spec

    spec = find_spec(name)
    return spec and module_from_spec(spec)
