# Where the servers of the flows in cookbook/ listen. Each flow needs only its own.
giteaUrl: http://127.0.0.1:3000
giteaAdmin: root
giteaPassword: "{{env.GITEA_PASSWORD}}"
s3Url: http://127.0.0.1:8333
s3AccessKey: "{{env.AWS_ACCESS_KEY_ID}}"
s3SecretKey: "{{env.AWS_SECRET_ACCESS_KEY}}"
etcdUrl: http://127.0.0.1:2379
graphqlHost: 127.0.0.1:8000
