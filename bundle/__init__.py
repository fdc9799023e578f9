"""The parts of the zipapp's build, and the code that starts it."""


class BuildError(Exception):
    """The build cannot go on; the message says why."""
