"""What everything that sends requests needs: environments, transports and the engine's settings."""

from __future__ import annotations

from klaus.app.network import network_settings, open_transport
from klaus.core.clock import new_uuid
from klaus.core.errors import LoadError
from klaus.engine.frame import Settings
from klaus.engine.plan import Plan
from klaus.flow.environment import Environment, find_environment, load_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from klaus.app.options import RunOptions
    from klaus.core.errors import Problem
    from klaus.core.values import JsonObject
    from klaus.core.wire import NetworkSettings
    from klaus.engine.frame import Cancellation
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.net.live import LiveTransport


class Wiring:
    """It sends nothing itself. Call `close` at the end, however the work ends."""

    def __init__(self, options: RunOptions, project: Project, cancellation: Cancellation) -> None:
        self.run_id = new_uuid()
        self.options = options
        self.project = project
        self.transports: dict[Environment, LiveTransport] = {}
        self.settings = _settings(options, Settings(self.transports, cancellation))
        self._environments: dict[str | None, Environment] = {}

    def plan(self, flows: Sequence[Flow], rows: Sequence[JsonObject] | None = None) -> Plan:
        """Loads the flows' environments and opens their transports. It may be called again for further flows."""
        problems: dict[str | None, Sequence[Problem]] = {}

        def environment_of(flow: Flow, of_dependant: Environment | None) -> Environment:
            if of_dependant and of_dependant.file:
                return of_dependant
            try:
                return self._load_environment(flow.env)
            except LoadError as error:
                # Kept for later, so that the faults of several environments are reported together.
                problems[self._chosen_name(flow.env)] = error.problems
                return Environment()

        plan = Plan(flows, environment_of, rows, self.options.shard, self.options.only)
        if problems:
            raise LoadError(*(problem for each in problems.values() for problem in each))
        self._learn_secrets({name for target in plan.targets for name in target.references.os_variables})
        for target in plan.targets:
            self._connect(target.environment)
        return plan

    def environment(self, name: str | None = None) -> Environment:
        """The one that the options choose, or else the one called `name`, with its transport open."""
        environment = self._load_environment(name)
        self._learn_secrets(environment.references.os_variables)
        self._connect(environment)
        return environment

    def network_of(self, environment: Environment) -> NetworkSettings:
        return network_settings(environment, self.options.network, self.settings)

    def close(self) -> None:
        for transport in self.transports.values():
            transport.close()

    def _chosen_name(self, own_name: str | None) -> str | None:
        return None if self.options.env_file else self.options.env or own_name

    def _load_environment(self, own_name: str | None) -> Environment:
        name = self._chosen_name(own_name)
        if name not in self._environments:
            file = find_environment(name, self.project) if name else self.options.env_file
            self._environments[name] = load_environment(file, self.project, name or "") if file else Environment()
        return self._environments[name]

    def _learn_secrets(self, os_variables: Iterable[str]) -> None:
        for name in sorted(os_variables):
            self.settings.secrets.add(self.settings.os_variables.get(name, ""), name=f"env.{name}")

    def _connect(self, environment: Environment) -> None:
        if environment not in self.transports and not self.options.replay:
            transport = self.transports[environment] = open_transport(environment, self.options.network, self.settings)
            self.settings.cancellation.on_request.append(transport.abort)


def _settings(options: RunOptions, settings: Settings) -> Settings:
    # A plain copy, as os.environ decodes on every look-up.
    settings.os_variables = dict(options.os_variables)
    settings.variables = options.variables
    settings.allow_protected = options.allow_protected
    settings.jobs = options.jobs
    settings.bail = options.bail
    settings.keep_unmasked = options.keep_unmasked
    settings.keep_exchanges = options.keep_exchanges
    return settings
