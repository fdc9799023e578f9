# Gitea calls loopback only with ALLOWED_HOST_LIST = loopback in the [webhook] section of its app.ini.
name: a signed webhook
env: cookbook
vars:
  name: "hooked-{{randomWord}}"
  repo: "{{giteaUrl}}/api/v1/repos/{{giteaAdmin}}/{{name}}"
  hookSecret: "{{newUuid}}"
defaults:
  auth: {basic: {username: "{{giteaAdmin}}", password: "{{giteaPassword}}"}}
steps:
  - name: repo
    request: {method: POST, url: "{{giteaUrl}}/api/v1/user/repos", body: {name: "{{name}}"}}
    assert: {status: 201}

  - name: hook
    listen: {as: hookUrl}
    during:
      - name: register
        request:
          method: POST
          url: "{{repo}}/hooks"
          body:
            type: gitea
            active: true
            events: [issues]
            config: {url: "{{hookUrl}}", content_type: json, secret: "{{hookSecret}}"}
        assert: {status: 201}
      - name: open an issue
        request: {method: POST, url: "{{repo}}/issues", body: {title: It is broken}}
        capture: {number: $.number}
    capture:
      received: {header: X-Gitea-Signature}
      computed: {via: hmacSha256(hookSecret)}
    assert:
      headers: [{name: X-Gitea-Event, equals: issues}]
      body: [{path: $.issue.number, equals: "{{number}}"}]
      values: [{value: "{{received}}", equals: "{{computed}}"}]
finally:
  - {name: remove, request: {method: DELETE, url: "{{repo}}"}, assert: {status: 204}}
