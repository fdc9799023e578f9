name: create, list and delete a group
env: local
needs: [login.yaml]
cookies: true
vars: {group: "team-{{newUuid}}", groups: "{{baseUrl}}/admin/auth/group"}
defaults: {followRedirects: true}
steps:
  - name: form
    request: {method: GET, url: "{{groups}}/add/"}
    capture: {csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}}
    assert: {status: 200, url: {endsWith: /add/}}
  - name: create
    request:
      method: POST
      url: "{{groups}}/add/"
      form: {name: "{{group}}", permissions: [1, 2], csrfmiddlewaretoken: "{{csrf}}"}
    assert: {status: 200, bodyText: {contains: was added successfully}}
  - name: list
    request: {method: GET, url: "{{groups}}/", query: {q: "{{group}}"}}
    capture: {id: {regex: '/group/(\d+)/change/'}}
    assert: {bodyText: {contains: ">{{group}}</a>"}}
finally:
  - name: delete
    request: {method: POST, url: "{{groups}}/{{id}}/delete/", form: {post: "yes", csrfmiddlewaretoken: "{{csrf}}"}}
    assert: {bodyText: {contains: was deleted successfully}}
  - name: gone
    request: {method: GET, url: "{{groups}}/"}
    assert: {bodyText: {contains: 0 groups}}
