"""Recording exchanges, and answering from them later."""
