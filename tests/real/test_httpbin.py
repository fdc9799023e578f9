import pytest
from support.certificates import Certificates

SECRETS = {
    "PLAIN_PASSWORD": "plain-4e7b20",
    "PASSWORD": "c0rrect horse+&=",
    "TOKEN": "tok-5f1c9a7e2b",
    "SESSION": "sess-83d0c6a1f4",
}


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_suite_passes_live_and_replayed(suite, gunicorn, klaus, scheme):
    flows, certificates = suite("httpbin", **SECRETS), Certificates(klaus.root)
    tls = ["--certfile", certificates.server] if scheme == "https" else []
    with gunicorn("httpbin:app", *tls) as port:
        urls = {"baseUrl": f"{scheme}://127.0.0.1:{port}", "otherUrl": f"{scheme}://localhost:{port}"}
        flows.point_at({**urls, "$tls": {"ca": "../ca.pem"}})
        result = flows.run_and_record()
    assert (result.code, set(result.statuses)) == (0, {"passed"}), result

    download = klaus.root / "httpbin/out/random.bin"
    saved = download.read_bytes()
    download.unlink()
    flows.assert_replays()
    assert download.read_bytes() == saved
    flows.assert_keeps_secret()


def test_faults_are_found_live_and_replayed(suite, gunicorn):
    flows = suite("httpbin_faults", **SECRETS)
    with gunicorn("httpbin:app") as port:
        flows.point_at({"baseUrl": f"http://127.0.0.1:{port}"})
        result = flows.run_and_record()
    assert result.statuses == ["failed"] * 3 + ["error"] * 3, result
    flows.assert_replays()
    flows.assert_keeps_secret()
