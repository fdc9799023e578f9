"""klaus runs API tests that are written as YAML flows."""

__version__ = "1.0.0"
