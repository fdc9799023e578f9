"""The .http files of editors."""
