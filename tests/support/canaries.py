"""A flow that has a canary from every source of secrets, and the search for them."""

import base64
import hashlib

from support.flows import echo, write_flow

# Each holds the word that is searched for, so that a cut or re-encoded copy is found too.
GIVEN = {"FROM_OS": "canary os/1é", "IN_ENVIRONMENT": "canary-2", "UNUSED_YET": "canary-3"}
HEAD = """
    env: dev
    cookies: true
    vars: {header: "Key {{from_vars}}"}
"""
STEPS = """
    - name: login
      request: {method: POST, url: $URL/login, form: {user: kim, password: "{{from_flag}}"}}
      capture: {ticket: $.ticket, marked: {path: $.other, secret: true}}
    - name: everywhere
      request:
        method: POST
        url: "http://kim:{{from_row}}@$HOST/echo/{{env.FROM_OS}}/{{marked}}"
        query: {api_key: "{{in_query}}", note: "{{from_environment}}"}
        headers: {X-Api-Key: "{{ticket}}", X-Auth-Token: "{{header}}", X-Hash: "{{env.FROM_OS | sha256}}"}
        body: {nested: [{client_secret: "{{in_body}}"}], again: "{{ticket}} {{from_flag}} {{from_vars}}"}
      assert: {body: [{path: $, equals: {}}], bodyText: {contains: nothing}}
      continueOnError: true
    - name: oauth
      request:
        method: GET
        url: $URL/echo
        auth: {oauth2: {tokenUrl: $URL/token, clientId: ci, clientSecret: "{{client}}"}}
      assert: {bodyText: {equals: x}}
      continueOnError: true
    - name: stream
      request: {method: GET, url: $URL/events}
      sse: {}
      assert: {events: [{index: 0, equals: x}]}
      continueOnError: true
    - {name: refused, request: {method: GET, url: "ftp://{{env.UNUSED_YET}}"}}
"""


def handler(request):
    if request.path == "/login":
        body = {"ticket": "canary-ticket", "other": "canary-marked", "refresh_token": "canary-refresh", "x": "canary-3"}
        return 200, {"Set-Cookie": "sid=canary-cookie; HttpOnly"}, body
    if request.path == "/token":
        return 200, {}, {"access_token": "canary-access", "token_type": "Bearer"}
    if request.path == "/events":
        return 200, {"Content-Type": "text/event-stream"}, 'data: {"token":"canary-event","was":"canary-refresh"}\n\n'
    return echo(request)


def plant(klaus, server):
    write_flow(klaus, server.url, STEPS.replace("$HOST", server.url[7:]), head=HEAD)
    klaus.write(
        "environments/dev.yaml", "from_environment: '{{env.IN_ENVIRONMENT}}'\nin_query: canary-4\nclient: canary-5\n"
    )
    klaus.write("rows.json", '[{"from_row": "canary-6", "in_body": "canary-7"}]')
    return ["run", "flow.yaml", "--data", "rows.json", "--var", "from_flag=canary-8", "--var", "from_vars=canary-9"]


def assert_no_canary(written):
    derived = [hashlib.sha256(GIVEN["FROM_OS"].encode()).hexdigest(), base64.b64encode(b"kim:canary-6").decode()]
    for canary in ["canary", *derived, base64.b64encode(b"ci:canary-5").decode()]:
        assert canary not in written, written[max(0, written.find(canary) - 200) :][:400]
