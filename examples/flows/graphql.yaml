name: GraphQL, with a shared login and cleanup
env: local
needs: [../lib/login.yaml]
defaults:
  auth: {bearer: "{{token}}"}
steps:
  - name: create
    request: {method: POST, url: "{{baseUrl}}/notes", body: {title: Water the ferns}}
    capture: {noteId: $.id}
    assert: {status: 201}

  - name: query
    request:
      url: "{{baseUrl}}/graphql"
      graphql:
        query: "query Note($id: Int!) { note(id: $id) { title } }"
        variables: {id: "{{noteId | raw}}"}
    assert:
      graphqlErrors: false
      body: [{path: $.data.note, equals: {title: Water the ferns}}]

# These steps run whether or not the ones above passed.
finally:
  - name: clean up
    request: {method: DELETE, url: "{{baseUrl}}/notes/{{noteId}}"}
    assert: {status: 204}
