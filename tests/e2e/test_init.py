"""`klaus init`."""

import json

FILES = ("api/example.yaml", "environments/local.yaml", "AGENTS.md")


def test_the_example_runs_against_a_local_api(klaus, serve):
    result = klaus.run("init")
    assert (result.code, result.stdout.splitlines()[:3]) == (0, [f"created: {name}" for name in FILES])
    assert result.stdout.endswith("klaus run api/example.yaml -e local\n")
    assert "http" not in klaus.read(FILES[0])
    server = serve(lambda request: (200, {}, None))
    assert klaus.run("run", FILES[0], "-e", "local", "--var", f"baseUrl={server.url}").statuses == ["passed"]
    assert len(server.requests) == 1


def test_a_second_run_keeps_every_file_and_renews_the_schema(klaus):
    klaus.run("init")
    schema = klaus.root / "api" / klaus.read(FILES[0]).splitlines()[0].partition("$schema=")[2]
    schema.write_text("stale")
    for name in FILES:
        klaus.write(name, "mine")
    result = klaus.run("init")
    assert (result.code, result.stdout.splitlines()) == (0, [f"skipped (already exists): {name}" for name in FILES])
    assert [klaus.read(name) for name in FILES] == ["mine"] * 3
    assert json.loads(schema.read_text()) == klaus.run("schema").json


def test_the_guide_for_agents_is_the_skill_without_its_front_matter(klaus):
    klaus.run("init")
    skill, guide = klaus.run("docs", "skill").stdout, klaus.read("AGENTS.md")
    assert skill.startswith("---\nname: klaus\ndescription: ")
    assert guide.startswith("# ")
    assert skill.endswith(f"---\n\n{guide}")


def test_a_file_in_the_way_is_named(klaus):
    klaus.write("api", "mine")
    result = klaus.run("init")
    assert (result.code, klaus.read("api")) == (1, "mine")
    assert result.stderr.startswith("klaus: api: ")
