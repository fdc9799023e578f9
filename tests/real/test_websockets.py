import json
import secrets
import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.headers import build_authorization_basic
from websockets.sync.server import serve

PASSWORD = "c0rrect horse+&=é"


class Chat:
    def __init__(self):
        self.issued = []

    def log_in(self, connection, request):
        if request.path != "/login":
            return None
        if request.headers.get("Authorization") != build_authorization_basic("kim", PASSWORD):
            return connection.respond(401, "who?")
        response = connection.respond(200, "welcome")
        response.headers["Set-Cookie"] = f"sid={self._issue()}; HttpOnly"
        return response

    def handle(self, connection):
        if connection.request.path == "/frames":
            connection.send(b"\x00\xff\x80")
            connection.send(["in ", "three ", "parts"])
        elif connection.request.headers.get("Cookie", "").removeprefix("sid=") not in self.issued:
            connection.close(4401, "log in first")
        else:
            with suppress(ConnectionClosed):
                self._converse(connection)

    def _converse(self, connection):
        token = self._issue()
        connection.send(json.dumps({"type": "challenge", "token": token, "subprotocol": connection.subprotocol}))
        if json.loads(connection.recv())["token"] == token and connection.ping().wait(10):
            connection.send(json.dumps({"type": "notice"}))
            connection.send(json.dumps({"type": "ready", "room": "lobby"}))
            for message in connection:
                connection.send(message)

    def _issue(self):
        self.issued.append(secrets.token_urlsafe(16))
        return self.issued[-1]


@contextmanager
def serving(chat, flows):
    with serve(chat.handle, "127.0.0.1", 0, process_request=chat.log_in, subprotocols=["chat.v2"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.socket.getsockname()[1]}"
        flows.point_at({"baseUrl": f"http://{address}", "wsUrl": f"ws://{address}"})
        yield


def test_a_conversation_live_and_replayed(suite):
    flows, chat = suite("websockets", PASSWORD=PASSWORD), Chat()
    with serving(chat, flows):
        result = flows.run_and_record()
    assert (result.code, result.statuses) == (0, ["passed"] * 4), result
    flows.assert_replays()
    flows.assert_keeps_secret(*chat.issued)


def test_faults_are_found_live_and_replayed(suite):
    flows = suite("websockets_faults")
    with serving(Chat(), flows):
        result = flows.run_and_record()
    assert result.statuses == ["error", "failed", "failed", "error"], result
    assert "(code 4401): log in first" in result.stdout
    flows.assert_replays()
