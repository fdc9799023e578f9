"""The floor for one large answer: floor_get.py PORT PATH fetches and parses it."""

import http.client
import json
import os
import sys

connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("GET", sys.argv[2], headers={"Authorization": "Bearer " + os.environ["BENCH_TOKEN"]})
print(json.loads(connection.getresponse().read())["count"])
