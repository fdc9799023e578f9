import gzip
import random
import re
import threading
import zlib

import pytest
from support.exchanges import drain, failure, request, soon
from support.raw_server import answer, chunk, chunked_head

from klaus.net import limits
from klaus.net.streams.sse import EventParser

EVENTS = "Content-Type: Text/Event-Stream; charset=utf-8"
FRAGMENTS = [
    b"data",
    b"data: ",
    b"event:",
    b"id: ",
    b":",
    b" ",
    b"x",
    b"\0",
    b"\xff",
    *(c.encode() for c in "é😀\ufeff\u2028"),
]
FRAGMENTS += [b"\n", b"\r", b"\r\n", b"\n\n"] * 2


def parse(*pieces):
    parser = EventParser()
    return [(event.event, event.id, event.data) for piece in pieces for event in parser.feed(piece, 0)]


def parse_line_by_line(data):
    events, fields = [], {}
    for line in re.split("\r\n|\r|\n", data.decode("utf-8-sig", "replace"))[:-1]:
        name, value = re.fullmatch("([^:]*):? ?(.*)", line).groups()
        if not line and "data" in fields:
            events.append(
                (fields.get("event", [""])[-1] or None, fields.get("id", [None])[-1], "\n".join(fields["data"]))
            )
        if not line:
            fields = {}
        elif name != "id" or "\0" not in value:
            fields.setdefault(name, []).append(value)
    return events


@pytest.mark.parametrize(
    ("data", "events"),
    [
        (b"event: a\nid: 1\ndata: x\ndata:  y\n\ndata:z\n\n", [("a", "1", "x\n y"), (None, None, "z")]),
        (b"\xef\xbb\xbfdata: x\r\r", [(None, None, "x")]),
        (b": note\nretry: 5\nevent: a\n\n\n\ndata\n\n", [(None, None, "")]),
        (b"id: a\0\ndata: \xff\r\n\r\ndata: unfinished\n", [(None, None, "\ufffd")]),
        (b"Data: x\n data: y\n\n", []),
    ],
)
def test_the_format(data, events):
    assert parse(data) == events


@pytest.mark.parametrize("seed", range(10))
def test_any_chunking_gives_the_same_events(seed):
    rng = random.Random(seed)
    for _ in range(200):
        data = b"".join(rng.choices(FRAGMENTS, k=40))
        cuts = sorted(rng.choices(range(len(data)), k=rng.randrange(40)))
        pieces = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None])]
        assert parse(*pieces) == parse_line_by_line(data)


def open_stream(live, server):
    return live.send(request(server.url, protocol="sse")).stream


def test_a_deadline_at_any_byte_loses_nothing(live, serve):
    data = chunk(b"data: a\r\rdata") + chunk(b": b\n\n") + chunk(b"")
    server = serve(chunked_head(EVENTS))
    stream, events = open_stream(live, server), []
    for byte in data:
        server.calls[0].send(bytes([byte]))
        events += iter(lambda: stream.receive(soon(0.002)), None)
    assert [event.data for event in events + drain(stream)] == ["a", "b"]
    assert stream.ended


def test_events_arrive_while_a_compressed_stream_is_open(live, serve):
    packer = zlib.compressobj(wbits=31)
    data = packer.compress(b"data: a\n\n") + packer.flush(zlib.Z_SYNC_FLUSH)
    stream = open_stream(live, serve(chunked_head(EVENTS, "Content-Encoding: gzip") + chunk(data)))
    event = stream.receive(soon())
    assert (event.data, event.at_ms > 0, stream.ended) == ("a", True, False)
    stream.close()


def test_the_request_timeout_ends_with_the_headers(live, serve):
    server = serve(chunked_head(EVENTS))
    stream = live.send(request(server.url, timeout_ms=500, protocol="sse")).stream
    threading.Timer(0.55, server.calls[0].send, [chunk(b"data: late\n\n") + chunk(b"")]).start()
    assert [event.data for event in drain(stream)] == ["late"]


@pytest.mark.parametrize(("end", "reason"), [(b"", "cut off"), (b"zz\r\n", "malformed chunk")])
def test_a_broken_stream_gives_its_events_and_then_fails(live, serve, end, reason):
    server = serve(lambda call: (call.send(chunked_head(EVENTS) + chunk(b"data: a\n\n") + end), call.hang_up())[1])
    stream = open_stream(live, server)
    assert stream.receive(soon()).data == "a"
    assert reason in failure(stream.receive, soon())
    assert not stream.ended


PLAIN = "Content-Type: text/plain"
OTHER_TYPES = [(), (PLAIN,), ("Content-Type: application/octet-stream",), ("Content-Type: text/html",)]


def framings(body, *headers):
    size = 1 if len(body) < 100 else 5000
    chunks = b"".join(chunk(body[at : at + size]) for at in range(0, len(body), size))
    return [
        answer(200, body, *headers),
        answer(200, gzip.compress(body), "Content-Encoding: gzip", *headers),
        chunked_head(*headers) + chunks + chunk(b""),
    ]


