"""Each idiom against responses that should pass and fail it. Newman, where installed, vouches for the table."""

import re

import pytest
from support.importing import NEWMAN, collection, item, newman_verdicts, rows

VALUES = {
    "missing": {},
    "null": {"v": None},
    "true": {"v": True},
    "false": {"v": False},
    "zero": {"v": 0},
    "five": {"v": 5},
    "half": {"v": 5.5},
    "digit": {"v": "5"},
    "blank": {"v": ""},
    "word": {"v": "Abc"},
    "none": {"v": []},
    "words": {"v": ["Abc", "d"]},
    "rows": {"v": [{"id": 1}, {"id": 2}]},
    "ragged": {"v": [{"id": 1}, {}]},
    "bare": {"v": {}},
    "object": {"v": {"id": 1}},
    "wide": {"v": {"id": 1, "name": "Abc"}},
}
RESPONSES = {
    **{name: (200, {"X-Id": "a5"}, body) for name, body in VALUES.items()},
    "html": (200, {"Content-Type": "text/html"}, "<p>one two</p>"),
    "created": (201, {"Set-Cookie": "sid=s1"}, None),
    "gone": (404, {"Content-Type": "text/plain"}, "two"),
    "broken": (500, {}, {"v": 5}),
}


def json_but(names):
    return " ".join(name for name in [*VALUES, "broken"] if name not in names.split())


def all_but(names):
    return " ".join(name for name in RESPONSES if name not in names.split())


