name: redirects, cookies and auth
env: local
cookies: true
defaults: {followRedirects: true}
steps:
  - name: not followed
    request: {method: GET, url: "{{baseUrl}}/redirect/1", followRedirects: false}
    assert: {status: 302, headers: [{name: location, equals: /get}]}
  - name: followed
    forEach: {in: [relative, absolute], as: kind}
    request: {method: GET, url: "{{baseUrl}}/{{kind}}-redirect/3"}
    assert: {status: 200, url: {equals: "{{baseUrl}}/get"}}
  - name: 307 keeps the body
    request: {method: POST, url: "{{baseUrl}}/redirect-to?url=/anything&status_code=307", body: {n: 1}}
    assert: {body: [{path: $, subset: {method: POST, json: {n: 1}}}]}
  - name: 303 drops it
    request: {method: POST, url: "{{baseUrl}}/redirect-to?url=/anything&status_code=303", body: {n: 1}}
    assert: {body: [{path: $, subset: {method: GET, data: ""}}]}
  - name: set a cookie
    request: {method: GET, url: "{{baseUrl}}/cookies/set", query: {sid: "{{env.SESSION}}"}}
    assert:
      cookies: [{name: sid, equals: "{{env.SESSION}}"}]
      body: [{path: $.cookies.sid, equals: "{{env.SESSION}}"}]
  - name: credentials stay with their origin
    request:
      method: GET
      url: "{{baseUrl}}/redirect-to"
      query: {url: "{{otherUrl}}/headers"}
      auth: {bearer: "{{env.TOKEN}}"}
    assert:
      url: {startsWith: "{{otherUrl}}"}
      body: [{path: $.headers.Authorization, exists: false}, {path: $.headers.Cookie, exists: false}]
  - name: without the jar
    request: {method: GET, url: "{{baseUrl}}/cookies", cookies: false}
    assert: {body: [{path: $.cookies, equals: {}}]}
  - name: delete the cookie
    request: {method: GET, url: "{{baseUrl}}/cookies/delete?sid"}
    assert: {body: [{path: $.cookies, equals: {}}]}
  - name: basic
    request:
      method: GET
      url: "{{baseUrl}}/basic-auth/kim/{{env.PASSWORD | urlencode}}"
      auth: {basic: {username: kim, password: "{{env.PASSWORD}}"}}
    assert: {body: [{path: $.authenticated, equals: true}]}
  - name: wrong password
    request:
      method: GET
      url: "{{baseUrl}}/basic-auth/kim/other"
      auth: {basic: {username: kim, password: "{{env.PASSWORD}}"}}
    assert: {status: 401}
  - name: bearer
    request: {method: GET, url: "{{baseUrl}}/bearer", auth: {bearer: "{{env.TOKEN}}"}}
    assert: {body: [{path: $.token, equals: "{{env.TOKEN}}"}]}
  - name: digest
    description: httpbin hashes the unescaped path, so this password must need no escapes.
    forEach: {in: [{qop: auth, hash: MD5}, {qop: auth, hash: SHA-256}, {qop: auth-int, hash: SHA-512}]}
    request:
      method: GET
      url: "{{baseUrl}}/digest-auth/{{item.qop}}/kim/{{env.PLAIN_PASSWORD}}/{{item.hash}}"
      auth: {digest: {username: kim, password: "{{env.PLAIN_PASSWORD}}"}}
    assert: {status: 200, body: [{path: $.user, equals: kim}]}
