base: http://127.0.0.1:43585
adminToken: written-admin-token-1
apiKey: written-api-key-2
