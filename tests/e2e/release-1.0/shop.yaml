# Release 1.0 recorded tape/cassette.jsonl from this flow. Neither may change.
name: shop
needs: [login.yaml]
vars: {id: "{{newUuid}}"}
steps:
  - name: query
    request: {method: GET, url: "{{base}}/echo?z=a%20b", query: {sku: "{{sku}}", api_key: "{{apiKey}}"}}
    assert: {body: [{path: $.target, contains: "{{apiKey}}"}]}
  - name: json
    request:
      method: PUT
      url: "{{base}}/echo/{{id}}"
      auth: {bearer: "{{token}}"}
      body: {z: 10.50, a: "{{sku}}", password: "{{env.PW}}"}
    assert: {body: [{path: $.json.password, equals: "{{env.PW}}"}]}
  - name: names that 1.0 did not mask
    request: {method: POST, url: "{{base}}/echo/{{adminToken}}", body: {adminToken: "{{adminToken}}", r: "{{refresh}}"}}
    assert: {body: [{path: $.json.adminToken, equals: "{{adminToken}}"}]}
  - name: a cookie's word that 1.0 masked
    request: {method: GET, url: "{{base}}/echo/{{plan}}"}
  - name: XML
    request: {method: POST, url: "{{base}}/echo", body: "<Password>written-in-xml</Password>"}
  - name: multipart
    request: {method: POST, url: "{{base}}/echo", multipart: {z: one, f: {file: upload.txt}}}
  - name: OAuth2
    request:
      method: GET
      url: "{{base}}/echo"
      auth: {oauth2: {tokenUrl: "{{base}}/token", clientId: ci, clientSecret: "{{env.PW}}"}}
  - name: redirect
    request: {method: GET, url: "{{base}}/moved", followRedirects: true}
    assert: {status: 200}
  - name: events
    request: {method: GET, url: "{{base}}/events"}
    sse: {until: {path: $.n, equals: 2}}
    assert: {eventCount: {equals: 2}}
  - name: condition
    if: captures.token != none
    request: {method: GET, url: "{{base}}/echo/if"}
  - name: fails
    request: {method: GET, url: "{{base}}/status/404"}
    assert: {status: 200}
