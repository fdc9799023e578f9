"""`--record` and `--replay` in a run."""

from __future__ import annotations

from klaus.app.taped_world import TapedWorld
from klaus.core.errors import LoadError
from klaus.core.results import ERROR, error_detail
from klaus.flow.dependants import secrets_of_dependants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.app.wiring import Wiring
    from klaus.core.wire import Transport
    from klaus.engine.plan import Plan, Target
    from klaus.engine.run import Run
    from klaus.engine.scope import Scope
    from klaus.flow.environment import Environment
    from klaus.secrets.masking import Secrets
    from klaus.store.cassette.protocol import Tape


class CassetteUse:
    """`row_count` is that of the whole data file, also when only some of its rows run."""

    def __init__(self, wiring: Wiring, plan: Plan, row_count: int) -> None:
        options = wiring.options
        self._wiring = wiring
        self._playback = self._recording = None
        if options.replay:
            from klaus.store.cassette.replay import Playback

            self._playback = Playback(options.replay, wiring.project, options.data)
        elif options.record:
            from klaus.store.cassette.recording import Recording

            self._recording = Recording(options.record, wiring.project, options.data, row_count)
        wiring.settings.open_world = self._world_for
        wiring.settings.single_process = True
        # Other runs ask only about a capture that looks like a key. A cassette is committed, so it asks about all.
        references = secrets_of_dependants({target.flow for target in plan.targets}, wiring.project)
        for target in plan.targets:
            if target.flow in references:
                target.add_references(references[target.flow])

    def _world_for(self, target: Target, row: int | None, scope: Scope) -> TapedWorld:
        return TapedWorld(self._tape_for(target, row, scope.secrets), scope, target.flow)

    def _tape_for(self, target: Target, row: int | None, secrets: Secrets) -> Tape:
        flow, environment = target.flow, target.environment
        if self._playback:
            return self._playback.tape_for(flow, environment.file, row, secrets)
        assert self._recording
        return self._recording.tape_for(flow, environment.file, row, secrets, self._wiring.transports[environment])

    def for_documents(self, environment: Environment) -> Transport:
        """An OpenAPI document that comes from a URL is recorded and replayed too."""
        secrets = self._wiring.settings.secrets
        if self._playback:
            return self._playback.documents(secrets)
        assert self._recording
        return self._recording.documents(secrets, self._wiring.transports[environment])

    def save(self, run: Run, warn: Callable[[str], None]) -> None:
        try:
            if self._recording and (warning := self._recording.save()):
                warn(warning)
        except (OSError, LoadError) as error:
            cause = getattr(error, "strerror", error)
            message = f"failed to write the cassette in {self._wiring.options.record}: {cause}"
            run.add_verdict("record", ERROR, error_detail(message))
