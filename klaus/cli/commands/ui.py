"""`klaus ui`."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from klaus.cli.commands import run
from klaus.cli.options import Command, Option, parse_arguments, whole_number
from klaus.cli.running.options import run_options
from klaus.core.errors import LoadError
from klaus.flow.config import load_config
from klaus.flow.project import Project
from klaus.web.ui.api import UiApi
from klaus.web.ui.guard import TICKET_SECONDS
from klaus.web.ui.server import UiServer

if TYPE_CHECKING:
    from klaus.app.options import RunOptions
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 4884
COMMAND = Command(
    "ui",
    "",
    "Serves the web UI for the working folder until Ctrl-C, and opens it in a browser.",
    [
        Option(
            "-p, --port N", f"Listen on this port; 0 picks a free one. Default {DEFAULT_PORT}.", whole_number(0, 65535)
        ),
        Option("-H, --host HOST", f"Listen on this address. Default {DEFAULT_HOST}."),
        Option("--no-open", "Do not open a browser."),
    ],
    "ui",
)


def main(arguments: Arguments, console: Console) -> int:
    project = Project()
    settings = load_config(project).ui
    api = UiApi(project, lambda: _defaults_of_run(project, console))
    host = arguments.host or settings.get("host", DEFAULT_HOST)
    port = settings.get("port", DEFAULT_PORT) if arguments.port is None else arguments.port
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), UiServer(api, host, port) as server:
        _announce(server, not arguments.no_open and settings.get("open", True), console)
        threading.Thread(target=_parse_ahead, args=(api,), daemon=True).start()
        server.serve_forever()
    with suppress(KeyboardInterrupt):
        api.runs.stop_all()
    api.requests.close()
    return 0


def _defaults_of_run(project: Project, console: Console) -> RunOptions:
    """What `klaus run .` would use now, so that the page and the terminal agree."""
    arguments = parse_arguments(run.COMMAND, ["."])
    assert arguments
    return run_options(arguments, load_config(project), console.environ)


def _parse_ahead(api: UiApi) -> None:
    """Fills the caches while the browser starts. The page will hear of any fault when it asks."""
    with suppress(LoadError, OSError):
        api.catalogue.flows()
        next(api.history.newest_first(), None)


def _announce(server: UiServer, wants_browser: bool, console: Console) -> None:
    lasting = server.link(server.guard.token)
    note = f" (listening on {server.address})" if server.is_on_every_address else ""
    if wants_browser and _open_browser(link := server.link(server.guard.issue_ticket()), console):
        console.print(f"klaus UI started: {link}{note}")
        console.print(f"That link works once, within {TICKET_SECONDS} seconds. To open the UI again: {lasting}")
    else:
        console.print(f"klaus UI started: {lasting}{note}")
    console.print(f"To watch runs only, with no way to send or edit: {server.link(server.guard.watch_token)}")


def _open_browser(link: str, console: Console) -> bool:
    """Not by way of the webbrowser module, which may hand the terminal to a text browser."""
    chosen = shutil.which(console.environ.get("BROWSER", ""))
    launcher = chosen or shutil.which("open" if sys.platform == "darwin" else "xdg-open")
    try:
        if sys.platform == "win32" and not chosen:
            os.startfile(link)
            return True
        if launcher:
            # In a session of its own, so that Ctrl-C here does not close the browser.
            quiet = subprocess.DEVNULL
            subprocess.Popen([launcher, link], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    except OSError:
        return False
    return bool(launcher)
