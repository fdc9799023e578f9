name: chat
env: local
cookies: true
steps:
  - name: turned away without a session
    ws: {url: "{{wsUrl}}/chat", subprotocols: [chat.v2]}
    assert: {close: {code: 4401, reason: log in first}}
  - name: log in over HTTP
    request: {method: GET, url: "{{baseUrl}}/login", auth: {basic: {username: kim, password: "{{env.PASSWORD}}"}}}
    assert: {status: 200, cookies: [{name: sid, httpOnly: true}]}
  - name: conversation
    ws:
      url: "{{wsUrl}}/chat"
      subprotocols: [chat.v1, chat.v2]
      script:
        - {expect: {path: $.type, equals: challenge}, capture: {token: $.token}}
        - {send: {type: answer, token: "{{token}}"}}
        - {expect: {path: $.type, equals: ready}, capture: {room: $.room}}
        - {send: {type: say, text: "こんにちは {{room}}"}}
        - {expect: {path: $.text, equals: こんにちは lobby}}
    assert:
      headers: [{name: sec-websocket-protocol, equals: chat.v2}]
      messages: [{index: 0, path: $.subprotocol, equals: chat.v2}]
  - name: binary and fragmented messages
    ws: {url: "{{wsUrl}}/frames", subprotocols: [chat.v2]}
    assert:
      messageCount: {equals: 2}
      messages: [{index: 0, equals: AP+A}, {index: 1, equals: in three parts}]
      close: {code: 1000}
