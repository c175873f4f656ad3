"""The one exception that stands for a user's mistake."""


class UserError(ValueError):
    """A mistake in the config or the data. The command line prints its message and no traceback."""
