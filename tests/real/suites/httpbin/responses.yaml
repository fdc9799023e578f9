name: encodings, bytes, streams and statuses
env: local
steps:
  - name: gzip
    request: {method: GET, url: "{{baseUrl}}/gzip"}
    assert: {body: [{path: $.gzipped, equals: true}]}
  - name: deflate
    request: {method: GET, url: "{{baseUrl}}/deflate"}
    assert: {body: [{path: $.deflated, equals: true}]}
  - name: utf-8
    request: {method: GET, url: "{{baseUrl}}/encoding/utf8"}
    assert: {bodyText: {contains: ∮}}
  - name: xml
    request: {method: GET, url: "{{baseUrl}}/xml"}
    capture: {author: {regex: 'author="([^"]+)"'}}
    assert: {headers: [{name: content-type, startsWith: application/xml}]}
  - name: repeated headers
    request: {method: GET, url: "{{baseUrl}}/response-headers", query: {X-By: ["{{author}}", me]}}
    assert: {headers: [{name: x-by, equals: "{{author}}, me"}]}
  - name: download
    request: {method: GET, url: "{{baseUrl}}/bytes/4096?seed=7", saveTo: out/random.bin}
    assert: {bodyBytes: {size: 4096}}
  - name: image
    request: {method: GET, url: "{{baseUrl}}/image/png"}
    assert: {bodyBytes: {size: 8090}}
  - name: chunked bytes
    request: {method: GET, url: "{{baseUrl}}/stream-bytes/5000?chunk_size=100"}
    assert: {bodyBytes: {size: 5000}}
  - name: json lines
    request: {method: GET, url: "{{baseUrl}}/stream/3"}
    assert: {bodyText: {regex: '^(\{.*\}\n){3}$'}}
  - name: range
    request: {method: GET, url: "{{baseUrl}}/range/26", headers: {Range: bytes=2-4}}
    assert: {status: 206, bodyText: {equals: cde}}
  - name: not modified
    request: {method: GET, url: "{{baseUrl}}/etag/v1", headers: {If-None-Match: '"v1"'}}
    assert: {status: 304}
  - name: status
    forEach: {in: [201, 204, 404, 418, 503], as: code}
    request: {method: GET, url: "{{baseUrl}}/status/{{code}}"}
    assert: {status: "{{code}}"}
  - name: delay
    request: {method: GET, url: "{{baseUrl}}/delay/0.05"}
    assert: {status: 200, duration: {maxMs: 30000}}
  - name: drip
    request: {method: GET, url: "{{baseUrl}}/drip?numbytes=4&duration=0.04&delay=0"}
    assert: {bodyText: {equals: "****"}}
  - name: events under another content type
    with: {events: "data: one\n\nevent: last\ndata: two\n\n"}
    request: {method: GET, url: "{{baseUrl}}/base64/{{events | base64}}"}
    sse: {until: {event: last}}
    assert: {events: [{join: " ", equals: one two}]}
  - name: json in place of events
    request: {method: GET, url: "{{baseUrl}}/json"}
    sse: {}
    assert: {eventCount: {equals: 0}}
