"""Runs, as the web UI starts, follows, lists and charts them."""
