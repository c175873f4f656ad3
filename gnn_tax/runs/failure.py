"""What a user is told when something fails."""

from gnn_tax.errors import UserError


def describe(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer enterprises, a smaller model or fewer jobs at a time."
    first_line = str(error).strip().partition("\n")[0][:400]
    return f"{type(error).__name__}: {first_line} (HYDRA_FULL_ERROR=1 shows where.)"
