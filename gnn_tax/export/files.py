"""The feature frame and the graph, each as one file."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from gnn_tax.tasks.task import Task

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


def write_features(task: Task, path: Path) -> None:
    mark = {"simulated": "true"} if task.inputs.timeline.simulated else None
    table = pa.Table.from_pandas(task.frame(), preserve_index=False).replace_schema_metadata(mark)
    # A column of nothing but nulls would otherwise lose its type.
    position = table.column_names.index("as_of")
    pq.write_table(table.set_column(position, "as_of", table["as_of"].cast(pa.date32())), path)


def write_graph(graph: "HeteroData", path: Path) -> None:
    """Read it with `HeteroData.from_dict(torch.load(path))`: `torch.load` refuses a pickled HeteroData."""
    import torch

    with path.open("wb") as stream:
        torch.save(graph.to_dict(), stream)
