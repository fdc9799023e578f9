"""Postman, HAR, .http and curl, translated into flows."""
