"""drive.py COUNT METHOD PATH COMMAND... starts a server that prints its URL, sends it requests, and stops it."""

import http.client
import json
import re
import subprocess
import sys

count, method, path, *command = sys.argv[1:]
with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
    try:
        url = None
        while not url:
            line = server.stdout.readline() or sys.exit("the server ended without printing a URL")
            print(line, end="", file=sys.stderr)
            url = re.search(r"http://127\.0\.0\.1:(\d+)(?:/\?token=(\w+))?", line)
        # Whatever the server logs from here on must not fill the pipe.
        subprocess.Popen(["cat"], stdin=server.stdout, stdout=subprocess.DEVNULL)
        headers = {"Content-Type": "application/json", "X-Klaus-Token": url[2] or ""}
        body = b'{"name": "a", "previous": "none", "quantity": 3}' if method == "POST" else None
        connection = http.client.HTTPConnection("127.0.0.1", int(url[1]))
        for _ in range(int(count)):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            answer = json.loads(response.read())
            if response.status != 200:
                sys.exit(f"{method} {path}: {response.status} {answer}")
        print(json.dumps(answer))
    finally:
        server.terminate()
