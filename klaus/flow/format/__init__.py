"""The declaration of the flow format, and the kinds of value that it is made of."""
