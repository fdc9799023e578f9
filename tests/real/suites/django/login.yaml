name: log in to the admin site
env: local
cookies: true
steps:
  - name: login page
    request: {method: GET, url: "{{baseUrl}}/admin/", followRedirects: true}
    capture: {csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}}
    assert: {status: 200, url: {contains: /admin/login/}, cookies: [{name: csrftoken, sameSite: Lax}]}
  - name: without the token
    request: {method: POST, url: "{{baseUrl}}/admin/login/", form: {username: admin, password: "{{env.PASSWORD}}"}}
    assert: {status: 403, bodyText: {contains: CSRF}}
  - name: log in
    request:
      method: POST
      url: "{{baseUrl}}/admin/login/?next=/admin/"
      form: {username: admin, password: "{{env.PASSWORD}}", csrfmiddlewaretoken: "{{csrf}}"}
      followRedirects: true
    assert:
      url: {endsWith: /admin/}
      cookies: [{name: sessionid, httpOnly: true}]
      bodyText: {contains: Site administration}
