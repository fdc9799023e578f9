"""Runs flows and reports what happened."""
