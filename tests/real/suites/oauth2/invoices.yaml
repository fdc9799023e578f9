name: invoices
env: local
steps:
  - name: invoice
    request:
      method: GET
      url: "{{baseUrl}}/orders/{{order}}/invoice"
      auth:
        oauth2: {tokenUrl: "{{baseUrl}}/token", clientId: my app, clientSecret: "{{env.CLIENT_SECRET}}", scope: read}
    assert: {status: 200}
