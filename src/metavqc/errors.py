"""The one exception that the command line prints without a traceback."""


class UserError(ValueError):
    """A fault that the user can mend. The message names the cause."""