OK = all_but("created gone broken")
V = "pm.expect(pm.response.json().v)"
D = "const d = pm.response.json();"
OLD = "var d = JSON.parse(responseBody); tests['t'] ="
# A script, the responses that pass it, and those that pass it in Postman alone.
IDIOMS = [
    ("pm.response.to.have.status(201)", "created", ""),
    ("pm.response.to.have.status('Not Found')", "gone", ""),
    ("pm.response.to.not.have.status(500)", all_but("broken"), ""),
    ("pm.response.to.be.ok", OK, ""),
    ("pm.response.to.be.success", all_but("gone broken"), ""),
    ("pm.response.to.not.be.error", all_but("gone broken"), ""),
    ("pm.expect(pm.response.code).to.be.oneOf([201, 404])", "created gone", ""),
    ("pm.expect([201, 500]).to.include(pm.response.code)", "created broken", ""),
    ("pm.expect(pm.response.code).to.be.within(201, 404)", "created gone", ""),
    ("tests['t'] = responseCode.code === 201 || responseCode.code == 404", "created gone", ""),
    ("pm.response.to.be.json", json_but(""), ""),
    ("pm.response.to.be.withBody", all_but("created"), ""),
    ("pm.response.to.have.header('x-id')", " ".join(VALUES), ""),
    ("pm.response.to.not.have.header('X-Id')", "html created gone broken", ""),
    ("pm.response.to.have.header('Content-Type', 'text/html')", "html", ""),
    ("pm.expect(pm.response.headers.get('Content-Type') || '').to.include('text/')", "html gone", ""),
    ("tests['t'] = postman.getResponseHeader('X-Id')", " ".join(VALUES), ""),
    ("pm.expect(pm.response.text()).to.include('one').and.include('two')", "html", ""),
    ("tests['a'] = responseBody.has('two'); tests['b'] = !responseBody.has('one')", "gone", ""),
    ("pm.response.to.have.body('two')", "gone", ""),
    ("pm.expect(pm.response.responseTime).to.be.below(60000)", all_but(""), ""),
    ("pm.response.to.have.jsonBody('v.id', 1)", "object wide", ""),
    ("pm.response.to.have.jsonSchema({required: ['v'], properties: {v: {type: 'string'}}})", "digit blank word", ""),
    (f"{OLD} tv4.validate(d.v, {{type: 'object', required: ['name']}})", "wide", ""),
    (D, json_but(""), ""),
    (f"{D} console.log('id', d.v.id)", json_but("missing null"), ""),
    (f"{V}.to.eql(5)", "five broken", ""),
    (f"{V}.to.deep.equal({{id: 1}})", "object", ""),
    (f"{V}.to.not.equal(5)", json_but("five broken missing"), "missing"),
    (f"{V}.to.exist", json_but("missing null"), ""),
    (f"{V}.to.not.exist", "missing null", ""),
    (f"{V}.to.be.undefined", "missing", ""),
    (f"{V}.to.be.null", "null", ""),
    (f"{V}.to.be.ok", json_but("missing null false zero blank"), ""),
    (f"{V}.to.not.be.ok", "missing null false zero blank", ""),
    (f"{V}.to.be.false", "false", ""),
    (f"{V}.to.be.empty", "blank none bare", ""),
    (f"{V}.to.not.be.empty", "digit word words rows ragged object wide", ""),
    (f"{V}.to.be.an('array').that.is.not.empty", "words rows ragged", ""),
    (f"{V}.to.be.an('object')", "bare object wide", ""),
    (f"{V}.to.be.above(0)", "five half broken", ""),
    (f"{V}.to.have.lengthOf(2)", "words rows ragged", ""),
    (f"{V}.to.have.length.of.at.least(3)", "word", ""),
    (f"{V}.to.include('Abc')", "word", "words"),
    (f"{V}.to.not.include('Abc')", "digit blank", "none rows ragged"),
    (f"{V}.to.be.an('array').that.includes('Ab')", "", ""),
    (f"{V}.to.deep.include({{id: 1}})", "object wide", "rows ragged"),
    (f"{V}.to.have.members(['d', 'Abc'])", "words", ""),
    (f"{V}.to.match(/aB|5/i)", "word digit five half broken", "words"),
    (f"{V}.to.match(/^[^5]+$/)", "word zero", "missing null true false words rows ragged bare object wide"),
    (f"{V}.to.not.match(/object|5/)", "zero blank word", "missing null true false none words"),
    (f"{V}.to.have.property('id', 1)", "object wide", ""),
    (f"{V}.to.not.have.property('id')", json_but("missing null object wide"), ""),
    (f"{V}.to.have.property('name').that.is.a('string')", "wide", ""),
    (f"{V}.to.have.all.keys('id')", "object", ""),
    (f"{V}.to.include.keys(['id'])", "object wide", ""),
    (f"{V}.to.be.oneOf([5, 'Abc'])", "five word broken", ""),
    (f"{D} pm.expect(d).to.have.nested.property('v[1].id')", "rows", ""),
    (f"{D} pm.expect(d.v.id).to.be.undefined", json_but("missing null object wide"), ""),
    (f"{D} pm.expect(d.v?.id).to.be.undefined", json_but("object wide"), ""),
    (f"{D} d.v.forEach(row => {{ pm.expect(row.id).to.be.a('number') }})", "none rows", ""),
    (f"{D} for (const row of d.v) pm.expect(row).to.have.property('id')", "none rows", "blank"),
    (f"{D} pm.expect(d.v.every(row => row.id > 0)).to.be.true", "none rows", ""),
    (f"{D} ['id', 'name'].forEach(function (key) {{ pm.expect(d.v).to.have.property(key) }})", "wide", ""),
    ("const {v} = pm.response.json(); const n = 5; pm.expect(`${n}`).to.eql(v)", "digit", ""),
    (f"{D} if (d.v !== 5) {{ throw new Error('no') }}", "five broken", ""),
    (f"pm.test('s', () => pm.response.to.be.ok); if (pm.response.code === 200) {{ {V}.to.eql(5) }}", "five", ""),
    ("let d; try { d = pm.response.json() } catch (e) { d = {} } pm.response.to.not.be.error", f"{OK} created", ""),
    (f"{OLD} typeof d.v === 'string'", "digit blank word", ""),
    (f"{OLD} Array.isArray(d.v) && d.v.length > 0", "words rows ragged", ""),
    (f"{OLD} Number.isInteger(d.v)", "zero five broken", ""),
    (f"{OLD} d.v != null", json_but("missing null"), ""),
    (f"{OLD} d.v == 5", "five broken", "digit"),
    (f"{OLD} d.v.indexOf('bc') > -1", "word", ""),
    (f"{OLD} (d.v || {{}}).hasOwnProperty('id')", "object wide", ""),
    (f"{OLD} d.v && d.v.id === 1", "object wide", ""),
    (f"{V}.to.eql(pm.collectionVariables.get('text'))", "digit", ""),
    (f"{V}.to.eql(pm.environment.get('captured'))", "five broken", ""),
    (f"{V}.to.eql(pm.environment.get('legacy'))", "digit", ""),
    (f"{V}.to.eql(parseInt(pm.variables.get('text')))", "five broken", ""),
    (f"{V}.to.eql(pm.globals.get('constant'))", "five broken", ""),
    (f"{V}.to.eql(pm.variables.get('number'))", "five broken", ""),
    ("pm.expect(pm.response.headers.get('X-Id')).to.eql(pm.globals.get('wrapped'))", " ".join(VALUES), ""),
    (f"{V}.to.eql('A' + pm.globals.get('rest'))", "word", ""),
    (f"{V}.to.eql(parseInt(pm.variables.get('text')) * 2 - 10)", "zero", ""),
    (f"{D} pm.expect(d.v.toLowerCase()).to.eql('abc')", "word", ""),
    (f"{D} pm.expect(d.v.split('b')[1]).to.eql('c')", "word", ""),
    (f"{D} pm.expect(d.v.split('b')).to.have.lengthOf(2)", "word", ""),
    (f"{D} pm.expect(d.v.split('b').pop()).to.not.equal('c')", "digit", "blank"),
    ("pm.expect(pm.response.headers.get('Content-Type').split('/')[0]).to.eql('text')", "html gone", ""),
    (f"{D} pm.expect(btoa(d.v)).to.eql('QWJj')", "word", ""),
    (f"{D} pm.expect(d.v.some(row => row.id === 2)).to.be.true", "rows", ""),
    (f"{D} pm.expect(d.v.some(function (word) {{ return word.startsWith('A') }})).to.be.true", "words", ""),
    (f"{D} pm.expect(d.v.some(row => row.id === 2)).to.be.false", "none", "words ragged"),
    (f"{D} pm.expect(d.v.find(row => row.id === 2)).to.exist", "rows", ""),
    (f"{D} pm.expect(d.v.find(row => row.id === 2)).to.be.undefined", "none words ragged", ""),
    (f"{D} pm.expect(d.v.find(row => row.id === 2).name).to.be.undefined", "rows", ""),
    (f"{D} const row = d.v.find(x => x.id === pm.globals.get('one')); pm.expect(row.id).to.eql(1)", "rows ragged", ""),
    (f"{D} pm.expect(d.v.filter(word => word === 'A' + 'bc').length).to.eql(1)", "words", ""),
    (f"{D} pm.expect(d.v.map(row => row.id)).to.include(1)", "rows", "ragged"),
    (f"{D} pm.expect(d.v.map(row => row.id)).to.not.include(2)", "none", "words ragged"),
    (f"{D} pm.expect(d.v.map(row => row.id)).to.eql([1])", "", ""),
    (f"{D} pm.expect(d.v.map(row => row.id)).to.have.members([2, 1])", "rows", ""),
]
SETUP = f"""{D} pm.environment.set('captured', d.v); postman.setEnvironmentVariable('legacy', d.v)
pm.globals.set('one', parseInt(pm.variables.get('text')) - 4)
pm.globals.set('rest', 'bc'); pm.globals.set('constant', 5); pm.globals.set('wrapped', `a${{d.v}}`)"""
# It does the same with a 4xx where the checks only look for what is not there.
EMPTY_ONLY_BECAUSE_REFUSED = {("pm.response.to.not.have.header('X-Id')", "gone")}
CASES = [(script, name) for script, _, _ in IDIOMS for name in RESPONSES]


