"""The refusal of a fit that cannot find its memory, before any of its work is done."""

from gnn_tax.models.base import Model
from gnn_tax.tables.limits import require_memory
from gnn_tax.tasks.task import Task

# Under what LightGBM, the leanest model, was measured to take, so that no job that would fit is refused.
_PER_ENTERPRISE, _PER_EDGE, _PER_CELL = 20, 90, 8
_REMEDY = "Use fewer enterprises, kinds (features.links) or rows of history (features.steps), or a larger machine"


def memory_to_fit(model: Model, task: Task, device: str = "cpu") -> float:
    """Bytes beyond the data's own. A model that needs a multiple of LightGBM's on the CPU has a `memory_factor`."""
    timeline, schema = task.inputs.timeline, task.inputs.schema
    tables = timeline.links | timeline.relations | timeline.events
    edges = sum(len(tables[kind]) for kind in (*schema.links, *schema.relations, *schema.events))
    cells = len(task.splits.validation) * schema.width(task.inputs.features.steps)
    least = _PER_ENTERPRISE * timeline.size + _PER_EDGE * edges + _PER_CELL * cells
    return least * (getattr(model, "memory_factor", 1) if device == "cpu" else 1)


def require_room(model: Model, task: Task, device: str) -> None:
    work = f"Fitting {type(model).__name__} on {task.inputs.timeline.size:,} enterprises"
    require_memory(memory_to_fit(model, task, device), work, _REMEDY)
