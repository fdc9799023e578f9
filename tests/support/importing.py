"""Builds what `klaus import` reads, and runs the translation without the command around it."""

import json
import os
import shutil
import subprocess

from klaus.importers.rendering import render_flow
from klaus.importers.sources import recognise, translate
from klaus.yaml.document import parse_document

NEWMAN = os.environ.get("NEWMAN") or shutil.which("newman")
HTTPYAC = os.environ.get("HTTPYAC") or shutil.which("httpyac")
_RUN_NEWMAN = """
require(process.argv[1]).run({collection: process.argv[2], timeoutRequest: 10000}, (error, {run}) => {
    const failed = new Set(run.failures.map(failure => failure.cursor.position))
    const verdicts = Array.from({length: run.stats.items.total}, (_, index) => !failed.has(index))
    process.stdout.write(JSON.stringify(verdicts), () => process.exit())
})
"""


def events(test=None, before=None):
    scripts = {"prerequest": before, "test": test}
    return [{"listen": when, "script": {"exec": text.split("\n")}} for when, text in scripts.items() if text]


def item(name, url, test=None, before=None, method="GET", behaviour=None, **request):
    request = {"method": method, "url": url, **request}
    return {"name": name, "event": events(test, before), "request": request, "protocolProfileBehavior": behaviour or {}}


def rows(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def collection(*items, **rest):
    return json.dumps({"info": {"name": "suite"}, "item": items, **rest})


class Imported:
    """One translated input: `flow` is its file as data."""

    def __init__(self, text):
        translation = translate([recognise("input", text)])
        ((_, flow),) = translation.flows
        self.text = render_flow(flow)
        self.flow = parse_document(self.text, "flow.yaml").value
        self.steps = self.flow["steps"] or []
        self.notes = flow.all_notes()
        self.secrets = translation.origins

    @property
    def request(self):
        (step,) = self.steps
        return step["request"]


def newman_verdicts(path):
    """Whether each request passed, in order."""
    command = ["node", "-e", _RUN_NEWMAN, _newman_package(), path]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def _newman_package():
    return os.path.dirname(os.path.dirname(os.path.realpath(NEWMAN)))
