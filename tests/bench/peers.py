"""The same work for other tools. Each is measured when it is on PATH."""

import json

from bench import documents
from bench.measure import TOKEN, Job

PROGRAMS = {"k6": "k6", "Newman": "newman", "Tavern": "tavern-ci"}

_K6_HEAD = """\
import http from "k6/http";
import { check } from "k6";
export const options = { vus: %d, iterations: %d, thresholds: { checks: ["rate==1"] } };
const headers = { Authorization: `Bearer ${__ENV.BENCH_TOKEN}`, "Content-Type": "application/json" };
"""

_K6_STEPS = """\
export default function () {
  let previous = "none";
  for (let step = 0; step < %d; step++) {
    const name = `user${__ITER}-${step}`;
    const response = http.post(`%s`, JSON.stringify({ name, previous, quantity: 3 }), { headers });
    const answer = response.json();
    previous = answer.id;
    check(response, {
      status: (r) => r.status === 200,
      type: (r) => r.headers["Content-Type"].includes("json"),
      ok: () => answer.ok === true,
      name: () => answer.item.name === name,
    });
  }
}
"""

_K6_CATALOGUE = """\
export default function () {
  const response = http.get("%s", { headers });
  const answer = response.json();
  check(response, {
    status: (r) => r.status === 200,
    type: (r) => r.headers["Content-Type"].includes("json"),
    count: () => answer.count > 0,
    name: () => answer.items[7].name === "item 7",
  });
}
"""

_TAVERN_STAGE = """\
  - name: step {number}
    request:
      method: POST
      url: {url}/items
      headers:
        Authorization: "Bearer {{tavern.env_vars.BENCH_TOKEN}}"
      json:
        name: "{user}-{number}"
        previous: "{previous}"
        quantity: 3
    response:
      strict: [json:off, headers:off]
      status_code: 200
      headers:
        content-type: application/json
      json:
        ok: true
        item:
          name: "{user}-{number}"
      save:
        json:
          id: id
"""


def k6_steps(bench, units, steps, path="/items", jobs=1):
    """A loop in one script: k6 reads no flow files."""
    return _k6(bench, _K6_HEAD % (jobs, units) + _K6_STEPS % (steps, bench.url + path), units * steps)


def k6_catalogue(bench, path):
    return _k6(bench, _K6_HEAD % (1, 1) + _K6_CATALOGUE % (bench.url + path), 1)


def _k6(bench, script, requests):
    command = [PROGRAMS["k6"], "run", "--no-usage-report", "--quiet", "--address", "127.0.0.1:0", "script.js"]
    return Job(command, bench.folder({"script.js": script}), requests)


def newman(bench, rows, steps):
    files = {"items.json": documents.postman_collection(bench.url, steps), "rows.json": documents.json_rows(rows)}
    command = [PROGRAMS["Newman"], "run", "items.json", "-d", "rows.json", "--env-var", f"token={TOKEN}"]
    return Job(command, bench.folder(files), rows * steps)


def tavern(bench, files, steps, rows=1):
    users = json.dumps([f"user{n}" for n in range(rows)])
    marks = f"marks:\n  - parametrize: {{key: user, vals: {users}}}\n" if rows > 1 else ""
    user = "{user}" if marks else "user0"
    stages = "".join(
        _TAVERN_STAGE.format(number=n, url=bench.url, user=user, previous="{id}" if n else "none") for n in range(steps)
    )
    tests = {f"test_{n}.tavern.yaml": f"test_name: flow {n}\n{marks}stages:\n{stages}" for n in range(files)}
    return Job([PROGRAMS["Tavern"], ".", "-q"], bench.folder(tests), files * rows * steps)
