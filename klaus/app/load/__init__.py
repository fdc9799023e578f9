"""`klaus load`: the same flows, run by many users at once and measured."""
