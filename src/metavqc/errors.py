"""The one exception that the command line prints without a traceback."""


class UserError(ValueError):
    """An error that the user can fix. The message names the cause."""
