name: server-sent events
env: local
steps:
  - name: dictate
    request:
      method: GET
      url: "{{baseUrl}}/dictation"
      query: {text: one word at a time}
    sse: {until: {equals: "[DONE]"}}
    assert:
      status: 200
      events:
        - {event: word, path: $.text, join: "", equals: one word at a time}
        - {event: error, count: 0}
