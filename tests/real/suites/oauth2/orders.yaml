name: orders
env: local
defaults:
  auth:
    oauth2: {tokenUrl: "{{baseUrl}}/token", clientId: my app, clientSecret: "{{env.CLIENT_SECRET}}", scope: read}
steps:
  - name: order
    request: {method: GET, url: "{{baseUrl}}/orders/{{order}}"}
    assert: {status: 200}
  - name: anonymous
    request: {method: GET, url: "{{baseUrl}}/orders/{{order}}", auth: null}
    assert: {status: 401}
