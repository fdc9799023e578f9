from contextlib import closing

import pytest
from support.oauth_server import CLIENT, USER, OAuthServer
from support.raw_server import RawServer

SECRETS = {"CLIENT_SECRET": CLIENT["clientSecret"], "PASSWORD": USER["password"]}


@pytest.mark.parametrize(
    ("name", "flags", "grant", "steps"),
    [
        ("oauth2", ["--data", "oauth2/orders.csv"], "client_credentials", 24),
        ("oauth2_password", [], "password", 1),
    ],
)
def test_one_token_serves_a_whole_run_live_and_replayed(suite, name, flags, grant, steps):
    flows, provider = suite(name, **SECRETS), OAuthServer()
    with closing(RawServer(provider)) as server:
        flows.point_at({"baseUrl": server.url})
        result = flows.run_and_record(*flags, jobs=4)
    assert (result.code, result.statuses) == (0, ["passed"] * steps), result
    assert [token["grant"] for token in provider.issued] == [grant] * 2
    flows.assert_replays()
    flows.assert_keeps_secret(*(token[key] for token in provider.issued for key in token if key.endswith("_token")))
