swagger: 2.0
info: {title: Old, version: "1"}
host: old.example.test
basePath: /api
schemes: [http, https]
produces: [application/json]
securityDefinitions:
  login: {type: basic}
security: [{login: []}]
parameters:
  Tags: {name: tags, in: query, required: true, type: array, minItems: 2, uniqueItems: true, items: {type: integer}}
paths:
  /notes:
    get:
      operationId: listNotes
      parameters:
        - $ref: "#/parameters/Tags"
        - {name: state, in: query, type: array, collectionFormat: multi, default: [open, shut]}
      responses:
        200:
          description: notes
          headers:
            X-Total: {type: integer}
          schema: {type: array, items: {$ref: "#/definitions/Note"}}
          examples:
            application/json: [{text: first, due: null}]
    post:
      operationId: addNote
      parameters:
        - {name: note, in: body, required: true, schema: {$ref: "#/definitions/Note"}}
      responses:
        201: {description: added, schema: {$ref: "#/definitions/Note"}}
  /notes/{id}/scan:
    parameters:
      - {name: id, in: path, required: true, type: integer, minimum: 0, exclusiveMinimum: true}
    put:
      operationId: scan
      parameters:
        - {name: page, in: formData, required: true, type: file}
        - {name: dpi, in: formData, required: true, type: integer, enum: [300]}
      produces: [application/pdf]
      responses:
        200: {description: the scan, schema: {type: file}}
    post:
      operationId: rename
      parameters:
        - {name: title, in: formData, required: true, type: string}
      responses:
        204: {description: renamed}
definitions:
  Note:
    type: object
    required: [text]
    properties:
      text: {type: string, minLength: 1}
      due: {type: string, format: date, x-nullable: true}
