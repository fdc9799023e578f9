"""Postman collections and environments."""
