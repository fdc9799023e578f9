"""Cookies as browsers keep them."""
