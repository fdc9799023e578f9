name: a permission matrix
env: cookbook
vars:
  api: "{{giteaUrl}}/api/v1"
  id: "{{randomWord}}"
  repo: "{{api}}/repos/{{giteaAdmin}}/private-{{id}}"
  userPassword: "{{newUuid}}"
defaults:
  auth: {basic: {username: "{{giteaAdmin}}", password: "{{giteaPassword}}"}}
steps:
  - name: repo
    request: {method: POST, url: "{{api}}/user/repos", body: {name: "private-{{id}}", private: true}}
    assert: {status: 201}

  - name: "user {{role}}"
    forEach: {in: [stranger, read, admin], as: role, collect: {users: $.login}}
    request:
      method: POST
      url: "{{api}}/admin/users"
      body:
        username: "{{role}}-{{id}}"
        email: "{{randomEmail}}"
        password: "{{userPassword}}"
        must_change_password: false
    assert: {status: 201}

  - name: "grant {{role}}"
    forEach: {in: [read, admin], as: role}
    request: {method: PUT, url: "{{repo}}/collaborators/{{role}}-{{id}}", body: {permission: "{{role}}"}}
    assert: {status: 204}

  - name: "{{case.role}} {{case.method}}"
    forEach:
      as: case
      in:
        - {role: stranger, method: GET, status: 404}
        - {role: stranger, method: PATCH, status: 404}
        - {role: stranger, method: DELETE, status: 404}
        - {role: read, method: GET, status: 200}
        - {role: read, method: PATCH, status: 403}
        - {role: read, method: DELETE, status: 403}
        - {role: admin, method: GET, status: 200}
        - {role: admin, method: PATCH, status: 200}
        - {role: admin, method: DELETE, status: 403}
    request:
      method: "{{case.method}}"
      url: "{{repo}}"
      auth: {basic: {username: "{{case.role}}-{{id}}", password: "{{userPassword}}"}}
      body: {description: changed}
    assert: {status: "{{case.status}}"}
    continueOnError: true
finally:
  - {name: remove repo, request: {method: DELETE, url: "{{repo}}"}, assert: {status: 204}}
  - name: remove user
    forEach: {in: "{{users}}", as: user}
    request: {method: DELETE, url: "{{api}}/admin/users/{{user}}"}
    assert: {status: 204}
