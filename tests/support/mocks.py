"""`klaus mock`, as a process of the built zipapp."""

import http.client
import json


class Mock:
    def __init__(self, klaus, *args):
        self.process = klaus.start("mock", *args, "--port", "0")
        line = self.process.stdout.readline()
        assert line.startswith("klaus mock started: "), self.process.stderr.read()
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def ask(self, method, target, body=None, **headers):
        """The response, with its `text` and, if it is JSON, its `json`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, target, body, {name.replace("_", "-"): text for name, text in headers.items()})
            response = connection.getresponse()
            response.text = response.read().decode()
        finally:
            connection.close()
        if "json" in response.getheader("content-type", "") and response.text:
            response.json = json.loads(response.text)
        return response
