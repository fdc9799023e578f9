"""Times whole processes in turn, and refuses a run whose outcome is not the expected one."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Callable, NamedTuple, Optional

from bench import nginx

SCRIPTS = Path(__file__).parent / "scripts"
# Without the host's site-packages, whose start-up hooks would add the same time to both sides and flatter a ratio.
PYTHON = [sys.executable, "-I", "-S"]
TOKEN = "bench-6f1d0c2a9be84d57a3c1"


class Unavailable(Exception):
    """A row needs something that this machine does not have."""


class WrongOutcome(Exception):
    """A command did not do the work, so its time means nothing."""


@dataclass
class Job:
    """A command in a folder of its own. `fresh` names what is deleted there before each run."""

    command: list
    folder: Path
    requests: int = 0
    check: Callable[[str], bool] = lambda stdout: True
    fresh: tuple = (".klaus",)
    env: dict = field(default_factory=dict)
    # The server that counts its requests, if that is not the bench's own.
    server: object = None
    exit_code: int = 0


@dataclass
class Comparison:
    """`klaus` against `base`. A row without a base is about memory, and runs once."""

    klaus: Job
    base: Optional[Job] = None
    base_name: str = "floor"
    max_ratio: Optional[float] = None
    # A target may instead be how many times as fast as the base klaus has to be. With 0, the speed is only shown.
    min_speed: Optional[float] = None
    max_megabytes: Optional[int] = None
    peers: dict = field(default_factory=dict)


class Figures(NamedTuple):
    seconds: float
    megabytes: float


class OwnServer:
    def __init__(self, port):
        self.port = port

    def requests_since_last_time(self):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/count")
        count = int(connection.getresponse().read())
        connection.close()
        return count


class Bench:
    """What every row shares: the zipapp, the server and scratch space."""

    def __init__(self, zipapp, scratch, certificate, server, tls_port=None):
        self.klaus = [*PYTHON, zipapp]
        self.scratch = scratch
        self.certificate = certificate
        self.server = server
        self.port = server.port
        self.tls_port = tls_port
        self.url = f"http://127.0.0.1:{server.port}"
        # The same bench with nginx as its server, where that is installed.
        self.on_nginx = None

    def folder(self, files):
        """A new project that holds `files`."""
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        (root / ".git").mkdir()
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return root

    def medians(self, jobs, repeat):
        """One untimed run of each job, then `repeat` rounds in which each takes its turn."""
        rounds = [[self.run(job) for job in jobs] for _ in range(repeat + 1)][1:]
        return [Figures(*map(statistics.median, zip(*runs))) for runs in zip(*rounds)]

    def run(self, job):
        for name in job.fresh:
            shutil.rmtree(job.folder / name, ignore_errors=True)
        home = job.folder / ".home"
        home.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "BENCH_TOKEN": TOKEN, **job.env}
        result, stdout, stderr = (self.scratch / name for name in ("result", "stdout", "stderr"))
        (job.server or self.server).requests_since_last_time()
        with stdout.open("wb") as out, stderr.open("wb") as err:
            command = [*PYTHON, SCRIPTS / "timer.py", result, *map(str, job.command)]
            subprocess.run(
                command, cwd=job.folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, check=True
            )
        code, seconds, peak = result.read_text().split()
        self._verify(job, int(code), stdout.read_text(), stderr.read_text())
        return Figures(float(seconds), int(peak) / 1e6)

    def _verify(self, job, code, stdout, stderr):
        requests = (job.server or self.server).requests_since_last_time()
        if code != job.exit_code:
            fault = f"exit {code}"
        elif requests != job.requests:
            fault = f"{requests} requests instead of {job.requests}"
        elif not job.check(stdout):
            fault = "unexpected output"
        else:
            return
        raise WrongOutcome(f"{fault} from {' '.join(map(str, job.command))}\n{stderr[-800:]}{stdout[:800]}")


@contextmanager
def open_bench(zipapp):
    with ExitStack() as stack:
        scratch, served = (Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="klaus-bench-"))) for _ in "12")
        # A copy, so that a build during the benchmark changes nothing.
        zipapp = shutil.copy(zipapp, scratch)
        tls_files = _self_signed(scratch) if shutil.which("openssl") else []
        command = [*PYTHON, SCRIPTS / "server.py", *tls_files]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(server.terminate)
        port, *tls_port = map(int, server.stdout.readline().split())
        bench = Bench(zipapp, scratch, tls_files[0] if tls_files else None, OwnServer(port), *tls_port)
        if nginx.is_installed():
            bench.on_nginx = Bench(zipapp, scratch, None, stack.enter_context(nginx.running(served)))
        yield bench


def _self_signed(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=127.0.0.1"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return [certificate, key]
