name: waiting for a slow job
env: local
needs: [../lib/login.yaml]
defaults:
  auth: {bearer: "{{token}}"}
steps:
  - name: start
    request: {method: POST, url: "{{baseUrl}}/exports"}
    capture: {export: {header: Location}}
    assert: {status: 202}

  - name: poll
    request: {method: GET, url: "{{baseUrl}}{{export}}"}
    assert:
      body: [{path: $.state, equals: done}]
    retry:
      count: 20
      intervalMs: 50
      backoff: 1.2
      failIf: {body: [{path: $.state, equals: failed}]}
