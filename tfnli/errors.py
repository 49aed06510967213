"""The one exception that means "the fix is in the user's hands"."""


class UserError(ValueError):
    """Bad input, flags or files. The message names the place, the cause and the fix."""
