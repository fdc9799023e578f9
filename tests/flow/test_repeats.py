"""Blocks that recur are compiled once, and still mean in each place what they would mean there alone."""

import pytest

from klaus.lang.template import unrendered


def steps_with(folder, name, *parts):
    request = "request: {method: GET, url: 'http://localhost/', headers: %s}"
    lines = [
        f"  - {{name: s{n}, {request % headers}, assert: {{body: [{entry}]}}}}\n"
        for n, (headers, entry) in enumerate(parts)
    ]
    folder.write(name, f"name: f\nsteps:\n{''.join(lines)}")
    return folder.load(name)


def test_each_file_knows_the_variables_of_a_block_that_another_had_first(folder):
    headers = "{Authorization: 'Bearer {{pass}}', X-Id: '{{env.REPEATED}}'}"
    entry = "{path: $.a, via: 'add(step)', equals: '{{sum}}'}"
    first, second = (steps_with(folder, name, (headers, entry), (headers, entry)) for name in ("a.yaml", "b.yaml"))
    assert second.steps[1].request["headers"] is first.steps[0].request["headers"]
    assert second.steps[1].checks[0].operand is first.steps[0].checks[0].operand
    assert (second.references.os_variables, list(second.references.secrets)) == ({"REPEATED"}, ["pass"])
    assert [(each.source, path[1:]) for each, path in second.templates][4:] == [
        ("Bearer {{pass}}", (1, "request", "headers", "Authorization")),
        ("{{env.REPEATED}}", (1, "request", "headers", "X-Id")),
        ("add(step)", (1, "assert", "body", 0, "via")),
        ("{{sum}}", (1, "assert", "body", 0, "equals")),
    ]


@pytest.mark.parametrize(
    "typed", [("1", "true", "1.0", "'1'"), ("16", "0x10", "016"), ("1.1", "1.10"), ("true", "True")]
)
def test_values_that_python_finds_equal_stay_apart(folder, typed):
    flows = [steps_with(folder, "a.yaml", (f"{{X-N: {each}}}", "{path: $.a, exists: true}")) for each in typed * 2]
    assert [flow.steps[0].request["headers"]["X-N"] for flow in flows] == [each.strip("'") for each in typed * 2]


def test_an_expected_value_keeps_its_type(folder):
    flow = steps_with(folder, "a.yaml", *(("{}", f"{{path: $.a, equals: {each}}}") for each in ("1", "true", "'1'")))
    assert [type(unrendered(step.checks[0].operand["equals"])) for step in flow.steps] == [int, bool, str]


def test_a_mistake_is_reported_wherever_it_recurs(folder):
    step = "  - {name: %s, request: {method: GET, url: 'http://localhost/'}, capture: {id: '$['}}\n"
    assert [each.line for each in folder.problems(f"name: f\nsteps:\n{step % 'a'}{step % 'b'}")] == [3, 4]
