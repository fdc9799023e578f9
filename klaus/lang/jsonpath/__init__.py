"""JSONPath: RFC 9535, and the spellings of the original klaus."""
