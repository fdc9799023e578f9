"""How the records of an API hang together, and calls that make and use them."""
