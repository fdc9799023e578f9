"""HTTP/1.1 messages on one connection."""
