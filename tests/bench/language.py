"""Work for the features of the flow language whose cost could grow faster than their input."""

import json
from dataclasses import replace

from bench import documents, jobs
from bench.jobs import request_to

LOGIN = request_to("/login", "POST", body={})
POST = request_to("/items", "POST", body={})


def steps_job(bench, steps, results, requests):
    flow = documents.flow(
        "language", [f"  - {json.dumps({'name': f's{n}', **step})}\n" for n, step in enumerate(steps)]
    )
    return replace(jobs.run(bench, {"flow.yaml": flow}, ["flow.yaml"], results), requests=requests)


def list_matchers(bench, items):
    checks = [
        {"path": "$.items[*].id", "sorted": "asc", "unique": True, "members": list(range(items))[::-1]},
        {"path": "$.items", "unique": True, "some": {"path": "$.id", "equals": items - 1}},
        {"path": "$.items[*].maker.country", "each": {"anyOf": [{"equals": "SE"}, {"equals": "NO"}]}},
    ]
    return jobs.catalogue(bench, items, body=checks)


def filters(bench, items):
    via = "join(',') | upper | replace('ITEM', 'x') | split(',') | length"
    return jobs.catalogue(bench, items, body=[{"path": "$.items[*].name", "via": via, "equals": items}])


def snapshot(bench, items):
    job = jobs.catalogue(bench, items, snapshot={"ignore": ["$..code"]})
    bench.run(replace(job, command=[*job.command, "--update-snapshots"]))
    return job


def xpath(bench, items):
    checks = [
        {"xpath": "//Item[Size > 98]/Key", "length": items // 100},
        {"xpath": f"/Listing/Item[@id='{items - 1}']/Key/text()", "equals": f"item {items - 1}"},
    ]
    return steps_job(bench, [{"request": request_to(f"/listing/{items}"), "assert": {"body": checks}}], 1, 1)


def lines(bench, count):
    checks = {"eventCount": {"equals": count}, "events": [{"path": "$.n", "equals": count - 1}]}
    step = {"request": request_to(f"/lines/{count}"), "lines": {"maxEvents": count}, "assert": checks}
    return steps_job(bench, [step], 1, 1)


def set_and_values(bench, count):
    steps = [
        {
            "set": {f"v{n + 1}": f"{{{{v{n} | add(1)}}}}"},
            "assert": {"values": [{"value": f"{{{{v{n}}}}}", "equals": n}]},
        }
        for n in range(count - 1)
    ]
    return steps_job(bench, [{"set": {"v0": 0}}, *steps], count, 0)


def conditions_and_retries(bench, count):
    steps = [
        {"if": f"vars.id{n} != none", "request": POST, "retry": {"count": 2}, "capture": {f"id{n + 1}": "$.id"}}
        for n in range(count - 1)
    ]
    return steps_job(bench, [{"set": {"id0": "first"}}, *steps], count, count - 1)


def fresh_tokens(bench, turns):
    step = {"request": LOGIN, "forEach": {"in": list(range(turns)), "as": "n"}, "capture": {"token": "$.token"}}
    return steps_job(bench, [step], turns, turns)


def fresh_cookies(bench, turns):
    step = {"name": "s", "request": request_to("/session"), "forEach": {"in": list(range(turns))}}
    flow = json.dumps({"name": "language", "env": "local", "cookies": True, "steps": [step]})
    return jobs.run(bench, {"flow.yaml": flow}, ["flow.yaml"], turns)


def during(bench, count):
    stream = {"request": request_to("/events/1"), "sse": {"maxEvents": 1}}
    steps = [{**stream, "during": [{"name": f"act{n}", "request": POST}]} for n in range(count)]
    return steps_job(bench, steps, 2 * count, 2 * count)


def webhooks(bench, count):
    call = {"method": "POST", "url": "{{hook}}", "body": {"a": 1}}
    steps = [{"listen": {"as": "hook"}, "during": [{"name": f"call{n}", "request": call}]} for n in range(count)]
    return steps_job(bench, steps, 2 * count, 0)


def races(bench, count):
    return steps_job(bench, [{"race": 4, "request": POST, "assert": {"statuses": {200: 4}}}] * count, count, 4 * count)


SCALED = {
    "sorted, unique, members, some and anyOf on 50,000 items": (list_matchers, 50_000),
    "via on 50,000 items": (filters, 50_000),
    "A snapshot of 20,000 items": (snapshot, 20_000),
    "XPath on 50,000 elements": (xpath, 50_000),
    "100,000 lines": (lines, 100_000),
    "5,000 steps of set and values": (set_and_values, 5000),
    "5,000 steps with if, retry and a capture": (conditions_and_retries, 5000),
    "A fresh token on each of 5,000 turns": (fresh_tokens, 5000),
    "A fresh cookie on each of 5,000 turns": (fresh_cookies, 5000),
    "500 streams with during": (during, 500),
    "200 webhooks": (webhooks, 200),
    "500 races of four": (races, 500),
}
