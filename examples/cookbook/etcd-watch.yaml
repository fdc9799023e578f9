name: see a write on a watch
env: cookbook
vars:
  entry: "example/{{randomWord}}"
steps:
  - name: watch
    request: {method: POST, url: "{{etcdUrl}}/v3/watch", body: {create_request: {key: "{{entry | base64}}"}}}
    lines: {until: {path: $.result.events, exists: true}}
    during:
      - name: write
        request:
          method: POST
          url: "{{etcdUrl}}/v3/kv/put"
          body: {key: "{{entry | base64}}", value: "{{'hello' | base64}}"}
        capture: {revision: $.header.revision}
    assert:
      events:
        - {path: "$.result.events[0].kv.mod_revision", equals: "{{revision}}"}
        - {path: "$.result.events[0].kv.value", via: base64Decode, equals: hello}
finally:
  - name: remove
    request: {method: POST, url: "{{etcdUrl}}/v3/kv/deleterange", body: {key: "{{entry | base64}}"}}
    assert: {status: 200}
