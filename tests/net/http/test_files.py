"""Uploads, multipart bodies and downloads."""

import gzip
import hashlib
import subprocess
import sys
from pathlib import Path

import pytest
from support.exchanges import failure, request
from support.raw_server import answer

from klaus.core.upload import Upload
from klaus.net import limits
from klaus.net.http.download import save_download
from klaus.net.http.multipart import Part, encode_multipart


def encoded(*parts):
    boundary, body = encode_multipart(list(parts))
    return boundary, b"".join(body.chunks())


def test_httpbin_reads_our_multipart(live, httpbin, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n--")
    boundary, body = encode_multipart([Part("títle", "hé".encode()), Part("doc", str(tmp_path / "a.png"))])
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    echo = live.send(request(f"{httpbin}/post", "POST", headers, body)).json
    assert (echo["form"], echo["files"]) == ({"títle": "hé"}, {"doc": "data:image/png;base64,iVBORw0KLS0="})


def test_names_are_escaped_as_browsers_do():
    _, body = encoded(Part('a"\r\nb', b"", 'é".unknown'))
    assert 'name="a%22%0D%0Ab"; filename="é%22.unknown"\r\nContent-Type: application/octet-stream'.encode() in body
    assert "control character" in failure(encoded, Part("a", b"", None, "text/plain\r\nX: 1"))


def test_the_boundary_is_stable_and_never_in_the_content(tmp_path):
    boundary, body = encoded(Part("a", b"1"))
    assert encoded(Part("a", b"1")) == (boundary, body)
    # The boundary lies across two reads of the file.
    (tmp_path / "nested").write_bytes(bytes((1 << 18) - 5) + boundary.encode())
    assert encoded(Part("a", str(tmp_path / "nested")))[0] != boundary


def test_a_missing_file_is_named(live, serve, tmp_path):
    gone = str(tmp_path / "gone.bin")
    assert gone in failure(live.send, request(serve(answer()).url, "POST", body=Upload([gone])))
    assert gone in failure(encoded, Part("a", gone))


def test_a_download_is_decoded_saved_and_kept(live, serve, tmp_path):
    path, server = (
        tmp_path / "new" / "folder" / "a.txt",
        serve(answer(200, gzip.compress(b"hi"), "Content-Encoding: gzip")),
    )
    response = live.send(request(server.url, save_to=str(path)))
    assert path.read_bytes() == response.content == b"hi"
    assert (response.download.size, response.download.sha256) == (2, hashlib.sha256(b"hi").hexdigest())


@pytest.mark.parametrize(("extra", "kept"), [(0, limits.KEPT_DOWNLOAD_BYTES), (1, 0)])
def test_only_a_small_download_is_also_held(tmp_path, extra, kept):
    download, content = save_download([bytes(limits.KEPT_DOWNLOAD_BYTES), bytes(extra)], str(tmp_path / "a"))
    assert (download.size, len(content)) == (limits.KEPT_DOWNLOAD_BYTES + extra, kept)


@pytest.mark.parametrize("status", [302, 401, 500])
def test_only_a_success_replaces_the_file(live, serve, tmp_path, status):
    (tmp_path / "a").write_bytes(b"good")
    response = live.send(request(serve(answer(status, b"page")).url, save_to=str(tmp_path / "a")))
    assert (response.content, response.download, (tmp_path / "a").read_bytes()) == (b"page", None, b"good")


def test_a_cut_off_download_leaves_the_old_file_and_nothing_else(live, serve, tmp_path):
    (tmp_path / "a").write_bytes(b"good")
    server = serve(lambda call: (call.send(answer(200, b"newer")[:-1]), call.hang_up())[1])
    assert "cut off" in failure(live.send, request(server.url, save_to=str(tmp_path / "a")))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"good"]


def test_an_unwritable_place_is_a_step_error(tmp_path):
    (tmp_path / "folder").mkdir()
    assert "cannot save the response to" in failure(save_download, [b"x"], str(tmp_path / "folder"))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_200_mb_go_each_way_in_under_100_mb_of_memory(serve, tmp_path):
    size = 200 * limits.MIB

    def swallow_then_send(call):
        left = int(call.headers["content-length"])
        while left:
            left -= len(call.file.read(min(left, limits.MIB)))
        call.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
        for _ in range(200):
            call.send(bytes(limits.MIB))

    with open(tmp_path / "big", "wb") as file:
        file.truncate(size)
    script = """
import sys
from klaus.net.live import LiveTransport
from klaus.net.http.multipart import Part, encode_multipart
from klaus.core.wire import NetworkSettings, Request
request = Request("POST", sys.argv[1], {}, encode_multipart([Part("a", sys.argv[2])])[1], 120000)
request.save_to = sys.argv[2]
print(LiveTransport(NetworkSettings()).send(request).download.size)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    command = [sys.executable, "-c", script, serve(swallow_then_send, read_body=False).url, tmp_path / "big"]
    saved, peak_kb = map(int, subprocess.check_output(command, cwd=Path(__file__).parents[3]).split())
    (tmp_path / "big").unlink()
    assert saved == size
    assert peak_kb < 100 * 1024
