"""The one table of what is secret and what is not. `§` marks where a case's own value stands."""

import hashlib

SECRET = {
    "member": '{"password": "§"}',
    "name that ends in token": '{"adminToken": "§", "n": 1}',
    "name with separators": '{"github_token": "§"}',
    "hinting name": '{"session": "§"}',
    "member in a string": '{"data": "{\\"client_secret\\": \\"§\\"}"}',
    "name beside its value": '[{"name": "password", "type": "text", "value": "§"}]',
    "value under a name": '{"token": {"value": "§"}}',
    "pair of tokens": '{"tokens": {"access": "§"}}',
    "URL password after an address": "imap://kim@shop.test:§@mail.test",
    "URL password like a port": "http://kim:12/§@127.0.0.1/",
    "key before a port": "https://§@h.test:8443/",
    "form": "user=kim&user[password]=§&remember=1",
    "query": "http://h.test/a?page=2&access_token=§",
    "key in a query": "http://h.test/maps?key=§",
    "code in a query": "http://h.test/callback?code=§&state=1",
    "URL in a query": "http://h.test/?next=http%3A%2F%2Fh%2F%3Ftoken%3D§%26a%3D1",
    "URL password": "postgres://kim:§@db.test/app",
    "URL password with a slash": "http://kim:a/b§@h.test/",
    "URL password with a hash": "http://kim:12#§@h.test/",
    "URL password with an at": "http://kim:p@§?@h.test:8080/a",
    "URL password with a space": "http://kim:a §@h.test/",
    "key as a user name": "https://§@h.test/repo.git",
    "Azure signature": "https://a.test/b?sv=2022&sp=r&sig=§",
    "Google signature": "https://a.test/b?X-Goog-Signature=§",
    "CloudFront signature": "https://a.test/b?Expires=1&Signature=§",
    "connection string": "AccountName=x;AccountKey=§==;Suffix=y",
    "shared access key": "Endpoint=sb://x/;SharedAccessKeyName=root;SharedAccessKey=§",
    "XML element": "<r><SecretAccessKey>§</SecretAccessKey></r>",
    "XML element with a prefix": '<w:Password Type="text">\n  §\n</w:Password>',
    "XML CDATA": "<Password><![CDATA[§]]></Password>",
    "XML attribute": '<login user="kim" password="§"/>',
    "XML attribute in apostrophes": "<login apiKey='§'/>",
    "XML setting": '<add key="ClientSecret" value="§"/>',
    "HTML input": '<input type="hidden" name="csrf_token" value="§">',
    "GraphQL argument": 'mutation { login(password: "§") { ok } }',
    "multipart field": '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n§\r\n--b--',
    "header line": "GET / HTTP/1.1\r\nAuthentication: §\r\n",
    "INI line": "[default]\naws_secret_access_key = §\n",
    "custom key header": '{"X-Admin-Key": "§"}',
    "bearer in prose": "the server refused Bearer § today",
    "JWT": '{"refresh": "eyJhbGciOiJIUzI1NiJ9.eyJ0eXAiOiJyIn0.§"}',
    "private key": "-----BEGIN EC PRIVATE KEY-----\n§\n-----END EC PRIVATE KEY-----",
    "Stripe key": '{"note": "sk_live_§"}',
    "GitHub token": "cloned with ghp_§",
    "Slack webhook": "https://hooks.slack.com/services/T1/B2/§",
}

READABLE = {
    "paging token": '{"nextPageToken": "§", "NextContinuationToken": "§"}',
    "idempotency key": '{"Idempotency-Key": "§", "X-Cache-Key": "§"}',
    "about a token": '{"token_id": "§", "secretName": "§"}',
    "record under a hint": '{"session": {"reference": "§"}}',
    "key of an object": "http://h.test/files?key=photos/§.jpg",
    "address in a path": "http://h.test:8080/users/§@example.test",
    "cause after a URL": "GET https://api.test: § wants USER:PASSWORD@ before the host",
    "empty parameter": '<a href="/reset?token=">§</a><b class="x">',
    "XML element": "<Key>§</Key><Author>§</Author>",
    "public key": "-----BEGIN PUBLIC KEY-----\n§\n-----END PUBLIC KEY-----",
    "plain member": '{"id": "§", "design": "§", "passenger": "§"}',
}


def value_of(table, name):
    return ("Zq7" if table is SECRET else "Rd4") + hashlib.sha256(name.encode()).hexdigest()[:21]


def texts(table):
    return [text.replace("§", value_of(table, name)) for name, text in table.items()]


def shown(table, output):
    """The names of the cases whose value is in the output."""
    return [name for name in table if value_of(table, name) in output]
