"""The common idioms of test scripts, read as assertions and captures. No JavaScript is executed."""