@pytest.mark.parametrize("headers", OTHER_TYPES)
@pytest.mark.parametrize(
    ("start", "data"),
    [("", "a"), ("\ufeff\r\n", "a"), (": hi\n\n", "a"), ("retry: 5\nx: y\n", "a"), ("id: 1\n", "a" * 200_000)],
    ids=["bare", "bom", "comment", "fields", "large"],
)
def test_events_under_another_type_are_a_stream(live, serve, headers, start, data):
    for reply in framings(f"{start}data: {data}\n\ndata: b\n\n".encode(), *headers):
        assert [event.data for event in drain(open_stream(live, serve(reply)))] == [data, "b"]


@pytest.mark.parametrize(
    ("content_type", "accept"),
    [("text/xml", "text/event-stream"), ("application/json", "*/*"), ("text/plain", "text/plain, text/event-stream")],
)
def test_another_kind_of_answer_keeps_its_body_and_its_connection(live, serve, content_type, accept):
    body = b"data: a\n\n"
    for reply in framings(body, f"Content-Type: {content_type}"):
        server = serve(reply)
        responses = [live.send(request(server.url, headers={"Accept": accept}, protocol="sse")) for _ in range(2)]
        assert [(each.stream, each.content) for each in responses] == [(None, body)] * 2
        assert server.connections == 1


def test_read_as_makes_a_stream_of_a_wrong_type(live, serve):
    server = serve(answer(200, b"data: a\n\n", "Content-Type: application/json"))
    stream = live.send(request(server.url, protocol="sse", read_as="text/event-stream")).stream
    assert [event.data for event in drain(stream)] == ["a"]


@pytest.mark.parametrize("body", [b"busy", b"<p>Log in\n\n"])
def test_unlabelled_text_without_an_event_is_no_empty_stream(live, serve, body):
    stream = open_stream(live, serve(answer(200, body, PLAIN)))
    assert "the answer, 200 text/plain, held text and no event" in failure(drain, stream)


@pytest.mark.parametrize(("end", "cut_off"), [(b"", False), (b": bye\n", False), (b"data: b\n", True), (b"da", True)])
def test_a_stream_knows_that_it_ended_inside_an_event(live, serve, end, cut_off):
    stream = open_stream(live, serve(answer(200, b"data: a\n\n" + end, EVENTS)))
    assert ([event.data for event in drain(stream)], stream.cut_off) == (["a"], cut_off)


def test_a_stream_that_cannot_be_decompressed_is_refused(live, serve):
    assert "compressed with br" in failure(open_stream, live, serve(chunked_head(EVENTS, "Content-Encoding: br")))


@pytest.mark.parametrize("content_type", [PLAIN, EVENTS])
def test_a_refusal_keeps_its_body_whatever_it_looks_like(live, serve, content_type):
    response = live.send(request(serve(answer(401, b"data: who?\n\n", content_type)).url, protocol="sse"))
    assert (response.stream, response.content) == (None, b"data: who?\n\n")


def test_an_unlabelled_stream_opens_however_its_first_event_is_split(live, serve):
    def drip(call):
        call.send(chunked_head())
        for byte in "\ufeffdata: a\n\n".encode():
            threading.Event().wait(0.002)
            call.send(chunk(bytes([byte])))

    stream = open_stream(live, serve(drip))
    assert (stream.receive(soon()).data, stream.ended) == ("a", False)
    stream.close()


@pytest.mark.parametrize("head", [chunked_head(PLAIN), chunked_head() + chunk(b": hi\n")])
def test_a_quiet_unlabelled_stream_does_not_time_out(live, serve, head):
    server = serve(head)
    stream = live.send(request(server.url, timeout_ms=500, protocol="sse")).stream
    server.calls[0].send(chunk(b"data: late\n\n") + chunk(b""))
    assert [event.data for event in drain(stream)] == ["late"]


@pytest.mark.parametrize(
    ("protocol", "media_type", "advice"),
    [
        ("http", "application/x-ndjson", "`lines: {}`"),
        ("http", "text/event-stream", "`sse: {}`"),
        ("sse", "application/x-ndjson", "`lines: {}`"),
        ("sse", "text/xml", "request.readAs"),
    ],
)
def test_an_open_answer_that_is_not_read_as_a_stream_says_what_came(live, serve, protocol, media_type, advice):
    server = serve(chunked_head(f"Content-Type: {media_type}"))
    message = failure(live.send, request(server.url, timeout_ms=200, protocol=protocol))
    assert "timed out after 200ms" in message
    assert f"the answer, 200 {media_type}, did not end" in message
    assert advice in message


@pytest.mark.parametrize(
    ("limit", "data", "reason"),
    [
        ("MESSAGE_BYTES", b"data: x\n", "an event is larger"),
        ("STREAM_BYTES", b"data: x\n\n", "the stream is larger"),
        ("STREAM_MESSAGES", b"data: x\n\n", "limit of 1,000 messages"),
    ],
)
def test_limits(live, serve, monkeypatch, limit, data, reason):
    monkeypatch.setattr(limits, limit, 1000)
    assert reason in failure(drain, open_stream(live, serve(chunked_head(EVENTS) + chunk(data * 1001))))
