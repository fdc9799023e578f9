"""The flows in examples/ pass against the example API, by hand and as `make demo` runs them."""

import re
import shutil

from support.cli import PYTHON, REPO, Klaus


def with_examples(project):
    ignore = shutil.ignore_patterns(".klaus", "__pycache__")
    shutil.copytree(REPO / "examples", project.root, ignore=ignore, dirs_exist_ok=True)
    return project


def test_the_demo_passes_and_runs_every_flow(zipapp, tmp_path):
    result = with_examples(Klaus([PYTHON, "demo.py"], tmp_path)).run(zipapp)
    assert (result.code, result.stderr) == (0, ""), result
    flows = [path for folder in ("flows", "lib", "data") for path in (REPO / "examples" / folder).glob("*.yaml")]
    names = [re.match(r"name: (.+)", path.read_text())[1] for path in flows]
    assert [name for name in names if f"\n{name} (" not in result.stdout] == []
    assert not re.search(r"^  (FAIL|ERROR|SKIP) ", result.stdout, re.MULTILINE)


def test_the_flows_pass_in_parallel(klaus, api):
    addresses = ["--var", f"baseUrl={api.url}", "--var", f"wsUrl={api.ws_url}"]
    result = with_examples(klaus).run("run", "flows", "--jobs", "8", *addresses)
    assert (result.code, set(result.statuses)) == (0, {"passed"}), result
