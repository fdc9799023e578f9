name: profile
env: local
steps:
  - name: me
    request:
      method: GET
      url: "{{baseUrl}}/me"
      auth:
        oauth2:
          tokenUrl: "{{baseUrl}}/token"
          clientId: my app
          clientSecret: "{{env.CLIENT_SECRET}}"
          username: kim
          password: "{{env.PASSWORD}}"
    assert: {status: 200}
