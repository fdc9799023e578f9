"""The kinds of check, and what they select from an exchange."""
