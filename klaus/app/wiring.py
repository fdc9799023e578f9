"""What everything that sends requests needs: environments, transports and the engine's settings."""

from __future__ import annotations

import os

from klaus.app.network import network_settings, open_transport
from klaus.core.clock import new_uuid
from klaus.core.errors import LoadError, UsageError
from klaus.core.values import to_json
from klaus.engine.frame import Settings
from klaus.engine.plan import Plan
from klaus.flow.environment import Environment, find_environment, load_environment, protected_environment
from klaus.flow.format.context import FileContext, References
from klaus.flow.format.flow import DEFAULTS
from klaus.yaml.document import parse_document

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
        self.settings.sent_by_dependants = self._sent_by_dependants
        self._planned: set[Flow] = set()
        self._sent: dict[Flow, set[str]] = {}
        self._environments: dict[str | None, Environment] = {}
        self._header_references = self._compile_headers() if options.headers else None

    def _compile_headers(self) -> References:
        """As a flow's `defaults` are, so that the same values are refused and the same variables are secret."""
        document = parse_document(to_json({"headers": self.options.headers}), "--header")
        context = FileContext(document, self.project.root)
        defaults = DEFAULTS.load(document.value, (), context)
        for problem in context.problems:
            raise UsageError(f"--header {problem.path.removeprefix('headers.')}: {problem.message}")
        self.settings.headers = defaults["headers"]
        return context.references

    def plan(self, flows: Sequence[Flow], rows: Sequence[JsonObject] | None = None) -> Plan:
        """Loads the flows' environments and opens their transports. It may be called again for further flows."""
        problems: dict[str | None, Sequence[Problem]] = {}

        def environment_of(flow: Flow, of_dependant: Environment | None) -> Environment:
            if of_dependant and of_dependant.file:
                return of_dependant
            name = flow.env
            try:
                if not (self.options.allow_protected or self.options.env or self.options.env_file):
                    name = protected_environment(flow, self.project) or name
                return self._load_environment(name)
            except LoadError as error:
                # Kept for later, so that the faults of several environments are reported together.
                problems[self._chosen_name(name)] = error.problems
                return Environment()

        plan = Plan(flows, environment_of, rows, self.options.shard, self.options.only)
        if problems:
            raise LoadError(*(problem for each in problems.values() for problem in each))
        if self._header_references:
            for target in plan.targets:
                target.add_references(self._header_references)
        self._learn_secrets({name for target in plan.targets for name in target.references.os_variables})
        for target in plan.targets:
            self._connect(target.environment)
            self._planned.add(target.flow)
        return plan

    def _sent_by_dependants(self, flow: Flow) -> set[str]:
        """This reads the project's other flows, so it waits until a capture asks, and then answers for every flow."""
        if flow not in self._sent:
            from klaus.flow.dependants import secrets_of_dependants

            flows = {flow, *self._planned}
            found = secrets_of_dependants(flows, self.project)
            self._sent.update({each: set(found[each].secrets) if each in found else set() for each in flows})
        return self._sent[flow]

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
            transport = self.transports[environment] = open_transport(environment, self.options, self.settings)
            self.settings.cancellation.on_request.append(transport.abort)


class _AnyCase(dict[str, str]):
    """On Windows the names of process variables ignore case, and Python hands them over in capitals."""

    def get(self, name: str, default: object = None) -> object:  # type: ignore[override]
        return super().get(name.upper(), default)


def _os_variables(options: RunOptions) -> dict[str, str]:
    variables = options.os_variables
    # What is there already wins: the process, and then the later file.
    for file in reversed(options.dotenv):
        from klaus.flow.dotenv import read_dotenv

        variables = read_dotenv(file, variables)
    if os.name == "nt":
        return _AnyCase((name.upper(), value) for name, value in reversed(variables.items()))
    return variables


def _settings(options: RunOptions, settings: Settings) -> Settings:
    settings.os_variables = _os_variables(options)
    settings.variables = options.variables
    settings.allow_protected = options.allow_protected
    settings.jobs = options.jobs
    settings.bail = options.bail
    settings.keep_unmasked = options.keep_unmasked
    settings.keep_exchanges = options.keep_exchanges
    settings.keep_body_text = options.keep_body_text
    settings.cookie_jar = options.cookie_jar
    settings.reads_any_stream = options.reads_any_stream
    return settings
