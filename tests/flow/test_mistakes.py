"""One mistake in a flow gives one error, which leads to the fix."""

import pytest

from klaus.core.errors import LoadError

GET = "method: GET, url: 'http://localhost/'"


def flow(step, top=""):
    return f"name: f\n{top}\nsteps:\n  - {{name: s, {step}}}\n"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (flow(f"request: {{{GET}, json: {{a: 1}}}}"), 'calls it "body"'),
        (flow(f"request: {{{GET}, params: {{a: 1}}}}"), 'calls it "query"'),
        (flow("request: {method: GET, uri: x}"), 'calls it "url"'),
        (flow(f"request: {{{GET}}}, expect: {{status: 200}}"), 'calls it "assert"'),
        (flow(f"request: {{{GET}}}, save: {{id: $.id}}"), 'calls it "capture"'),
        (flow(f"request: {{{GET}}}, assert: {{status_code: 200}}"), 'calls it "status"'),
        (flow(f"request: {{{GET}}}, assert: {{body: [{{path: $.a, eq: 1}}]}}"), 'calls it "equals"'),
        (flow(f"request: {{{GET}}}, assert: {{body: [{{jsonpath: $.a, equals: 1}}]}}"), 'calls it "path"'),
        (flow(f"request: {{{GET}}}, assert: {{body: [{{path: $.a, isNumber: true}}]}}"), 'calls it "type"'),
        (flow(f"request: {{{GET}, auth: {{token: t}}}}"), 'calls it "bearer"'),
        (flow(f"request: {{{GET}, auth: {{type: bearer, token: t}}}}"), 'write "bearer" as the key'),
        (flow(f"request: {{{GET}, auth: {{username: a, password: b, type: Digest}}}}"), 'write "digest" as the key'),
        (flow(f"request: {{{GET}, auth: {{scheme: basic}}}}"), 'write "basic" as the key'),
        (flow(f"request: {{{GET}}}, capture: {{a: {{type: header, name: x}}}}"), 'write "header" as the key'),
        (flow(f"request: {{{GET}}}", "variables: {a: 1}"), 'calls it "vars"'),
        (flow(f"request: {{{GET}}}").replace("name: f", "nmae: f"), 'mean "name"'),
        (flow(f"requst: {{{GET}}}"), 'mean "request"'),
        (flow(GET), 'put method and url inside "request"'),
        (flow("request: {method: GET}, url: http://x"), 'put url inside "request"'),
        (flow(f"request: {{{GET}}}, status: 200"), 'put status inside "assert"'),
        (flow(f"request: {{{GET}, assert: {{status: 200}}}}"), 'belongs beside "request"'),
        (flow(f"request: {{{GET}, body: '{{{{$guid}}}}'}}"), "{{newUuid}}"),
        (flow(f"request: {{{GET}, body: '{{{{$processEnv A}}}}'}}"), "{{env.NAME}}"),
        (flow(f"request: {{{GET}}}, assert: {{bodySchema: {{email: {{type: string}}}}}}"), "no known keyword"),
        (flow(f"request: {{{GET}}}, assert: {{bodySchema: {{items: {{format: datetime}}}}}}"), 'mean "date-time"'),
        (flow(f"request: {{{GET}}}, assert: {{bodySchema: {{requierd: [a]}}}}"), 'mean "required"'),
        (flow(f"request: {{{GET}}}, assert: {{bodySchemaFile: example.json}}"), "no known keyword"),
        (flow("request: {method: GET, url: '{{url}}'}, with: {URL: x}"), "the flow has {{url}}"),
        (flow("include: lib.yaml, with: {ID: '{{ID}}'}"), "the flow has {{id}}"),
    ],
)
def test_one_error(folder, text, advice):
    folder.write("example.json", '{"id": 5, "title": "x"}')
    folder.flow("lib.yaml", "vars: {id: 1}", url="http://localhost/{{id}}")
    (problem,) = folder.problems(text)
    assert advice in f"{problem.message} {problem.hint}"


def test_a_password_with_braces_is_not_quoted(folder):
    (problem,) = folder.problems(flow(f"request: {{{GET}, form: {{password: 'a{{{{b|quince}}}}'}}}}"))
    assert "quince" not in f"{problem} {problem.hint}"


def test_a_path_from_the_projects_top_gets_the_right_one(folder):
    folder.flow("api/login.yaml")
    folder.flow("flows/a.yaml", "needs: [api/login.yaml, api/other.yaml]")
    with pytest.raises(LoadError) as caught:
        folder.load("flows/a.yaml")
    near, absent = (problem.hint for problem in caught.value.problems)
    assert near.endswith('did you mean "../api/login.yaml"?')
    assert "did you mean" not in absent


def test_an_upload_written_as_for_curl_gets_a_warning(folder):
    folder.write("logo.png", b"PNG")
    folder.write("a.yaml", flow(f"request: {{{GET}, multipart: {{logo: '@logo.png', to: '@kim', n: 1}}}}"))
    (warning,) = folder.load("a.yaml").warnings
    assert "{file: logo.png}" in warning.message
