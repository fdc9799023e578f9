"""Choosing flows by tag, and what the flows that were not chosen still decide."""

import pytest

from klaus.core.errors import LoadError, UsageError
from klaus.flow.dependants import secrets_of_dependants
from klaus.flow.project import Project
from klaus.flow.selection import select_flows


@pytest.mark.parametrize(
    "link", ["needs: [mid.yaml]", "finally: [{name: z, include: mid.yaml}]", "finally: [{name: z, use: mid.yaml}]"]
)
def test_an_excluded_flow_is_not_reached_through_another(folder, link):
    folder.flow("wipe.yaml", "tags: [mutating]")
    folder.write("mid.yaml", "name: m\nsteps: [{name: u, use: wipe.yaml}]")
    folder.flow("read.yaml", link)
    folder.flow("safe.yaml", "tags: [smoke]")
    flows = [folder.load(f"{name}.yaml") for name in ("read", "safe", "wipe")]
    with pytest.raises(LoadError, match=r"read.yaml:2:.*would run wipe.yaml"):
        select_flows(flows, [], ["mutating"])
    assert select_flows(flows, ["smoke"], ["mutating", "unheard-of"]) == [flows[1]]
    with pytest.raises(UsageError, match='whose tag is "mutating"'):
        select_flows(flows[:1], [], ["Mutating"])


def test_a_capture_is_secret_if_any_flow_of_the_project_sends_it_as_one(folder):
    folder.flow("lib/login.yaml", step="capture: {t: $.sid, id: $.id}")
    folder.flow("lib/mid.yaml", "needs: [login.yaml]")
    folder.flow("api/me.yaml", "needs: [../lib/mid.yaml]\ndefaults: {auth: {bearer: '{{t}}'}}", url="{{base}}/{{id}}")
    folder.flow("other/login.yaml", step="capture: {t: $.total}")
    folder.write("api/torn.yaml", "needs: [../lib/login.yaml")
    flows = [folder.load("lib/login.yaml"), folder.load("other/login.yaml")]
    found = secrets_of_dependants(flows, Project())
    assert [list(found[flow].secrets) for flow in flows] == [["t"], []]


@pytest.mark.parametrize("typed", ["mutatng", "mutation", "Mutate"])
def test_a_misspelt_mutating_is_refused(folder, typed):
    folder.flow("wipe.yaml", "tags: [mutating, v1]")
    flows = [folder.load("wipe.yaml")]
    with pytest.raises(UsageError, match="would not exclude wipe"):
        select_flows(flows, [], [typed])
    assert select_flows(flows, [], ["v2", "rating", "manual"]) == flows
