"""Answers that arrive as a series of messages."""
