"""Finds the bugs of an API from its document."""
