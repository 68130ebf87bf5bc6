openapi: 3.0.3
info: { title: Library, version: "1" }
servers:
  - url: "https://{host}/api/{version}/"
    variables: { host: { default: library.example }, version: { default: v1 } }
paths:
  /books:
    get:
      operationId: searchBooks
      summary: 'Search the "catalogue" \ by */ tag.'
      parameters:
        - { name: tag, in: query, schema: { type: array, items: { type: string } } }
        - { name: ids, in: query, explode: false, schema: { type: array, items: { type: integer } } }
        - { name: filter, in: query, style: deepObject, schema: { properties: { country: { type: string, enum: [NO, SE] } } } }
        - { name: limit, in: query, schema: { type: integer, minimum: 0, exclusiveMinimum: true } }
        - { name: X-User, in: header, schema: { type: string } }
        - { name: X-Version, in: header, required: true, schema: { enum: ["2"] } }
      responses:
        200: { description: Found }
    post:
      operationId: addBook
      parameters:
        - { name: Idempotency-Key, in: header, schema: { type: string } }
      requestBody:
        required: true
        content: { application/json: { schema: { allOf: [{ $ref: "#/components/schemas/Book" }, { description: A new one. }] } } }
      responses:
        201: { description: Added }
  /books/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getBook
      responses:
        200:
          description: The book
          content: { application/json: { schema: { $ref: "#/components/schemas/Book" } } }
    patch:
      requestBody:
        content: { application/merge-patch+json: { schema: { properties: { note: { type: string } } } } }
    delete:
      responses:
        204: { description: Gone }
  /books/{id}/loans:
    post:
      operationId: lend
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { to: { type: string }, days: { type: integer } } }
      responses:
        200: { description: Lent }
components:
  parameters:
    Id: { name: id, in: path, required: true, description: The shelf mark., schema: { type: string } }
  schemas:
    Book:
      type: object
      required: [id, title]
      properties:
        id: { type: string, readOnly: true }
        title: { type: string, minLength: 1 }
        subtitle: { type: string, nullable: true, pattern: "^(?:{[a-z]+})$" }
        sequel: { $ref: "#/components/schemas/Book" }
