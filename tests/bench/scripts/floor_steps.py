"""The floor: floor_steps.py PORT PATH UNITS STEPS JOBS [CA_FILE] sends a flow's requests and parses the answers."""

import http.client
import json
import os
import sys

port, path, units, steps, jobs = int(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:6])
headers = {"Authorization": "Bearer " + os.environ["BENCH_TOKEN"], "Content-Type": "application/json"}


def connect():
    if not sys.argv[6:]:
        return http.client.HTTPConnection("127.0.0.1", port)
    import ssl

    return http.client.HTTPSConnection("127.0.0.1", port, context=ssl.create_default_context(cafile=sys.argv[6]))


def work(first):
    connection = connect()
    for unit in range(first, units, jobs):
        previous = "none"
        for step in range(steps):
            body = json.dumps({"name": f"user{unit}-{step}", "previous": previous, "quantity": 3})
            connection.request("POST", path, body.encode(), headers)
            previous = json.loads(connection.getresponse().read())["id"]


if jobs == 1:
    work(0)
else:
    import threading

    for first in range(jobs):
        threading.Thread(target=work, args=(first,)).start()
