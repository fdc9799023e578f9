name: paging
env: local
steps:
  # Unlike `needs`, `include` logs in afresh, which gives this flow a notebook of its own.
  - {name: login, include: ../lib/login.yaml}

  - name: create
    forEach: {in: [Monday, Tuesday, Wednesday], as: day}
    request:
      method: POST
      url: "{{baseUrl}}/notes"
      auth: {bearer: "{{token}}"}
      body: {title: "Plan {{day}}"}
    assert: {status: 201}

  - name: page
    request:
      method: GET
      url: "{{baseUrl}}/notes"
      query: {after: "{{cursor | default('')}}"}
      auth: {bearer: "{{token}}"}
    capture: {cursor: $.next}
    loop:
      until: {body: [{path: $.next, equals: null}]}
      max: 10
      collect: {ids: "$.items[*].id"}
    assert:
      body: [{path: $.items, each: {path: $.title, startsWith: Plan}}]

  - name: delete
    forEach: {in: "{{ids}}", as: id}
    request:
      method: DELETE
      url: "{{baseUrl}}/notes/{{id}}"
      auth: {bearer: "{{token}}"}
    assert: {status: 204}
