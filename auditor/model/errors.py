"""The one way in which a command gives up."""


class UsageError(Exception):
    """The work cannot be done as it was asked for. The message names the cause."""
