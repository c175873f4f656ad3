"""The exception that stands for a user's mistake, and what a user is told of any error."""

import re


class UserError(ValueError):
    """A mistake in the config or the data. The command line prints its message and no traceback."""


def describe_error(error: BaseException) -> str:
    """`error` in one line, with a remedy where one is known."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    # torch and LightGBM have errors of their own for it.
    if isinstance(error, MemoryError) or re.search("can't allocate memory|out of memory|bad_alloc", str(error)):
        return "Out of memory. Use fewer enterprises, a smaller model or fewer jobs at a time."
    first_line = str(error).strip().partition("\n")[0][:400]
    return f"{type(error).__name__}: {first_line} (HYDRA_FULL_ERROR=1 shows where.)"
