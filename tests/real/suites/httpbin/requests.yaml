name: methods and bodies
env: local
defaults:
  headers: {Accept: application/json, X-Suite: real}
steps:
  - name: query
    request:
      method: GET
      url: "{{baseUrl}}/get?keep=1&page=0"
      query: {page: 2, tag: [a, b], text: "é & 日本+"}
    assert:
      status: 200
      body:
        - {path: $.args, equals: {keep: "1", page: "2", tag: [a, b], text: "é & 日本+"}}
        - {path: $.headers.X-Suite, equals: real}
  - name: path
    request: {method: GET, url: "{{baseUrl}}/anything/a b/../é", headers: {X-Suite: null}}
    assert:
      body: [{path: $.url, endsWith: /anything/é}, {path: $.headers.X-Suite, exists: false}]
  - name: post
    request: {method: POST, url: "{{baseUrl}}/post", body: {id: 9007199254740993, name: 日本 😀, tags: []}}
    capture: {id: $.json.id}
    assert:
      body: [{path: $.json, equals: {id: 9007199254740993, name: 日本 😀, tags: []}}]
      bodySchema: {type: object, required: [json, url], properties: {url: {type: string, format: uri}}}
  - name: put
    request: {method: PUT, url: "{{baseUrl}}/put", body: {number: "{{id | raw}}", text: "{{id}}"}}
    assert:
      body: [{path: $.json, equals: {number: 9007199254740993, text: "9007199254740993"}}]
  - name: patch
    request: {method: PATCH, url: "{{baseUrl}}/patch", headers: {Content-Type: text/plain}, body: "naïve {{id}}"}
    assert: {body: [{path: $.data, equals: naïve 9007199254740993}]}
  - name: delete
    request: {method: DELETE, url: "{{baseUrl}}/delete"}
    assert: {status: 2xx}
  - name: head
    request: {method: HEAD, url: "{{baseUrl}}/get"}
    assert: {status: 200, bodyBytes: {size: 0}}
  - name: options
    request: {method: OPTIONS, url: "{{baseUrl}}/get"}
    assert: {headers: [{name: Allow, contains: GET}]}
  - name: generated
    with: {trace: "{{newUuid}}"}
    request: {method: GET, url: "{{baseUrl}}/anything/{{trace}}"}
    assert: {body: [{path: $.url, endsWith: "{{trace}}"}]}
  - name: form
    request: {method: POST, url: "{{baseUrl}}/post", form: {user: "kim & é", role: [a, b], password: "{{env.PASSWORD}}"}}
    assert:
      body: [{path: $.form, equals: {user: "kim & é", role: [a, b], password: "{{env.PASSWORD}}"}}]
  - name: multipart
    request:
      method: POST
      url: "{{baseUrl}}/post"
      multipart: {title: é, doc: {file: note.txt, filename: résumé.txt}}
    assert:
      body: [{path: $.form.title, equals: é}, {path: $.files.doc, equals: "A note to upload.\n"}]
  - name: file
    request: {method: PUT, url: "{{baseUrl}}/put", bodyFile: note.txt}
    assert: {body: [{path: $.data, equals: "A note to upload.\n"}]}
  - name: graphql
    request: {url: "{{baseUrl}}/post", graphql: {query: "query Me { me { id } }", operationName: Me}}
    assert: {graphqlErrors: false, body: [{path: $.json.operationName, equals: Me}]}
