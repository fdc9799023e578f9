"""What the Request screen needs besides a run: its cookies, its uploads, and keeping a request as a flow."""

from __future__ import annotations

import base64
import os
import shutil
from typing import TYPE_CHECKING

from klaus.app.one_off import SINGLE, single_flow
from klaus.app.request_flow import FileExistsAlreadyError, moved_files, save_request
from klaus.app.ui.refusals import ConflictError, confine
from klaus.core.clock import new_uuid
from klaus.core.errors import LoadError, UsageError
from klaus.core.files import is_inside, relative_path
from klaus.flow.loading import Loader
from klaus.net.cookies.jar import CookieJar
from klaus.store.home import home_folder, make_home

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow
    from klaus.flow.project import Project


class Requests:
    def __init__(self, project: Project) -> None:
        self._project = project
        # One for each environment, so that a login to one service is never sent to its twin on another port.
        self._jars: dict[str | None, CookieJar] = {}
        # What was last typed on the screen, for a new tab. It may hold credentials, so it is never written down.
        self.draft: JsonObject = {}
        self._uploads = os.path.join(home_folder(), f"uploads-{new_uuid()}")

    def flow_of(self, request: JsonObject, needs: list[str], *, keeps_cookies: bool = False) -> Flow:
        """Raises UsageError for a request that a flow could not hold."""
        flow: JsonObject = {"name": SINGLE, "steps": [{"name": "request", "request": request}]}
        if needs:
            flow["needs"] = needs
        if keeps_cookies:
            flow["cookies"] = True
        return single_flow(flow, Loader(self._project), confined=True)

    def jar(self, env: str | None) -> CookieJar:
        return self._jars.setdefault(env, CookieJar())

    def forget_cookies(self) -> None:
        self._jars.clear()

    def upload(self, name: str, content_base64: str) -> JsonObject:
        """A browser does not tell a file's path, so its content is kept in the project until the server stops."""
        if not name.isprintable() or name != os.path.basename(name) or name in (os.curdir, os.pardir):
            raise UsageError(f'"{name}" is not the name of a file')
        try:
            content = base64.b64decode(content_base64, validate=True)
        except ValueError:
            raise UsageError("the content must be base64") from None
        make_home()
        os.makedirs(folder := os.path.join(self._uploads, new_uuid()[:8]), 0o700)
        with open(path := os.path.join(folder, name), "wb") as file:
            file.write(content)
        return {"path": path.replace(os.sep, "/")}

    def close(self) -> None:
        shutil.rmtree(self._uploads, ignore_errors=True)

    def save(self, path: str, flow: JsonObject) -> JsonObject:
        """An uploaded file is copied beside the flow."""
        if os.path.isabs(confine(path, self._project.cwd)) or not path.endswith((".yaml", ".yml")):
            raise UsageError("the path must be relative to the working folder, and end in .yaml")
        if any(part.startswith(".") or part == "environments" for part in os.path.normpath(path).split(os.sep)):
            raise UsageError("a flow cannot be saved in environments/, or under a name that starts with a dot")
        copies: list[str] = []

        def from_its_folder(file: str) -> str:
            return relative_path(self._keep_upload(file, path, copies), os.path.dirname(path) or ".")

        try:
            variables = save_request(path, moved_files(flow, from_its_folder))
        except (UsageError, LoadError) as error:
            for copy in copies:
                os.remove(copy)
            raise ConflictError(str(error)) if isinstance(error, FileExistsAlreadyError) else error from None
        return {"path": os.path.normpath(path).replace(os.sep, "/"), "variables": variables}

    def _keep_upload(self, file: str, flow_path: str, copies: list[str]) -> str:
        if not is_inside(file, self._uploads):
            return file
        folder = os.path.splitext(flow_path)[0] + "-files"
        copy = confine(os.path.join(folder, os.path.basename(file)), self._project.cwd)
        if os.path.lexists(copy):
            raise ConflictError(f"{copy} exists already")
        os.makedirs(folder, exist_ok=True)
        copies.append(shutil.copyfile(file, copy))
        return copy
