class HarnessError(Exception):
    """The run cannot go on."""
