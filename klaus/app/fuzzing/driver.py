"""Gives the fuzzer's probes and flows to the engine, and its findings to the run."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from klaus.app.scaffold import Scaffold
from klaus.core.errors import StepError, UsageError
from klaus.core.files import create_file, relative_path
from klaus.core.results import ERROR, PASSED, SKIPPED, StepResult, error_detail
from klaus.core.values import to_json, without_empty
from klaus.flow.loading import Loader
from klaus.openapi.fuzz.access import credential_headers, instead_of_the_users
from klaus.openapi.resources.flows import CLEANUP_PREFIX
from klaus.openapi.security import Credentials, credentials_for
from klaus.secrets.policy import is_credential_name
from klaus.yaml.document import parse_document
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from klaus.app.fuzzing.options import FuzzOptions
    from klaus.app.fuzzing.rerun import Rerun
    from klaus.app.fuzzing.users import User
    from klaus.core.results import FlowResult, RunResult
    from klaus.core.values import JsonObject
    from klaus.core.wire import Response
    from klaus.openapi.operations import Operation

_HEADING = "# Found by `klaus fuzz`. This flow fails while the bug is there, and passes once it is fixed.\n"


class EngineDriver:
    def __init__(self, user: User, other: User | None, options: FuzzOptions, result: RunResult, rerun: Rerun) -> None:
        self._user = user
        self._other = other
        self._options = options
        self._result = result
        self._rerun = rerun
        self._scaffold = Scaffold()
        # Where each flow that is on trial would go, by its name.
        self._paths: dict[str, str] = {}
        self._other_credentials: Credentials | None = None
        # The process variables that stand for the second user's credentials in flows, and that only this run has set.
        self.stand_ins: list[str] = []

    def send(self, step: JsonObject) -> Response:
        return self._user.send(self._with_timeout(step))

    def _with_timeout(self, step: JsonObject) -> JsonObject:
        return {**step, "request": {**step["request"], "timeoutMs": self._options.limits.timeout_ms}}

    def is_interrupted(self) -> bool:
        return bool(self._user.wiring.settings.cancellation.requests)

    def mask(self, text: str) -> str:
        return self._user.mask(text)

    def credentials_of(self, operation: Operation) -> Credentials:
        """The document's first way whose process variables are set; else, with no defaults, a login's token."""
        user = self._user
        ways = [each for each in operation.security if each.value]
        for credentials in (credentials_for(operation, way) for way in ways):
            if credentials.variables and all(name in user.settings.os_variables for name in credentials.variables):
                for name in credentials.variables:
                    user.settings.secrets.add(user.settings.os_variables[name], name=f"env.{name}")
                return credentials
        captured = [name for legacy in user.legacies for name in legacy.captures if is_credential_name(name)]
        tokens = sorted(captured, key=lambda name: bool(re.search("(?i)refresh|csrf|password", name)))
        given = [*user.settings.headers, *user.environment.defaults.get("headers", ())]
        if tokens and not (
            user.environment.defaults.get("auth") or credential_headers(operation, dict.fromkeys(given, ""))
        ):
            for credentials in (credentials_for(operation, way, lambda _: "{{" + tokens[0] + "}}") for way in ways):
                if len(credentials.variables) == 1 and not credentials.fields["cookie"]:
                    credentials.variables = []
                    return credentials
        return Credentials()

    def other_user(self, operation: Operation, step: JsonObject) -> Credentials | None:
        """A flow has one environment, so the second user's headers reach it through process variables."""
        if self._other is None or self._other_credentials:
            return self._other_credentials
        own = self.credentials_of(operation)
        # A login's token is each user's own, and a process variable is the first one's.
        borrowed = {} if own.variables else own.as_defaults()
        try:
            theirs = self._other.send({**step, "request": {**step["request"], **borrowed}}).request.headers
            ours = self._user.send({**step, "request": {**step["request"], **own.as_defaults()}}).request.headers
        except StepError:
            return None
        theirs, ours = (credential_headers(operation, each) for each in (theirs, ours))
        if not theirs or theirs == ours:
            raise UsageError(
                f"--other-env {self._options.other_env} gives no credentials of its own; put them in its $defaults"
            )
        headers = {**dict.fromkeys(ours), **{name: self._as_template(name, value) for name, value in theirs.items()}}
        self._other_credentials = instead_of_the_users(headers)
        return self._other_credentials

    def _as_template(self, header: str, value: str) -> str:
        assert self._other
        variables = self._user.settings.os_variables
        scheme, space, secret = value.rpartition(" ") if header.lower() == "authorization" else ("", "", value)
        name = next(
            (each for each in self._other.environment.references.os_variables if variables.get(each) == secret), ""
        )
        if not name:
            name = "API_OTHER_" + re.sub(r"\W", "_", header).upper()
            self._user.settings.os_variables = {**variables, name: secret}
            self._user.forget_runs()
            self.stand_ins.append(name)
        self._user.settings.secrets.add(secret, name=f"env.{name}")
        return scheme + space + "{{env." + name + "}}"

    def try_flow(self, flow: JsonObject) -> _EngineTrial:
        folder = self._options.folder
        if flow["name"] not in self._paths:
            self._paths[flow["name"]] = self._scaffold.claim(folder, flow["name"])
        path = self._paths[flow["name"]]
        head = {
            "name": flow["name"],
            "env": self._user.wiring.options.env,
            "tags": flow["tags"],
            "needs": [relative_path(file, folder) for file in self._options.logins],
            "vars": {**self._rerun.variables, **flow.get("vars", {})},
            "defaults": without_empty({"headers": self._rerun.headers, "timeoutMs": self._options.limits.timeout_ms}),
        }
        body = dump_yaml(without_empty({**head, "steps": flow["steps"], "finally": flow.get("finally")}))
        notes = [
            f"# Set {name} to the second user's credential to run it.\n" for name in self.stand_ins if name in body
        ]
        if self._rerun.needs_options:
            notes.append(f"# Run it with: {self._rerun.command(path)}\n")
        text = "".join((_HEADING, *notes, body))
        loaded = Loader(self._user.wiring.project).load_document(parse_document(text, path))
        return _EngineTrial(self, text, *self._user.run(loaded))

    def publish(self, text: str, flow: FlowResult, steps: list[StepResult], crash: str) -> str:
        """A file of that name from an earlier run is for the same finding, and may have been edited, so it stays."""
        if crash:
            detail = to_json(error_detail(f"{self.mask(crash)}; the server has not answered since"))
            steps = [StepResult("last-call", ERROR, steps[0].started_at, 0, detail)]
        self._paths.pop(flow.name, None)
        create_file(flow.file, text)
        self.add_to_run(flow, steps)
        return flow.file

    def add_to_run(self, flow: FlowResult, steps: list[StepResult]) -> None:
        flow.position, flow.steps = len(self._result.flows), steps
        self._result.flows.append(flow)
        for listener in self._user.wiring.settings.listeners:
            for step in steps:
                listener.step_finished(flow, step)
            listener.flow_finished(flow)


class _EngineTrial:
    def __init__(self, driver: EngineDriver, text: str, flow: FlowResult, steps: list[StepResult]) -> None:
        self._publish = partial(driver.publish, text, flow, steps)
        self.steps = [(step.status == PASSED, step.http_status) for step in steps if step.status != SKIPPED]
        self.unremoved = _unremoved(steps)

    def publish(self, crash: str) -> str:
        return self._publish(crash)


def _unremoved(steps: list[StepResult]) -> dict[str, int]:
    """A record is gone once a DELETE has succeeded at its URL, or at its parent's."""
    answered = [(step, step.detail().get("request", {}), step.http_status) for step in steps if step.http_status]
    gone = tuple(
        f"{request['url']}/"
        for _, request, status in answered
        if request.get("method") == "DELETE" and (status < 300 or status in (404, 410))
    )
    return {
        request["url"]: status
        for step, request, status in answered
        if step.name.startswith(CLEANUP_PREFIX) and not f"{request['url']}/".startswith(gone)
    }
