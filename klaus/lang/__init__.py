"""Small pure languages, each compiled once."""
