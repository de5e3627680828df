"""The one exception that a user is meant to read."""


class CasebookError(Exception):
    """Something could not be done. The message names the cause and the next step."""
