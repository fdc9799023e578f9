"""Network settings, from an environment's `$` keys and the flags that override them."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, Problem, StepError, UsageError
from klaus.core.wire import NetworkSettings
from klaus.engine.scope import Scope
from klaus.lang.template import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.app.options import NetworkFlags, RunOptions
    from klaus.core.values import JsonObject
    from klaus.engine.frame import Settings
    from klaus.flow.environment import Environment
    from klaus.net.live import LiveTransport

_DETOURS = ("proxy", "resolve", "unix_socket")


def network_settings(environment: Environment, overrides: NetworkFlags, settings: Settings) -> NetworkSettings:
    flags: JsonObject = {name: value for name, value in overrides.items() if value}
    values = {**_from_environment(environment, settings), **flags} if environment.settings else dict(flags)
    if "cert" in flags:
        values["key"] = flags.get("key")
    for name in ("ca", "cert", "key"):
        if values.get(name):
            if name in environment.absent and name not in flags:
                raise LoadError(environment.absent[name])
            if not os.path.isfile(values[name]):
                raise LoadError(Problem(values[name], "failed to read file: there is no such certificate or key"))
            values[name] = os.path.abspath(values[name])
    network = NetworkSettings()
    vars(network).update(values)
    if "allow_hosts" in flags:
        # The command line's word holds against a file, which could otherwise send the requests somewhere else.
        network.from_file = [name for name in _DETOURS if values.get(name) and name not in flags]
    else:
        network.allow_hosts_file = environment.file
    if network.proxy:
        settings.secrets.learn(network.proxy)
    return network


def open_transport(environment: Environment, options: RunOptions, settings: Settings) -> LiveTransport:
    from klaus.net.live import LiveTransport

    try:
        # The process's own variables: a .env file feeds templates, and must not be able to name a proxy.
        return LiveTransport(network_settings(environment, options.network, settings), options.os_variables)
    except UsageError as error:
        if any(options.network.values()) or not environment.file:
            raise UsageError(settings.secrets.mask(str(error))) from None
        raise LoadError(Problem(environment.file, settings.secrets.mask(str(error)))) from None


def environment_scope(environment: Environment, settings: Settings) -> Scope:
    return Scope(settings.os_variables, dict(settings.variables), environment.variables, settings.secrets)


def _from_environment(environment: Environment, settings: Settings) -> JsonObject:
    try:
        keys = render(environment.settings, environment_scope(environment, settings))
    except StepError as error:
        raise LoadError(Problem(environment.file, settings.secrets.mask(str(error)))) from None
    resolve, socket = keys.get("$resolve", []), keys.get("$unixSocket")
    if isinstance(resolve, dict):
        resolve = [f"{host}:{address}" for host, address in resolve.items()]
    return {
        **keys.get("$tls", {}),
        "proxy": keys.get("$proxy"),
        "unix_socket": socket and os.path.join(os.path.dirname(environment.file), socket),
        "resolve": [resolve] if isinstance(resolve, str) else resolve,
        "allow_hosts": keys.get("$allowHosts"),
    }