@pytest.fixture
def suite(serve):
    url = serve(lambda request: RESPONSES[request.path[1:]]).url
    items = [item(f"{number}", f"{url}/{name}", script) for number, (script, name) in enumerate(CASES)]
    return collection(item("setup", f"{url}/five", SETUP), *items, variable=rows(text="5", number=5))


def surprises(verdicts, expected):
    assert len(verdicts) == len(CASES) + 1
    return [(*case, passed) for case, passed in zip(CASES, verdicts[1:]) if passed != (case in expected)]


def test_imported_idioms_pass_and_fail_as_listed(klaus, suite):
    report = klaus.run("import", klaus.write("suite.json", suite)).json
    assert [note for note in report["untranslated"] if note["place"] != "status phrases"][:1] == []
    verdicts = [status == "passed" for status in klaus.run("run", "api", "--no-history").statuses]
    expected = {(script, name) for script, both, _ in IDIOMS for name in both.split()}
    # A flow takes a server's error for a failure unless the script says which statuses it expects.
    expected -= {(script, "broken") for script, _, _ in IDIOMS if not re.search(r"status|Code|\.code", script)}
    assert surprises(verdicts, expected - EMPTY_ONLY_BECAUSE_REFUSED) == []


@pytest.mark.skipif(not NEWMAN, reason="newman is not installed")
def test_newman_agrees_with_the_list(tmp_path, suite):
    (tmp_path / "suite.json").write_text(suite)
    expected = {(script, name) for script, both, alone in IDIOMS for name in f"{both} {alone}".split()}
    assert surprises(newman_verdicts(tmp_path / "suite.json"), expected) == []


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (".to.eql('two')", '"two"', '"one"'),
        (".to.be.a('string')", '"two"', "5"),
        (".to.be.oneOf([5, 6])", "5", "7"),
        (".to.be.true", "true", '"true"'),
        (".to.match(/^t/)", '"two"', "5"),
        (".to.be.ok", "5", "0"),
    ],
)
def test_a_body_may_be_a_json_scalar(klaus, serve, check, passing, failing):
    as_json = {"Content-Type": "application/json"}
    answers = [(200, as_json, passing), (200, as_json, failing), (200, as_json, "two"), (200, {}, "two")]
    url = serve(lambda request: answers[int(request.path[1:])]).url
    items = [item(str(n), f"{url}/{n}", f"pm.expect(pm.response.json()){check}") for n in range(len(answers))]
    assert klaus.run("import", klaus.write("suite.json", collection(*items))).json["untranslated"] == []
    assert klaus.run("run", "api").statuses == ["passed", "failed", "failed", "failed"]


