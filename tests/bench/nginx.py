"""nginx as the server, for rows in which the benchmark's own would be the slowest part."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection

_CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 4096; }
http {
  access_log off;
  keepalive_requests 100000000;
  sendfile on;
  default_type application/json;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {
    listen 127.0.0.1:%d backlog=2048;
    root .;
    location /items {
      return 200 '{"id":"i-$connection_requests","ok":true,"item":{"name":"$arg_name","quantity":3},"tags":["a","b"]}';
    }
    location /status { stub_status; }
  }
}
"""


class Nginx:
    """It cannot echo a body, so it takes an item's name from the query. It serves the files in `folder`."""

    def __init__(self, folder, port):
        self.folder = folder
        self.port = port
        self._counted = 0

    def requests_since_last_time(self):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/status")
        total = int(connection.getresponse().read().splitlines()[2].split()[2])
        connection.close()
        requests, self._counted = total - self._counted - 1, total
        return requests


def is_installed():
    return bool(shutil.which("nginx")) and b"stub_status" in subprocess.run(["nginx", "-V"], capture_output=True).stderr


@contextmanager
def running(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "nginx.conf").write_text(_CONFIG % port)
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while process.poll() is None and not (folder / "nginx.pid").exists():
                time.sleep(0.01)
            yield Nginx(folder, port)
        finally:
            process.terminate()
