name: list a bucket by XPath
env: cookbook
vars:
  bucket: "{{s3Url}}/bucket-{{randomWord}}"
  keys: [plain.txt, "salt & pepper.txt"]
defaults:
  auth:
    awsSigV4: {accessKey: "{{s3AccessKey}}", secretKey: "{{s3SecretKey}}", region: us-east-1, service: s3}
steps:
  - {name: bucket, request: {method: PUT, url: "{{bucket}}"}, assert: {status: 200}}

  - name: put
    forEach: {in: "{{keys}}", as: name}
    request: {method: PUT, url: "{{bucket}}/{{name | urlencode}}", body: "This is {{name}}"}
    assert: {status: 200}

  - name: list
    request: {method: GET, url: "{{bucket}}", query: {list-type: 2}}
    capture: {awkward: {xpath: "//Contents[contains(Key, '&')]/Key"}}
    assert:
      body:
        - {xpath: //Contents/Key, members: "{{keys}}"}
        - {xpath: //Contents, each: {xpath: Size, gt: 0}}

  - name: fetch
    request: {method: GET, url: "{{bucket}}/{{awkward | urlencode}}"}
    assert: {status: 200, bodyText: {equals: This is salt & pepper.txt}}
finally:
  - name: remove
    forEach: {in: "{{keys}}", as: name}
    request: {method: DELETE, url: "{{bucket}}/{{name | urlencode}}"}
  - {name: remove bucket, request: {method: DELETE, url: "{{bucket}}"}, assert: {status: 204}}
