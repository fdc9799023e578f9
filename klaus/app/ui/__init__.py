"""The use cases of the web UI."""
