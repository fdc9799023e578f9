"""A task tracker with an OpenAPI document, which is right until one of its planted bugs is switched on.

It trims text, rounds money and archives labels in place of deleting them, as real servers do. To serve it:
python planted_api.py PORT [BUG]
"""

import datetime
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TOKENS = {"alice-token-4711": "alice", "bob-token-0815": "bob"}
HANG_SECONDS = 12

# Each bug, with the kind of finding that it should give.
BUGS = {
    **dict.fromkeys(
        (
            *("emoji-in-name", "nul-in-title", "apostrophe-in-search", "name-at-its-limit", "zero-estimate"),
            *("huge-offset", "leap-day", "null-description", "rare-enum-member", "urgent-without-due-date"),
            *("empty-tags", "malformed-json", "duplicate-name", "huge-id", "stats-of-empty-project"),
            *("sort-by-missing-date", "complete-twice", "delete-project-with-tasks", "read-after-label-deleted"),
            *("reopen-after-complete", "wrong-type-crashes", "token-without-value"),
        ),
        "server-error",
    ),
    **dict.fromkeys(("drops-on-long-search", "hangs-on-largest-limit"), "no-answer"),
    **dict.fromkeys(
        (
            *("id-as-text", "missing-required-field", "undocumented-status", "wrong-content-type"),
            *("missing-header", "null-in-list", "naive-timestamp", "wrong-error-shape"),
        ),
        "contract",
    ),
    **dict.fromkeys(
        ("long-name-accepted", "bad-enum-accepted", "negative-estimate-accepted", "missing-title-accepted"),
        "invalid-accepted",
    ),
    **dict.fromkeys(("bad-colour-accepted", "limit-unchecked", "bad-date-accepted"), "invalid-accepted"),
    **dict.fromkeys(("open-stats", "open-delete"), "no-credentials"),
    "any-token": "wrong-credentials",
    **dict.fromkeys(("others-can-read", "others-can-delete", "list-shows-all"), "other-user"),
    **dict.fromkeys(("task-not-stored", "newest-not-listed"), "missing-record"),
    **dict.fromkeys(("delete-does-nothing", "deleted-still-listed"), "deleted-remains"),
    **dict.fromkeys(("update-not-saved", "false-ignored", "title-cut-short", "patch-clears-tags"), "lost-write"),
    **dict.fromkeys(("accents-garbled", "description-dropped"), "lost-write"),
}


def text(least=0, most=200, **more):
    return {"type": "string", "minLength": least, "maxLength": most, **more}


def record(required, **properties):
    return {"type": "object", "required": required.split(), "properties": properties}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


