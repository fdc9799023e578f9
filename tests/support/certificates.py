"""A private CA with a server and a client certificate, as PEM files."""

import ssl

import trustme


class Certificates:
    """`ca`, `server` (key and chain), `client_cert` and `client_key` are paths inside `folder`."""

    def __init__(self, folder, names=("localhost", "127.0.0.1", "api.test")):
        self.authority = trustme.CA()
        client = self.authority.issue_cert("client.test")
        self.ca = _write(self.authority.cert_pem, folder / "ca.pem")
        self.server = _write(self.authority.issue_cert(*names).private_key_and_cert_chain_pem, folder / "server.pem")
        self.client_cert = _write(client.cert_chain_pems[0], folder / "client.pem")
        self.client_key = _write(client.private_key_pem, folder / "client.key")

    def server_context(self, require_client=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server)
        if require_client:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(self.ca)
        return context


def _write(pem, path):
    pem.write_to_path(path)
    return str(path)
