class InconclusiveError(Exception):
    """The weights check is inconclusive. The message never contains prompt or answer text."""
