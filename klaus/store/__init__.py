"""What klaus keeps on disk."""
