"""`klaus fuzz`: the fuzzer, wired to the engine."""
