"""From files to the model that the engine runs."""
