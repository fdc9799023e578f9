"""What a run refuses to do, whatever its flows say."""

from __future__ import annotations

import os

from klaus.core.errors import StepError
from klaus.flow.discovery import is_project_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container


def check_download_path(path: str, input_files: Container[str]) -> None:
    if path in input_files:
        raise StepError(f"saveTo would overwrite {path}, which this run reads")
    if is_project_file(path) or is_project_file(os.path.realpath(path)):
        raise StepError(f"saveTo would overwrite {path}, which is a flow, an environment or the config")
