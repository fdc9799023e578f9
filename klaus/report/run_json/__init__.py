"""A run as JSON: how it is written, its schema, and how `klaus report` reads it back."""
