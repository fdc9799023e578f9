"""curl commands, as browsers copy them and as people type them."""
