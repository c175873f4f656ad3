"""The refusal of a fit that cannot find its memory, before any of its work is done."""

from gnn_tax.models.base import Model
from gnn_tax.tables.limits import require_memory
from gnn_tax.tasks.task import Task

# Under what LightGBM, the leanest model, was measured to take, so that no job that would fit is refused.
_PER_ENTERPRISE, _PER_EDGE, _PER_CELL = 20, 90, 8
_REMEDY = "Use fewer enterprises, kinds (features.links) or rows of history (features.steps), or a larger machine"


def memory_to_fit(model: Model, task: Task, device: str = "cpu") -> float:
    """Estimate the least memory that a fit takes beyond the data's own, in bytes.

    Args:
        model: Its `memory_factor` multiplies LightGBM's need.
        task: The data, of which the enterprises, edges and validation rows count.
        device: On a GPU, the factor does not apply.
    """
    timeline, schema = task.inputs.timeline, task.inputs.schema
    tables = timeline.links | timeline.relations | timeline.events
    edges = sum(len(tables[kind]) for kind in (*schema.links, *schema.relations, *schema.events))
    cells = len(task.splits.validation) * schema.width(task.inputs.features.steps)
    least = _PER_ENTERPRISE * timeline.size + _PER_EDGE * edges + _PER_CELL * cells
    return least * (model.memory_factor if device == "cpu" else 1)


def check_memory(model: Model, task: Task, device: str) -> None:
    """Refuse a fit whose `memory_to_fit` is more than this process may take.

    Args:
        model: The model to fit.
        task: The data to fit it on.
        device: Where it would be fitted.
    """
    work = f"Fitting {type(model).__name__} on {task.inputs.timeline.size:,} enterprises"
    require_memory(memory_to_fit(model, task, device), work, _REMEDY)
