# For a schema with `mutation { post(text) { id } }` and `subscription { posted { id text } }`.
name: see a mutation on a subscription
env: cookbook
steps:
  - name: subscribe
    ws:
      url: "ws://{{graphqlHost}}/"
      subprotocols: [graphql-transport-ws]
      script:
        - send: {type: connection_init}
        - expect: {path: $.type, equals: connection_ack}
        - send: {type: subscribe, id: "1", payload: {query: "subscription { posted { id text } }"}}
        # The protocol does not confirm a subscription. A pong shows that the server has read past it.
        - send: {type: ping}
        - expect: {path: $.type, equals: pong}
        - during:
            - name: post
              request:
                url: "http://{{graphqlHost}}/"
                graphql: {query: 'mutation { post(text: "hello") { id } }'}
              capture: {id: $.data.post.id}
        - expect: {path: $.payload.data.posted, equals: {id: "{{id}}", text: hello}}
