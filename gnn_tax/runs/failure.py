"""What a user is told when something fails."""

import re
import signal

from gnn_tax.errors import UserError


def describe(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    # torch and LightGBM have errors of their own for it.
    if isinstance(error, MemoryError) or re.search("can't allocate memory|out of memory|bad_alloc", str(error)):
        return "Out of memory. Use fewer enterprises, a smaller model or fewer jobs at a time."
    first_line = str(error).strip().partition("\n")[0][:400]
    return f"{type(error).__name__}: {first_line} (HYDRA_FULL_ERROR=1 shows where.)"


def describe_death(exit_code: int) -> str:
    """A negative code is a signal's number. The kernel frees memory with SIGKILL only."""
    name = {-number: number.name for number in signal.Signals}.get(exit_code, f"exit code {exit_code}")
    if name == "SIGKILL":
        return "Its process was killed (SIGKILL). The usual cause is too little memory."
    if name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        return f"Its process was stopped from outside ({name})."
    return f"Its process crashed ({name})."
