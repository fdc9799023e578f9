"""The server behind `klaus ui`."""