@pytest.mark.parametrize(
    ("script", "verdicts"),
    [
        (f"{V}.to.exist", "passed failed"),
        (f"{V}.to.be.ok", "passed failed"),
        (f"{D} pm.expect(d.token).to.be.undefined", "passed failed"),
        ("pm.response.to.not.have.header('X-Id')", "failed failed"),
        (f"{D} pm.expect(d.token).to.be.undefined; pm.response.to.be.error", "passed passed"),
        (None, "passed failed"),
    ],
)
def test_an_error_passes_only_where_the_script_says_something_of_it(klaus, serve, script, verdicts):
    url = serve(lambda request: (int(request.path[1:]), {}, {"v": "refused"})).url
    klaus.run("import", klaus.write("suite.json", collection(*(item(n, f"{url}/{n}", script) for n in ("400", "500")))))
    assert klaus.run("run", "api").statuses == verdicts.split()


def test_graphql_errors_fail_a_request_whose_script_does_not_look_at_them(klaus, serve):
    url = serve(lambda request: (200, {}, {"data": None, "errors": [{"message": "no"}]})).url
    scripts = [
        "pm.response.to.be.ok",
        f"{D} pm.expect(d).to.have.property('errors')",
        f"{D} pm.expect(d.errors.map(error => error.message)).to.include('no')",
    ]
    body = {"mode": "graphql", "graphql": {"query": "{ a }"}}
    klaus.write("suite.json", collection(*(item("a", url, script, method="POST", body=body) for script in scripts)))
    klaus.run("import", "suite.json")
    assert klaus.run("run", "api").statuses == ["failed", "passed", "passed"]


def test_a_computed_value_is_captured(klaus, serve):
    claims = "eyJzdWIiOiJraW0ifQ=="
    body = {"auth": f"a.{claims}.c", "users": [{"name": "bo", "id": 1}, {"name": "kim", "id": 2}]}
    server = serve(lambda request: (200, {"Location": "/orders/7"}, body))
    script = f"""{D}
        pm.globals.set('order', pm.response.headers.get('Location').split('/').pop())
        pm.globals.set('user', d.users.find(user => user.name === pm.variables.get('who')).id)
        pm.globals.set('ids', JSON.parse(atob(d.auth.split('.')[1])).sub)"""
    items = [item("a", server.url, script), item("b", server.url + "/{{order}}/{{user}}/{{ids}}")]
    report = klaus.run("import", klaus.write("suite.json", collection(*items, variable=rows(who="kim")))).json
    assert (report["untranslated"], klaus.run("run", "api").code, server.requests[1].path) == ([], 0, "/7/2/kim")
