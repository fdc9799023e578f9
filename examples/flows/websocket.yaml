name: a WebSocket conversation
env: local
steps:
  - name: answer the challenge
    ws:
      url: "{{wsUrl}}/live"
      script:
        - {expect: {path: $.type, equals: challenge}, capture: {nonce: $.nonce}}
        - {send: {nonce: "{{nonce}}"}}
        - {expect: {path: $.type, equals: welcome}}

  - name: a wrong answer is turned away
    ws:
      url: "{{wsUrl}}/live"
      send: [{nonce: a guess}]
    assert:
      close: {code: 4401}
