name: log in
description: Other flows name this one in `needs`, which runs it once for all of them, or in `include`.
env: local
steps:
  - name: token
    request:
      method: POST
      url: "{{baseUrl}}/login"
      body: {username: "{{username}}", password: "{{password}}"}
    capture: {token: $.token}
    assert: {status: 200}
