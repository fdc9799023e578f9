"""What the commands that send requests share: their options, their output, and how they end."""
