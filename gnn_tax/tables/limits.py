"""How much input we take, and the refusal of work that cannot fit in memory."""

from pathlib import Path

import psutil

from gnn_tax.errors import UserError

MAX_ENTERPRISES = 20_000_000
MAX_ROWS = 100_000_000
# Arrow addresses one array of text with 32 bits.
MAX_COLUMN_BYTES = 2**31 - 1
CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_memory() -> int:
    """Bytes that this process may still take, within its container's limit and `ulimit -v`."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for path in CGROUP_LIMITS:
        if path.is_file() and (limit := path.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(cap - used.vms)
    return max(0, min(room))


def require_memory(needed: float, work: str, remedy: str = "Use less data or a larger machine") -> None:
    """Raise a `UserError` if some work would not fit in the available memory.

    Args:
        needed: Its peak, in bytes.
        work: What it is, as the subject of a sentence.
        remedy: What the user can do, as a sentence without its full stop.
    """
    if needed > (available := available_memory()):
        sizes = f"about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is available"
        raise UserError(f"{work} needs {sizes}. {remedy}.")


def check_rows(table: str, rows: int) -> None:
    """Refuse a number of `rows` that is past the limit of `table`."""
    limit = MAX_ENTERPRISES if table == "enterprises" else MAX_ROWS
    if rows > limit:
        raise UserError(f"`{table}` has {rows:,} rows; the limit is {limit:,}. Split the data by region.")


def check_column(where: str, size: int) -> None:
    """Refuse a column whose `size` in bytes is too much for one Arrow array. Messages call it `where`."""
    if size > MAX_COLUMN_BYTES:
        limit = f"the limit is {MAX_COLUMN_BYTES / 1e9:.1f} GB"
        raise UserError(f"{where} holds {size / 1e9:.1f} GB; {limit}. Drop it, or split the data by region.")
