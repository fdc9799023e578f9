"""Values that meet a schema."""
