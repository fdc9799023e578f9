"""What the command line gives a run: `--dotenv`, `--header` and `--allow-host`."""

import pytest
from support.flows import echo, everything_written, write_flow


def test_dotenv_feeds_templates_and_the_process_wins(klaus, serve):
    server = serve(echo)
    step = "- {name: get, request: {method: GET, url: $URL, headers: {X-Seen: '{{env.A}} {{env.B}} {{env.C}}'}}}"
    write_flow(klaus, server.url, step)
    klaus.write(".env", "A=first-aaa\nB=first-bbb\nC=first-ccc\n")
    klaus.write(".env.local", "export B='later-bbb'\nC=later-ccc\n")
    result = klaus.run("run", "flow.yaml", "--dotenv", ".env", "--dotenv", ".env.local", env={"C": "process-ccc"})
    assert server.requests[0].headers["X-Seen"] == "first-aaa later-bbb process-ccc"
    assert "later-bbb" not in everything_written(klaus, result)
    assert klaus.run("run", "flow.yaml", "--dotenv", "absent").code == 2


def test_a_dotenv_file_cannot_name_a_proxy(klaus, serve):
    proxy, server = serve(echo), serve(echo)
    # Unlike 127.0.0.1, this spelling of the machine's own address is not exempt from proxies.
    write_flow(klaus, f"http://0.0.0.0:{server.port}", "- {name: get, request: {method: GET, url: $URL}}")
    klaus.write(".env", f"http_proxy={proxy.url}\n")
    klaus.run("run", "flow.yaml", "--dotenv", ".env")
    assert proxy.requests == []
    klaus.run("run", "flow.yaml", env={"http_proxy": proxy.url})
    assert len(proxy.requests) == 1


def test_a_header_s_secret_is_masked_and_a_bad_header_is_not_quoted(klaus, serve):
    server = serve(echo)
    write_flow(klaus, server.url, "- {name: get, request: {method: GET, url: $URL}, assert: {status: 201}}")
    options = ["-H", "X-Tenant: {{env.TENANT}}", "-H", "Authorization: Bearer quince-jam-77"]
    result = klaus.run("run", "flow.yaml", *options, env={"TENANT": "plum-tree-42"})
    refused = klaus.run("run", "flow.yaml", "-H", "Bearer quince-jam-77")
    assert (server.requests[0].headers["X-Tenant"], refused.code) == ("plum-tree-42", 1)
    assert not any(each in everything_written(klaus, result, refused) for each in ("plum-tree-42", "quince-jam-77"))


@pytest.mark.parametrize(
    "setting", ["$proxy: http://localhost:PORT", "$resolve: '127.0.0.1:PORT:127.0.0.2'", "$unixSocket: api.sock"]
)
def test_allow_host_binds_a_detour_that_a_file_names(klaus, serve, setting):
    server = serve(echo)
    write_flow(klaus, server.url, "- {name: get, request: {method: GET, url: $URL}}", head="env: ci")
    klaus.write("environments/ci.yaml", setting.replace("PORT", str(server.port)))
    result = klaus.run("run", "flow.yaml", "--allow-host", "127.0.0.1")
    assert (result.code, server.requests, setting.partition(":")[0] in result.stdout) == (3, [], True)
