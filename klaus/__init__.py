"""klaus runs API tests that are written as YAML flows."""

__version__ = "2.0.3"
