"""Results as text, JSON and report files."""
