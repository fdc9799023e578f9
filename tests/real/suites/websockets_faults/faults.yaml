name: sessions that must not pass
env: local
steps:
  - name: unexpected close code
    ws: {url: "{{wsUrl}}/chat", subprotocols: [chat.v2]}
    continueOnError: true
  - name: another close code
    ws: {url: "{{wsUrl}}/frames", subprotocols: [chat.v2]}
    assert: {close: {code: 1001}}
    continueOnError: true
  - name: unmet expectation
    ws: {url: "{{wsUrl}}/frames", subprotocols: [chat.v2], script: [{expect: {equals: never}}]}
    continueOnError: true
  - name: no common subprotocol
    ws: {url: "{{wsUrl}}/chat", subprotocols: [chat.v0]}