ID, STAMP = {"type": "integer"}, {"type": "string", "format": "date-time"}
PROJECT = {
    "name": text(1, 40),
    "description": text(nullable=True),
    "budget": {"type": "number", "minimum": 0, "maximum": 1e6},
}
TASK = {
    "title": text(1, 100),
    "priority": {"type": "string", "enum": ["low", "normal", "high", "urgent", "someday"]},
    "estimate": {"type": "integer", "minimum": 0, "maximum": 1000},
    "due": {"type": "string", "format": "date", "nullable": True},
    "billable": {"type": "boolean"},
    "tags": {"type": "array", "maxItems": 5, "items": text(1, 20)},
    "labelId": {"type": "integer", "nullable": True},
}
LABEL = {"name": text(1, 30), "colour": {"type": "string", "pattern": "^#[0-9a-f]{6}$"}}
SCHEMAS = {
    "NewProject": record("name", **PROJECT),
    "Project": record("id name owner createdAt", id=ID, owner={"type": "string"}, createdAt=STAMP, **PROJECT),
    "NewTask": record("title", **TASK),
    "TaskChange": record("", **TASK),
    "Task": record("id title done", id=ID, done={"type": "boolean"}, **TASK),
    "NewLabel": record("name colour", **LABEL),
    "Label": record("id name colour archived", id=ID, archived={"type": "boolean"}, **LABEL),
    "Stats": record("tasks meanEstimate", tasks=ID, meanEstimate={"type": "number"}),
    "Error": record("message", message={"type": "string"}),
}
SCHEMAS["TaskChange"].pop("required")
PAGING = {
    "limit": {"type": "integer", "minimum": 1, "maximum": 100, "default": 50},
    "offset": {"type": "integer", "minimum": 0},
}
PROJECT_PATH, TASK_PATH = "/projects/{projectId}", "/projects/{projectId}/tasks/{taskId}"
# By the name of its handler: the method, the path, the status and schema of a success, the body, and the query.
OPERATIONS = {
    "list_projects": ("GET", "/projects", 200, ["Project"], None, {**PAGING, "search": {"type": "string"}}),
    "create_project": ("POST", "/projects", 201, "Project", "NewProject", {}),
    "get_project": ("GET", PROJECT_PATH, 200, "Project", None, {}),
    "replace_project": ("PUT", PROJECT_PATH, 200, "Project", "NewProject", {}),
    "delete_project": ("DELETE", PROJECT_PATH, 204, None, None, {}),
    "get_stats": ("GET", f"{PROJECT_PATH}/stats", 200, "Stats", None, {}),
    "list_tasks": (
        "GET",
        f"{PROJECT_PATH}/tasks",
        200,
        ["Task"],
        None,
        {"sort": {"type": "string", "enum": ["id", "due"]}},
    ),
    "create_task": ("POST", f"{PROJECT_PATH}/tasks", 201, "Task", "NewTask", {}),
    "get_task": ("GET", TASK_PATH, 200, "Task", None, {}),
    "update_task": ("PATCH", TASK_PATH, 200, "Task", "TaskChange", {}),
    "delete_task": ("DELETE", TASK_PATH, 204, None, None, {}),
    "complete_task": ("POST", f"{TASK_PATH}/complete", 200, "Task", None, {}),
    "reopen_task": ("POST", f"{TASK_PATH}/reopen", 200, "Task", None, {}),
    "create_label": ("POST", "/labels", 201, "Label", "NewLabel", {}),
    "get_label": ("GET", "/labels/{labelId}", 200, "Label", None, {}),
    "delete_label": ("DELETE", "/labels/{labelId}", 204, None, None, {}),
}


def document():
    def content(schema):
        schema = {"type": "array", "items": ref(schema[0])} if isinstance(schema, list) else ref(schema)
        return {"content": {"application/json": {"schema": schema}}}

    paths = {}
    for name, (method, path, status, answer, body, query) in OPERATIONS.items():
        parameters = [
            {"name": key, "in": "path", "required": True, "schema": ID} for key in re.findall(r"{(\w+)}", path)
        ]
        parameters += [{"name": key, "in": "query", "schema": schema} for key, schema in query.items()]
        responses = {str(code): {"description": "Refused", **content("Error")} for code in (400, 401, 404, 409)}
        responses[str(status)] = {"description": "Done", **(content(answer) if answer else {})}
        if name == "list_projects":
            responses["200"]["headers"] = {"X-Total": {"required": True, "schema": ID}}
        operation = {"operationId": name, "parameters": parameters, "responses": responses}
        paths.setdefault(path, {})[method.lower()] = {
            **operation,
            **({"requestBody": {"required": True, **content(body)}} if body else {}),
        }
    return {
        "openapi": "3.0.3",
        "info": {"title": "Tracker", "version": "1"},
        "security": [{"tracker": []}],
        "paths": paths,
        "components": {"schemas": SCHEMAS, "securitySchemes": {"tracker": {"type": "http", "scheme": "bearer"}}},
    }


class RefusedError(Exception):
    pass


class DroppedError(Exception):
    pass


