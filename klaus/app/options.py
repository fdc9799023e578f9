"""What a run is asked to do, whether by the command line or by the web UI."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow


class RunOptions:
    def __init__(self, os_variables: Mapping[str, str]) -> None:
        self.os_variables = os_variables
        # Files and folders; or else flows that are already loaded.
        self.paths: Sequence[str] = ()
        self.flows: Sequence[Flow] = ()
        # Some that were asked for do not load, so passing would not be the whole truth.
        self.leaves_flows_out = False
        # Further files that the run must not overwrite.
        self.other_inputs: Sequence[str] = ()
        self.env: str | None = None
        self.env_file: str | None = None
        self.variables: dict[str, str] = {}
        self.data: str | None = None
        self.tags: Sequence[str] = ()
        self.exclude_tags: Sequence[str] = ()
        self.shard = (1, 1)
        self.jobs = 1
        self.bail = False
        self.allow_protected = False
        self.history = True
        # Further fields for each history line, such as `label`.
        self.marks: JsonObject = {}
        self.record: str | None = None
        self.replay: str | None = None
        self.openapi: str | None = None
        self.min_coverage: float | None = None
        # Overrides, keyed by the attributes of NetworkSettings.
        self.network: JsonObject = {}
        self.wait_for: str | None = None
        self.wait_timeout_ms: float = 60_000
        self.keep_unmasked = False
        self.keep_exchanges = False
