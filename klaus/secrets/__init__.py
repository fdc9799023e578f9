"""What counts as a secret, where one stands in a text, and how it is masked."""
