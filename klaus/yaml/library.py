"""The parts of PyYAML that klaus builds on. Importing the whole package would add a fifth to a short run."""

from __future__ import annotations

from klaus.core.lean_import import empty_package, import_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from yaml.error import Mark, MarkedYAMLError
    from yaml.scanner import Scanner
    from yaml.tokens import ScalarToken
else:
    _scanner, _error = import_with(["yaml.scanner", "yaml.error"], {"yaml": empty_package("yaml")})
    Scanner, ScalarToken = _scanner.Scanner, _scanner.ScalarToken
    Mark, MarkedYAMLError = _error.Mark, _error.MarkedYAMLError

__all__ = ["Mark", "MarkedYAMLError", "ScalarToken", "Scanner"]
