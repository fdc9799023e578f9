"""JavaScript regular expressions, run by `re` where it answers alike."""
