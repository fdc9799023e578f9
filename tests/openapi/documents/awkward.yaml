# What real documents do: circular and polymorphic schemas, every parameter style, slips, and text that looks like a template.
openapi: 3.0.3
info: {title: Awkward, version: "1"}
servers:
  - url: https://{region}.example.test/{version}
    variables: {region: {default: eu}, version: {default: v2}}
  - url: http://localhost:8080/v2/
security: [{GITHUB_TOKEN: []}]
paths:
  x-note: not a path
  /users/me:
    get:
      operationId: me
      security: [{}, {session: []}]
      responses:
        200: {$ref: "#/components/responses/User"}
  /users/{user.id}:
    parameters:
      - {name: user.id, in: path, required: true, example: me, schema: {type: string}}
    get:
      operationId: user
      security: [{session: [], key: []}]
      responses:
        2XX: {$ref: "#/components/responses/User"}
        "404":
          description: none
          content:
            application/problem+json:
              examples:
                gone: {value: {title: Gone}}
                never: {value: {title: Never was}}
    put:
      operationId: saveUser
      requestBody:
        required: true
        content:
          application/vnd.shop+json; version=2:
            schema: {$ref: "#/components/schemas/User"}
            example: {name: 7}
      responses:
        204: {description: saved}
  /files/{baseUrl}.{format}/{undeclared}:
    get:
      operationId: styles
      parameters:
        - {name: baseUrl, in: path, required: true, example: a/b c, schema: {type: string}}
        - {name: format, in: path, required: true, schema: {enum: [pdf]}}
        - {name: ids, in: query, required: true, explode: false, schema: {type: array, example: [1, 2], items: {type: integer}}}
        - {name: pipes, in: query, style: pipeDelimited, example: [a, b], schema: {type: array}}
        - {name: tag, in: query, example: [a, b], schema: {type: array}}
        - {name: filter, in: query, style: deepObject, example: {age: {gt: 3}}, schema: {type: object}}
        - {name: page, in: query, required: true, schema: {type: object, required: [size], properties: {size: {type: integer}}}}
        - {name: where, in: query, required: true, content: {application/json: {example: {a: 1}}}}
        - {name: wrong, in: query, example: many, schema: {type: integer}}
        - {name: X-Template, in: header, required: true, example: "{{env.HOME}}"}
        - {name: Accept, in: header, required: true, schema: {type: string}}
      responses:
        200:
          description: a file
          content:
            image/*: {schema: {type: string, format: binary}}
  /pets:
    post:
      operationId: addPet
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Pet"}}
      responses:
        201:
          description: added
          content:
            "*/*": {schema: {type: array, items: {$ref: "#/components/schemas/Pet"}}}
  /pets#xml:
    post:
      operationId: addPetAsXml
      requestBody:
        content:
          application/xml: {schema: {$ref: "#/components/schemas/Cat"}}
      responses:
        202:
          description: later
          content:
            application/xml: {schema: {$ref: "#/components/schemas/Cat"}}
  /search?mode=exact:
    post:
      operationId: search
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Expression"}}
      responses:
        default:
          description: whatever
          content:
            text/plain: {schema: {type: integer, minimum: 5, exclusiveMinimum: true}}
  /events:
    get:
      operationId: events
      responses:
        200:
          description: a stream
          content:
            text/event-stream: {schema: {$ref: "#/components/schemas/Cat"}}
    head:
      operationId: CON
      responses:
        303: {description: elsewhere, headers: {Location: {required: true, schema: {type: string, format: uri}}}}
components:
  securitySchemes:
    GITHUB_TOKEN: {type: http, scheme: Bearer}
    session: {type: apiKey, in: cookie, name: sid}
    key: {type: apiKey, in: query, name: key}
  responses:
    User:
      description: a user
      headers:
        X-Rate-Left: {required: true, schema: {type: integer, minimum: 0}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/User"}}
  schemas:
    User:
      allOf:
        - type: object
          properties:
            id: {type: integer, format: int64, readOnly: true}
            password: {type: string, writeOnly: true, pattern: '^(?=.*\d)(?=.*[A-Z])(?=.*[a-z]).{10,}$'}
            name: {type: string, required: true, example: "{{name}}"}
            boss: {nullable: true, allOf: [{$ref: "#/components/schemas/User"}]}
            friends: {type: array, items: {$ref: "#/components/schemas/User"}}
        - required: [id, password, name, boss]
    Pet:
      type: object
      required: [kind]
      properties:
        kind: {type: string}
      oneOf:
        - $ref: "#/components/schemas/Cat"
        - $ref: "#/components/schemas/Dog"
      discriminator:
        propertyName: kind
        mapping: {cat: Cat}
    Cat:
      allOf:
        - $ref: "#/components/schemas/Pet"
        - required: [lives]
          properties:
            lives: {type: integer, minimum: 1, maximum: 9, xml: {attribute: true}}
    Dog:
      allOf:
        - $ref: "#/components/schemas/Pet"
        - properties:
            tricks: {type: array, items: {type: string}}
    Expression:
      oneOf:
        - type: object
          required: [left, right]
          properties:
            left: {$ref: "#/components/schemas/Expression"}
            right: {$ref: "#/components/schemas/Expression"}
        - {type: string, minLength: 1}
