"""The flows in examples/cookbook, against the servers that they are written for. Each skips without its program."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.cli import REPO
from support.flows import everything_written, named_statuses

SECRETS = {
    "GITEA_PASSWORD": "r00t-of-the-forge",
    "AWS_ACCESS_KEY_ID": "AKEXAMPLEID42",
    "AWS_SECRET_ACCESS_KEY": "s3-s3cret-of-the-test",
}
GITEA_INI = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(command, folder, ready_url, **env):
    """Until the URL answers with a success."""
    log = folder / "server.log"
    with log.open("w") as output:
        options = {"cwd": folder, "stdout": output, "stderr": output, "env": {**os.environ, "HOME": folder, **env}}
        process = subprocess.Popen([*map(str, command)], **options)
    with process:
        try:
            deadline = time.monotonic() + 120
            while not answers(ready_url):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            process.kill()


def answers(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=2).close()
    except OSError:
        return False
    return True


@pytest.fixture
def cook(klaus):
    """Runs a flow live while recording it, and then from the recording."""
    for folder in ("cookbook", "environments"):
        shutil.copytree(REPO / "examples" / folder, klaus.root / folder)

    def run(name, **variables):
        flags = [f"--var={key}={value}" for key, value in variables.items()]
        live, replayed = (
            klaus.run("run", f"cookbook/{name}.yaml", *flags, mode, "out", env=SECRETS)
            for mode in ("--record", "--replay")
        )
        assert live.code == 0, live
        assert (replayed.code, replayed.statuses) == (0, live.statuses), replayed
        written = everything_written(klaus, live, replayed)
        assert [secret for secret in SECRETS.values() if secret in written] == []
        return named_statuses(live)

    return run


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("gitea"), free_ports(1)
    (folder / "app.ini").write_text(GITEA_INI.format(port=port))
    command = [program("gitea"), "--work-path", folder, "--config", folder / "app.ini"]
    url = f"http://127.0.0.1:{port}"
    with running([*command, "web"], folder, f"{url}/api/v1/version"):
        user = ["--username", "root", "--password", SECRETS["GITEA_PASSWORD"], "--email", "root@example.com"]
        create = [*command, "admin", "user", "create", "--admin", *user, "--must-change-password=false"]
        subprocess.run(create, check=True, capture_output=True, env={**os.environ, "HOME": folder})
        yield url


@pytest.mark.parametrize(("titles", "pages"), [("[]", 1), ("[one, two]", 1), ("[one, two, three, four, five]", 3)])
def test_gitea_pages(klaus, cook, gitea, titles, pages):
    flow = klaus.read("cookbook/gitea-paging.yaml")
    klaus.write("cookbook/gitea-paging.yaml", flow.replace("[one, two, three, four, five]", titles))
    assert sum(each.startswith("page[") for each in cook("gitea-paging", giteaUrl=gitea)) == pages


def test_gitea_permissions(cook, gitea):
    assert "read PATCH[5] passed" in cook("gitea-permissions", giteaUrl=gitea)


def test_gitea_webhook(cook, gitea):
    assert "hook passed" in cook("gitea-webhook", giteaUrl=gitea)


def test_s3_listing(cook, tmp_path):
    credentials = {"accessKey": SECRETS["AWS_ACCESS_KEY_ID"], "secretKey": SECRETS["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "test", "credentials": [credentials], "actions": ["Admin", "Read", "Write", "List"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    keys = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(keys, free_ports(len(keys))))
    command = [program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=8", "-volume.max=32"]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with running([*command, *(f"-{key}={port}" for key, port in ports.items())], tmp_path, f"{url}/status"):
        assert "fetch passed" in cook("s3-listing", s3Url=url)


def test_etcd_watch(cook, tmp_path):
    client, peer = (f"http://127.0.0.1:{port}" for port in free_ports(2))
    command = [program("etcd"), "--listen-client-urls", client, "--advertise-client-urls", client]
    command += [
        "--listen-peer-urls",
        peer,
        "--initial-advertise-peer-urls",
        peer,
        "--initial-cluster",
        f"default={peer}",
    ]
    with running(command, tmp_path, f"{client}/health"):
        assert cook("etcd-watch", etcdUrl=client)[:2] == ["watch/write passed", "watch passed"]


def test_graphql_subscription(cook, tmp_path):
    pytest.importorskip("ariadne")
    [port] = free_ports(1)
    command = [sys.executable, "-m", "uvicorn", "--app-dir", Path(__file__).parent, "--port", port, "graphql_site:app"]
    with running(command, tmp_path, f"http://127.0.0.1:{port}/"):
        assert cook("graphql-subscription", graphqlHost=f"127.0.0.1:{port}")[-1] == "subscribe passed"


def test_every_flow_is_valid_without_its_server(klaus):
    shutil.copytree(REPO / "examples", klaus.root, dirs_exist_ok=True)
    result = klaus.run("validate", "cookbook", "-e", "cookbook", env=SECRETS)
    assert result.code == 0, result
