"""Short ways to write a flow in a test, and servers that many tests want."""

import json
import textwrap


def write_flow(klaus, url, steps, name="flow.yaml", head=""):
    """`steps` is the YAML list; `$URL` in it, and in `head`, stands for the server's address."""
    title = name.rpartition("/")[2].removesuffix(".yaml")
    text = f"name: {title}\n{textwrap.dedent(head)}\nsteps:\n{textwrap.dedent(steps)}"
    klaus.write(name, text.replace("$URL", url))


def steps_of(result):
    return [step for flow in result.json["flows"] for step in flow["steps"]]


def named_statuses(result):
    return [f"{step['name']} {step['status']}" for step in steps_of(result)]


def echo(request):
    """Describes the request; /status/N answers with that status."""
    is_json = "json" in request.headers.get("Content-Type", "")
    described = {
        "method": request.method,
        "target": request.target,
        "headers": {name.lower(): value for name, value in request.headers.items()},
        "text": request.body.decode(errors="replace"),
        "json": json.loads(request.body) if is_json and request.body else None,
    }
    return int(request.path[8:]) if request.path.startswith("/status/") else 200, {}, described


def always(body, status=200, headers=None):
    return lambda request: (status, headers or {}, body)


def everything_written(klaus, *results):
    """All output of these runs, and every file in the project and the home folder that klaus may have made."""
    files = [*klaus.root.glob(".klaus/**/*"), *klaus.root.glob("out/**/*"), *klaus.home.rglob("*")]
    texts = [path.read_bytes().decode(errors="replace") for path in files if path.is_file()]
    return "\n".join([*(result.stdout + result.stderr for result in results), *texts])
