"""The servers that klaus runs: the web UI and the mock."""
