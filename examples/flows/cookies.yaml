name: a form login with a cookie
env: local
cookies: true
steps:
  - name: submit the form
    request:
      method: POST
      url: "{{baseUrl}}/session"
      form: {username: "{{username}}", password: "{{password}}"}
    assert:
      status: 303
      cookies: [{name: sid, httpOnly: true, sameSite: Lax}]

  - name: the cookie is sent back
    request: {method: GET, url: "{{baseUrl}}/me"}
    assert:
      body: [{path: $, subset: {username: ada}}]

  - name: refused without it
    request: {method: GET, url: "{{baseUrl}}/me", cookies: false}
    assert: {status: 401}
