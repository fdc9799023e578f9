"""JSON Schema 2020-12 and draft-07."""
