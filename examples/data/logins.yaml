name: logins, once per row
description: Run it with --data data/logins.csv. A row's columns become variables.
env: local
steps:
  - name: log in
    request:
      method: POST
      url: "{{baseUrl}}/login"
      body: {username: "{{username}}", password: "{{password}}"}
    assert: {status: "{{expected}}"}
