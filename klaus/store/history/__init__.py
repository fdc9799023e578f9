"""The steps of past runs, in `.klaus/history`."""
