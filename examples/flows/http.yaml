name: notes over HTTP
env: local
tags: [smoke]
steps:
  - name: log in
    request:
      method: POST
      url: "{{baseUrl}}/login"
      body: {username: "{{username}}", password: "{{password}}"}
    capture: {token: $.token}
    assert: {status: 200}

  - name: create
    request:
      method: POST
      url: "{{baseUrl}}/notes"
      headers: {Authorization: "Bearer {{token}}"}
      body: {title: Buy oat milk, tags: [errand]}
    capture: {noteId: $.id}
    assert:
      status: 201
      headers: [{name: location, regex: '^/notes/\d+$'}]
      bodySchema: {type: object, required: [id, title, tags]}

  - name: rename
    request:
      method: PATCH
      url: "{{baseUrl}}/notes/{{noteId}}"
      headers: {Authorization: "Bearer {{token}}"}
      body: {title: Buy coffee}
    assert:
      status: 200
      body:
        - {path: $.title, equals: Buy coffee}
        - {path: $.tags, equals: [errand]}

  - name: delete
    request:
      method: DELETE
      url: "{{baseUrl}}/notes/{{noteId}}"
      headers: {Authorization: "Bearer {{token}}"}
    assert: {status: 204}

  - name: it is gone
    request:
      method: GET
      url: "{{baseUrl}}/notes/{{noteId}}"
      headers: {Authorization: "Bearer {{token}}"}
    assert: {status: 404}
