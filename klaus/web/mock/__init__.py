"""The server behind `klaus mock`."""
