"""What a run is asked to do, whether by the command line or by the web UI."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Mapping, Sequence
    from typing import TypedDict

    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow
    from klaus.net.cookies.jar import CookieJar

    class NetworkFlags(TypedDict, total=False):
        """The attributes of NetworkSettings that the command line overrides. An empty value overrides nothing."""

        ca: str | None
        cert: str | None
        key: str | None
        insecure: bool
        proxy: str | None
        no_proxy: str | None
        unix_socket: str | None
        resolve: Sequence[str]
        allow_hosts: Sequence[str]


class RunOptions:
    def __init__(self, os_variables: Mapping[str, str]) -> None:
        # What to run: files and folders, or flows that are already loaded.
        self.paths: Sequence[str] = ()
        self.flows: Sequence[Flow] = ()
        self.data: str | None = None
        self.tags: Sequence[str] = ()
        self.exclude_tags: Sequence[str] = ()
        self.shard = (1, 1)
        # Only these units run, each given as a flow's absolute path and its row's number.
        self.only: Container[tuple[str, int | None]] | None = None
        # How the runs were started whose failures --failed cannot take in, as a run has one data file.
        self.failures_left: Sequence[str] = ()
        self.until: str | None = None

        # Where values come from.
        # A plain copy, as os.environ decodes on every look-up and cannot be sent to another process.
        self.os_variables = dict(os_variables)
        self.dotenv: Sequence[str] = ()
        self.env: str | None = None
        self.env_file: str | None = None
        self.variables: dict[str, str] = {}
        self.headers: dict[str, str] = {}
        # For one-off requests: a jar that outlives the run.
        self.cookie_jar: CookieJar | None = None

        # How to reach the service.
        self.network: NetworkFlags = {}
        self.allow_protected = False
        self.start: str | None = None
        self.wait_for: str | None = None
        self.wait_timeout_ms: float = 60_000
        self.record: str | None = None
        self.replay: str | None = None

        # How to run and judge.
        self.jobs = 1
        self.bail = False
        # An answer that is a stream is read as one, although the step does not say so.
        self.reads_any_stream = False
        self.update_snapshots = False
        self.openapi: str | None = None
        self.baseline: str | None = None
        self.update_baseline = False
        self.min_coverage: float | None = None

        # What to keep.
        self.history = True
        # Further fields for each history line, such as `label`.
        self.marks: JsonObject = {}
        # Further fields for the run's own record in history.
        self.about: JsonObject = {}
        self.keep_body_text = False
        self.keep_unmasked = False
        self.keep_exchanges = False
        # Further files that the run must not overwrite.
        self.other_inputs: Sequence[str] = ()

    def data_version(self) -> str | None:
        """Changes when the data file does. A digest would let a reader of history test guesses at its passwords."""
        if not (self.data and os.path.isfile(self.data)):
            return None
        status = os.stat(self.data)
        return f"{status.st_size} {status.st_mtime_ns}"

    def deciding_options(self) -> list[str]:
        """Those that can change a flow's verdict, without their values, which may be secret."""
        named = [*(f"--var {name}" for name in self.variables), *(f"--header {name.lower()}" for name in self.headers)]
        return [*named, "--openapi"] if self.openapi else named

    def named_files(self) -> set[str]:
        """The inputs that are known before anything is loaded."""
        certificates = (self.network.get("ca"), self.network.get("cert"), self.network.get("key"))
        named = (
            *self.paths,
            *self.other_inputs,
            *self.dotenv,
            self.env_file,
            self.data,
            self.openapi,
            self.baseline,
            *certificates,
        )
        return {file for file in named if file}


def is_remote(document: str) -> bool:
    """Whether `--openapi` names a URL, which may start with a variable."""
    return "://" in document or document.startswith("{{")
