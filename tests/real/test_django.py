PASSWORD = "c0rrect horse+&=é"


def test_the_admin_site_live_and_replayed(suite, gunicorn, tmp_path):
    flows = suite("django", PASSWORD=PASSWORD)
    with gunicorn("django_site:create()", PASSWORD=PASSWORD) as port:
        flows.point_at({"baseUrl": f"http://127.0.0.1:{port}"})
        result = flows.run_and_record()
    assert (result.code, result.statuses) == (0, ["passed"] * 8), result
    flows.assert_replays()

    cookies, tokens = ((tmp_path / name).read_text().split() for name in ("cookies.txt", "sent-tokens.txt"))
    assert (len(set(cookies)), len(set(tokens))) == (6, 4)
    flows.assert_keeps_secret(*cookies, *tokens, *(tmp_path / "form-tokens.txt").read_text().split())
