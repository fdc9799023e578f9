name: steps that must not pass
env: local
steps:
  - name: wrong status
    request: {method: GET, url: "{{baseUrl}}/status/500"}
    assert: {status: 2xx}
    retry: {count: 1, intervalMs: 0}
    continueOnError: true
  - name: html is not json
    request: {method: GET, url: "{{baseUrl}}/html"}
    assert: {body: [{path: $.error, exists: false}]}
    continueOnError: true
  - name: wrong token
    request: {method: GET, url: "{{baseUrl}}/bearer", auth: {bearer: "{{env.TOKEN}}"}}
    assert: {body: [{path: $.token, equals: another}]}
    continueOnError: true
  - name: too slow
    request: {method: GET, url: "{{baseUrl}}/delay/1", timeoutMs: 100}
    continueOnError: true
  - name: too many redirects
    request: {method: GET, url: "{{baseUrl}}/redirect/21", followRedirects: true}
    continueOnError: true
  - name: refused stream
    request: {method: GET, url: "{{baseUrl}}/status/418"}
    sse: {}
