import datetime
import socket
import ssl
import sys
import threading

import pytest
from cryptography.hazmat.primitives import serialization
from support.certificates import Certificates
from support.exchanges import failure, request
from support.raw_server import answer

from klaus.core.errors import UsageError


@pytest.fixture
def secure(serve, certificates):
    return serve(lambda call: answer(200, call.body), tls=certificates.server_context())


def test_verification_is_on_and_its_failure_names_the_setting(live, secure):
    message = failure(live.send, request(secure.url))
    assert "certificate was refused" in message
    assert "$tls.ca or --cacert" in message
    assert not secure.calls


def test_macos_without_any_ca_names_the_certificate_script(connect, secure, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    assert "Install Certificates.command" in failure(connect().send, request(secure.url))
    (tmp_path / "some-ca.0").touch()
    assert "Install Certificates.command" not in failure(connect().send, request(secure.url))


def test_a_private_ca_is_trusted_and_the_connection_kept(connect, secure, certificates):
    live, body = connect(ca=certificates.ca), bytes(range(256)) * 40_000
    first, second = (live.send(request(secure.url, "GET", body=body)) for _ in range(2))
    assert first.content == second.content == body
    assert first.connecting_ms[1] > 0
    assert secure.connections == 1


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_the_ca_may_come_from_the_environment(connect, secure, certificates, variable):
    assert connect({variable: certificates.ca}).send(request(secure.url)).status == 200
    assert variable in failure(connect({variable: certificates.ca + ".gone"}).send, request(secure.url))


def test_plain_http_builds_no_tls_context(connect, serve):
    assert connect({"SSL_CERT_FILE": "/no/such/file"}).send(request(serve(answer()).url)).status == 200


def test_insecure_skips_the_check(connect, secure):
    assert connect(insecure=True).send(request(secure.url)).status == 200


def test_the_name_in_the_url_is_what_is_verified(connect, secure, certificates):
    live = connect(ca=certificates.ca, resolve=[f"*:{secure.port}:127.0.0.1"])
    assert live.send(request(f"https://api.test:{secure.port}")).status == 200
    assert "--resolve" in failure(live.send, request(f"https://other.test:{secure.port}"))


def test_an_expired_certificate_is_not_blamed_on_the_ca(connect, serve, certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificates.authority.issue_cert("127.0.0.1", not_after=datetime.datetime(2001, 1, 1)).configure_cert(context)
    assert "renew it" in failure(connect(ca=certificates.ca).send, request(serve(answer(), tls=context).url))


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_client_certificates(connect, serve, certificates, version):
    context = certificates.server_context(require_client=True)
    context.maximum_version = version
    url = serve(answer(), tls=context).url
    known = connect(ca=certificates.ca, cert=certificates.client_cert, key=certificates.client_key)
    assert known.send(request(url)).status == 200
    assert "--cert and --key" in failure(connect(ca=certificates.ca).send, request(url))


def test_tls_to_a_plain_port_suggests_http(connect):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        accepted = []
        threading.Thread(target=lambda: (accepted.append(listener.accept()[0]), accepted[0].send(answer(400)))).start()
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        assert "use http://" in failure(connect(insecure=True).send, request(url))
        accepted[0].close()


def test_unusable_files_are_usage_errors(connect, certificates, tmp_path):
    cert, other, locked = certificates.client_cert, Certificates(tmp_path), tmp_path / "locked.key"
    key = serialization.load_pem_private_key((tmp_path / "client.key").read_bytes(), None)
    encryption = serialization.BestAvailableEncryption(b"secret")
    locked.write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption))
    for settings, reason in [
        ({"ca": str(tmp_path / "gone.pem")}, "gone.pem.*No such file"),
        ({"ca": other.client_key}, "no PEM certificate"),
        ({"cert": cert, "key": str(tmp_path / "gone.key")}, "gone.key.*does not exist"),
        ({"cert": cert}, "a PEM key"),
        ({"cert": cert, "key": other.client_key}, "do not belong together"),
        ({"cert": other.client_cert, "key": str(locked)}, "is encrypted"),
        ({"key": other.client_key}, "needs its certificate"),
    ]:
        with pytest.raises(UsageError, match=reason):
            connect(**settings)
