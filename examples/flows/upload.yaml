name: upload and download
env: local
vars:
  filename: "agenda-{{newUuid}}.txt"
steps:
  - name: upload
    request:
      method: POST
      url: "{{baseUrl}}/attachments"
      multipart:
        file: {file: ../files/agenda.txt, filename: "{{filename}}", contentType: text/plain}
    capture: {attachmentId: $.id}
    assert:
      status: 201
      body:
        - {path: $.filename, equals: "{{filename}}"}
        - {path: $.size, type: integer, gt: 0}

  - name: download
    request: {method: GET, url: "{{baseUrl}}/attachments/{{attachmentId}}"}
    assert:
      bodyBytes: {equalsFile: ../files/agenda.txt}
