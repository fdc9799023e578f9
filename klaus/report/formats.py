"""The formats of `--report`. A new one is a module with `render(run)`, which yields text, and a row here."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import RunResult


class ReportFormat:
    def __init__(self, module: str, default_file: str) -> None:
        self._module = module
        self.default_file = default_file

    def render(self, run: RunResult) -> Iterator[str]:
        yield from import_module(f"klaus.report.{self._module}").render(run)


REPORT_FORMATS = {
    "junit": ReportFormat("junit", "klaus-report.xml"),
    "tap": ReportFormat("tap", "klaus-report.tap"),
    "html": ReportFormat("html.page", "klaus-report.html"),
    "github": ReportFormat("github", "klaus-report.md"),
    "json": ReportFormat("run_json.writer", "klaus-report.json"),
}