def is_valid(value, schema):
    if value is None:
        return schema.get("nullable", False)
    types = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,)}
    if type(value) not in types[schema["type"]] or value not in schema.get("enum", [value]):
        return False
    if type(value) is list:
        return len(value) <= schema["maxItems"] and all(is_valid(item, schema["items"]) for item in value)
    if type(value) is not str:
        return schema.get("minimum", value) <= value <= schema.get("maximum", value)
    if schema.get("format") == "date":
        try:
            return datetime.date.fromisoformat(value).isoformat() == value
        except ValueError:
            return False
    fits = schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", len(value))
    return fits and re.fullmatch(schema.get("pattern", "(?s).*"), value) is not None


def tidied(value):
    if type(value) is str:
        return value.strip() or value
    return round(value, 2) if type(value) is float else value


class Tracker:
    """Each handler takes the user, the ids in the path, and the checked query or body."""

    def __init__(self, bug=""):
        self.bug = bug
        self.lock = threading.Lock()
        self.last_id = 0
        self.projects, self.tasks, self.labels, self.ghosts = {}, {}, {}, []
        self.requests = []
        self.create_project("alice", (), {"name": "Here before"})

    def on(self, bug):
        assert bug in BUGS
        return self.bug == bug

    def crash(self, bug, when=True):
        if self.on(bug) and when:
            raise RuntimeError(bug)

    def new(self, table, **fields):
        self.last_id += 1
        table[self.last_id] = {**fields, "id": self.last_id}
        return table[self.last_id]

    def answer(self, method, target, authorization, body):
        url = urlsplit(target)
        if url.path == "/openapi.json":
            return 200, document()
        self.requests.append((method, target, body))
        routes = {name: re.fullmatch(re.sub(r"{\w+}", "([^/]+)", own[1]), url.path) for name, own in OPERATIONS.items()}
        name = next((name for name, match in routes.items() if match and OPERATIONS[name][0] == method), None)
        if name is None:
            raise RefusedError(
                405 if any(routes.values()) else 404, [OPERATIONS[each][0] for each in routes if routes[each]]
            )
        user = self.user(name, authorization)
        ids = [self.number(unquote(each)) for each in routes[name].groups()]
        self.crash("huge-id", name == "get_project" and ids[0] >= 2**63)
        _, _, status, _, model, query = OPERATIONS[name]
        given = self.body(body, SCHEMAS[model]) if model else self.query(url.query, query)
        if self.on("hangs-on-largest-limit") and given.get("limit") == 100 and "search" not in given:
            time.sleep(HANG_SECONDS)
        with self.lock:
            answer = json.loads(json.dumps(getattr(self, name)(user, ids, given)))
        return 202 if self.on("undocumented-status") and name == "replace_project" else status, answer

    def user(self, name, authorization):
        self.crash("token-without-value", authorization == "Bearer")
        if (name == "get_stats" and self.on("open-stats")) or (name == "delete_task" and self.on("open-delete")):
            return TOKENS.get(authorization.removeprefix("Bearer "), "alice")
        if authorization.startswith("Bearer ") and (authorization[7:] in TOKENS or self.on("any-token")):
            return TOKENS.get(authorization[7:], "alice")
        raise RefusedError(401)

    def number(self, text):
        if not re.fullmatch(r"-?[0-9]{1,4000}", text):
            raise RefusedError(400)
        return int(text)

    def query(self, text, schemas):
        pairs = [(key, value) for key, value in parse_qsl(text, keep_blank_values=True) if key in schemas]
        given = {key: self.number(value) if schemas[key]["type"] == "integer" else value for key, value in pairs}
        wrong = [key for key in given if not is_valid(given[key], schemas[key])]
        if len(given) < len(pairs) or (wrong and not (wrong == ["limit"] and self.on("limit-unchecked"))):
            raise RefusedError(400)
        return given

    def body(self, data, schema):
        try:
            given = json.loads(data)
        except (ValueError, RecursionError):
            self.crash("malformed-json", data)
            raise RefusedError(400) from None
        if type(given) is not dict:
            raise RefusedError(400)
        if self.on("missing-title-accepted") and schema is SCHEMAS["NewTask"]:
            given.setdefault("title", "Untitled")
        given = {key: value for key, value in given.items() if key in schema["properties"]}
        self.crash("wrong-type-crashes", type(given.get("estimate")) is str)
        wrong = [
            key
            for key in given
            if not is_valid(given[key], schema["properties"][key]) and not self.lets_in(key, given[key])
        ]
        if wrong or not given.keys() >= set(schema.get("required", ())):
            raise RefusedError(400)
        return {key: tidied(value) for key, value in given.items()}

    def lets_in(self, key, value):
        if type(value) is int:
            return key == "estimate" and value < 0 and self.on("negative-estimate-accepted")
        bugs = {"name": "long-name", "priority": "bad-enum", "colour": "bad-colour", "due": "bad-date"}
        return type(value) is str and value != "" and self.bug == f"{bugs.get(key)}-accepted"

    def project(self, user, ids, is_open=False):
        project = self.projects.get(ids[0])
        if project is None or (project["owner"] != user and not is_open):
            raise RefusedError(404)
        return project

    def task(self, user, ids):
        if self.tasks.get(ids[1], {}).get("project") != self.project(user, ids)["id"]:
            raise RefusedError(404)
        return self.tasks[ids[1]]

    def tasks_of(self, user, ids):
        project = self.project(user, ids)
        return [task for task in self.tasks.values() if task["project"] == project["id"]]

    def check_project(self, user, given, own=None):
        name = given["name"]
        self.crash("emoji-in-name", max(name) > "\uffff")
        self.crash("name-at-its-limit", len(name) == 40)
        self.crash("null-description", given.get("description", "") is None)
        if any((each["name"], each["owner"]) == (name, user) and each is not own for each in self.projects.values()):
            self.crash("duplicate-name")
            raise RefusedError(409)

    def check_task(self, user, given):
        self.crash("nul-in-title", "\0" in given.get("title", ""))
        self.crash("zero-estimate", given.get("estimate") == 0)
        self.crash("leap-day", (given.get("due") or "").endswith("-02-29"))
        self.crash("rare-enum-member", given.get("priority") == "someday")
        self.crash("empty-tags", given.get("tags") == [])
        self.crash(
            "urgent-without-due-date",
            given.get("priority") == "urgent" and given.get("billable") is False and not given.get("due"),
        )
        if given.get("labelId") is not None:
            self.get_label(user, [given["labelId"]], {})

    def list_projects(self, user, ids, query):
        search, offset = query.get("search", ""), query.get("offset", 0)
        self.crash("apostrophe-in-search", "'" in search)
        self.crash("huge-offset", offset >= 2**31)
        if self.on("drops-on-long-search") and len(search) > 200:
            raise DroppedError
        own = [each for each in self.projects.values() if each["owner"] == user or self.on("list-shows-all")]
        found = [each for each in own if search in each["name"]][::-1][offset:][: max(query.get("limit", 50), 0)]
        return [{**each, "budget": each.get("budget")} for each in found] if self.on("null-in-list") else found

    def create_project(self, user, ids, given):
        self.check_project(user, given)
        if self.on("description-dropped"):
            given.pop("description", None)
        stamp = "2030-01-15T09:30:00" + ("" if self.on("naive-timestamp") else "Z")
        return self.new(self.projects, **given, owner=user, createdAt=stamp)

    def get_project(self, user, ids, query):
        project = self.project(user, ids, self.on("others-can-read"))
        return {
            key: value for key, value in project.items() if key != "createdAt" or not self.on("missing-required-field")
        }

    def replace_project(self, user, ids, given):
        project = self.project(user, ids)
        self.check_project(user, given, project)
        replaced = {**given, **{key: project[key] for key in ("id", "owner", "createdAt")}}
        if not self.on("update-not-saved"):
            self.projects[project["id"]] = replaced
        return replaced

    def delete_project(self, user, ids, query):
        project = self.project(user, ids, self.on("others-can-delete"))
        tasks = self.tasks_of(project["owner"], ids)
        self.crash("delete-project-with-tasks", tasks)
        for task in tasks:
            del self.tasks[task["id"]]
        del self.projects[project["id"]]

    def get_stats(self, user, ids, query):
        estimates = [task.get("estimate", 0) for task in self.tasks_of(user, ids)]
        self.crash("stats-of-empty-project", not estimates)
        return {"tasks": len(estimates), "meanEstimate": sum(estimates) / max(len(estimates), 1)}

    def list_tasks(self, user, ids, query):
        tasks = self.tasks_of(user, ids)
        self.crash(
            "sort-by-missing-date", query.get("sort") == "due" and len({bool(task.get("due")) for task in tasks}) > 1
        )
        tasks += [task for task in self.ghosts if task["project"] == ids[0]]
        return tasks[:-1] if self.on("newest-not-listed") else tasks

    def create_task(self, user, ids, given):
        project = self.project(user, ids)
        self.check_task(user, given)
        if self.on("title-cut-short"):
            given["title"] = given["title"][:64]
        if self.on("accents-garbled"):
            given["title"] = given["title"].encode("ascii", "replace").decode()
        return self.new({} if self.on("task-not-stored") else self.tasks, **given, done=False, project=project["id"])

    def get_task(self, user, ids, query):
        task = self.task(user, ids)
        self.crash("read-after-label-deleted", self.labels.get(task.get("labelId"), {}).get("archived"))
        return {**task, "id": str(task["id"])} if self.on("id-as-text") else task

    def update_task(self, user, ids, given):
        task = self.task(user, ids)
        self.check_task(user, given)
        if self.on("patch-clears-tags"):
            task["tags"] = []
        task.update({key: value for key, value in given.items() if value is not False or not self.on("false-ignored")})
        return task

    def delete_task(self, user, ids, query):
        task = self.task(user, ids)
        if not self.on("delete-does-nothing"):
            del self.tasks[task["id"]]
        self.ghosts += [task] if self.on("deleted-still-listed") else []

    def complete_task(self, user, ids, query):
        task = self.task(user, ids)
        if task["done"]:
            self.crash("complete-twice")
            raise RefusedError(409)
        task["done"] = True
        return task

    def reopen_task(self, user, ids, query):
        task = self.task(user, ids)
        self.crash("reopen-after-complete", task["done"])
        task["done"] = False
        return task

    def create_label(self, user, ids, given):
        return self.new(self.labels, **given, archived=False, owner=user)

    def get_label(self, user, ids, query):
        if self.labels.get(ids[0], {}).get("owner") != user:
            raise RefusedError(404)
        return self.labels[ids[0]]

    def delete_label(self, user, ids, query):
        self.get_label(user, ids, query)["archived"] = True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def respond(self):
        tracker, headers = self.server.tracker, {"Content-Type": "application/json"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, answer = tracker.answer(
                self.command, self.path, self.headers.get("Authorization", "").strip(), body
            )
        except RefusedError as refusal:
            status = refusal.args[0]
            answer = {"error" if tracker.on("wrong-error-shape") and status == 404 else "message": "refused"}
            headers.update({"Allow": ", ".join(refusal.args[1])} if status == 405 else {})
        except DroppedError:
            self.close_connection = True
            return
        except Exception:
            status, answer = 500, {"message": "internal error"}
        if isinstance(answer, list) and not tracker.on("missing-header"):
            headers["X-Total"] = len(answer)
        if self.path.endswith("/stats") and status == 200 and tracker.on("wrong-content-type"):
            headers["Content-Type"] = "text/plain"
        data = b"" if status == 204 else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.respond
        raise AttributeError(name)

    def log_message(self, *message):
        pass


class TrackerServer(ThreadingHTTPServer):
    def __init__(self, port=0, bug=""):
        super().__init__(("127.0.0.1", port), Handler)
        self.tracker = Tracker(bug)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, address):
        """A client that gives up on a hang is no news."""


if __name__ == "__main__":
    TrackerServer(int(sys.argv[1]), *sys.argv[2:]).serve_forever()
