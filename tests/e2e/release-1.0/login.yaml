name: login
cookies: true
steps:
  - name: login
    request: {method: POST, url: "{{base}}/login", form: {user: kim, password: "{{env.PW}}"}}
    capture: {token: $.token, refresh: $.refresh, plan: $.plan}
    assert: {body: [{path: $.token, startsWith: tk_}, {path: $.refresh, startsWith: eyJ}]}
