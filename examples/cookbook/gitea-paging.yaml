name: page a list by its Link header
env: cookbook
vars:
  repo: "paging-{{randomWord}}"
  issues: "{{giteaUrl}}/api/v1/repos/{{giteaAdmin}}/{{repo}}/issues"
  firstPage: "{{issues}}?limit=2"
  titles: [one, two, three, four, five]
defaults:
  auth: {basic: {username: "{{giteaAdmin}}", password: "{{giteaPassword}}"}}
steps:
  - name: repo
    request: {method: POST, url: "{{giteaUrl}}/api/v1/user/repos", body: {name: "{{repo}}"}}
    assert: {status: 201}

  - name: issue
    forEach: {in: "{{titles}}", as: title}
    request: {method: POST, url: "{{issues}}", body: {title: "{{title}}"}}
    assert: {status: 201}

  - name: page
    request: {method: GET, url: "{{next | default(firstPage)}}"}
    capture: {next: {link: next}}
    loop: {while: next, collect: {found: "$[*].title"}}

  - name: all were listed
    assert: {values: [{value: "{{found}}", members: "{{titles}}"}]}
finally:
  - name: remove
    request: {method: DELETE, url: "{{giteaUrl}}/api/v1/repos/{{giteaAdmin}}/{{repo}}"}
    assert: {status: 204}
