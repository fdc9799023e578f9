"""OpenAPI 3.0 and 3.1 and Swagger 2.0: flows, contract checks, coverage and mock answers from a document."""
