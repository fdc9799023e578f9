import threading
from contextlib import ExitStack, closing

import pytest
from support.certificates import Certificates
from support.raw_server import RawServer

from klaus.core.wire import NetworkSettings
from klaus.net.client import Client, TokenCache
from klaus.net.live import LiveTransport


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(cleanup):
    return lambda handler, **options: cleanup.enter_context(closing(RawServer(handler, **options)))


@pytest.fixture
def connect(cleanup):
    def make(environ=None, **given):
        settings = NetworkSettings()
        vars(settings).update(given)
        return cleanup.enter_context(closing(LiveTransport(settings, environ or {})))

    return make


@pytest.fixture
def live(connect):
    return connect()


@pytest.fixture
def client(live):
    return Client(live, TokenCache())


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def httpbin():
    from httpbin import app
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
