"""A PyG graph in memory as tables."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from gnn_tax.errors import UserError
from gnn_tax.settings import Whole, validate
from gnn_tax.sources.ids import enterprise_id
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.limits import check_rows, require_memory
from gnn_tax.tables.schema import SPLITS, Tables

if TYPE_CHECKING:
    from torch_geometric.data import Data

_MASKS = ("train_mask", "val_mask", "test_mask")
_READ = {"x", "y", "edge_index", "edge_weight", "num_nodes", *_MASKS}
_TIME = re.compile(r"(?i)(^|_)(t|ts|(date)?time(stamp|step)?s?|(date|day|month|year)s?)(_|\d|$)")
_BYTES_PER_CELL = 16  # a dense float64 `x`, and the tables' copy


def from_pyg(data: "Data", split: int = 0, *, ignore_time: bool = False) -> Tables:
    """Turn a PyG graph with two classes of node into tables, which `prepare` and `Fitted.predict` take.

    Node 17 becomes the enterprise with the `name` `17` and the id `452354-17`. The hash in front keeps the order of
    the nodes from a model. Tensors may be on any device, and attributes that are not read are listed in the findings.

    - `x`, `[num_nodes, num_features]`, may be dense, sparse or absent. It gives the attributes `x0`, `x1` and so on,
      numbered with leading zeros if there are more than ten.
    - `edge_index` and `edge_weight` give relations of the kind `edge`. It is undirected if every edge has a reverse
      of the same weight.
    - `y`, `[num_nodes]`, gives undated labels of 0 or 1. A node with -1 or NaN, or outside all masks, is no sample.
    - `train_mask`, `val_mask` and `test_mask`, `[num_nodes]` or `[num_nodes, num_splits]`, give the split. Without
      `val_mask`, a quarter of each class's training nodes validate. Without any, `prepare` splits at random.

    Args:
        data: One homogeneous graph.
        split: Which column of the masks to take, counted from 0.
        ignore_time: Whether to accept a graph with an attribute such as `time` or `edge_time`. Times are not read, so
            every node then sees later nodes and edges too.

    Example:
        .. code-block:: python

            import torch
            from torch_geometric.data import Data

            import gnn_tax
            from gnn_tax.sources.pyg import from_pyg

            x = torch.randn(300, 4)
            data = Data(x=x, y=(x[:, 0] > 1).long(), edge_index=torch.randint(300, (2, 900)))
            task = gnn_tax.prepare(from_pyg(data))
    """
    split, findings = validate("split", split, Whole), Findings()
    _check_graph(data, validate("ignore_time", ignore_time, bool), findings)
    nodes = range(data.num_nodes)
    check_rows("enterprises", len(nodes))
    ids = pa.array(map(enterprise_id, nodes), pa.string())
    tables = make_tables(
        enterprises={"enterprise_id": ids, "name": pa.array(nodes).cast(pa.string()), **_attributes(data)},
        relations=_relations(data, ids),
        labels=_labels(data, ids, split, findings),
    )
    findings.announce()
    return replace(tables, findings=pa.concat_tables([tables.findings, findings.table()]))


def _check_graph(data: "Data", ignore_time: bool, findings: Findings) -> None:
    from torch_geometric.data import Data, HeteroData

    if isinstance(data, HeteroData):
        raise UserError(
            "The graph is a HeteroData, and only a Data with one type of node is read. Write it as tables, with the "
            "labelled nodes as `enterprises` and the other types as `links`."
        )
    if not isinstance(data, Data):
        raise UserError(f"A PyG Data is needed, such as dataset[0], and this is a {type(data).__name__}.")
    if getattr(data, "num_graphs", 1) > 1:
        raise UserError(f"This is a batch of {data.num_graphs:,} graphs, and only the nodes of one are classified.")
    if not data.num_nodes:
        raise UserError("The graph has no nodes. If it has no `x`, set its `num_nodes`.")
    unread = sorted(set(data.keys()) - _READ)
    if "edge_index" not in data and (matrices := {"adj", "adj_t"}.intersection(unread)):
        raise UserError(f"The graph's edges are in `{min(matrices)}`. Give them as `edge_index`.")
    times = list(filter(_TIME.search, unread))
    if times and not ignore_time:
        raise UserError(
            f"The graph has times in `{'`, `'.join(times)}`, which are not read, so a node would see later nodes and "
            "edges. Write it as tables with dates, or accept that leak with data.ignore_time=true (ignore_time=True "
            "in Python)."
        )
    for key in unread:
        reason = f"`{key}` is ignored, so the future may leak" if key in times else f"`{key}` is not used"
        findings.add("graph", "doubtful" if key in times else "noted", reason, [key])


def _to_numpy(data: "Data", key: str) -> np.ndarray:
    """A dense array on the CPU, which may share its memory with the graph."""
    values: Any = data[key]
    if sparse.issparse(values):
        values = values.toarray()
    elif hasattr(values, "to_dense"):
        values = values.detach().cpu().to_dense()
        values = (values.double() if values.is_floating_point() else values).numpy()  # NumPy has no bfloat16
    if (values := np.asarray(values)).dtype.kind not in "biuf":
        raise UserError(f"The graph's `{key}` must hold real numbers, and holds {values.dtype}.")
    return values


def _by_node(data: "Data", key: str) -> np.ndarray:
    """`[num_nodes, num_columns]`."""
    values = _to_numpy(data, key)
    if values.ndim not in (1, 2) or len(values) != data.num_nodes:
        raise UserError(
            f"The graph's `{key}` has the shape {list(values.shape)}, and needs one value or row for each of its "
            f"{data.num_nodes:,} nodes."
        )
    return values[:, None] if values.ndim == 1 else values


def _attributes(data: "Data") -> dict[str, np.ndarray]:
    if "x" not in data:
        return {}
    require_memory(_BYTES_PER_CELL * data.num_nodes * data.num_node_features, "A dense table of the graph's `x`")
    columns = _by_node(data, "x").T
    digits = len(str(len(columns) - 1))  # so that the sorted columns keep their order
    return {f"x{number:0{digits}}": column.astype(float) for number, column in enumerate(columns)}


def _relations(data: "Data", ids: pa.Array) -> dict[str, Any] | None:
    if "edge_index" not in data:
        return None
    ends = _to_numpy(data, "edge_index")
    if ends.ndim != 2 or len(ends) != 2 or (ends.size and ends.dtype.kind not in "iu"):
        raise UserError(
            f"The graph's `edge_index` holds {ends.dtype} in the shape {list(ends.shape)}, and needs whole numbers in "
            "the shape [2, num_edges]."
        )
    if len(unknown := ends[(ends < 0) | (ends >= len(ids))]):
        raise UserError(f"The graph's `edge_index` names node {unknown[0]}, and its nodes are 0 to {len(ids) - 1}.")
    source, target = ends.astype(np.int64)
    weight = _to_numpy(data, "edge_weight").astype(float).ravel() if "edge_weight" in data else np.ones(len(source))
    if len(weight) != len(source):
        raise UserError(f"The graph has {len(source):,} edges, and {len(weight):,} values in `edge_weight`.")
    undirected = _is_symmetric(source, target, weight)
    kept = (source <= target) | (not undirected)
    columns = {
        "source_id": pa.DictionaryArray.from_arrays(source[kept], ids),
        "target_id": pa.DictionaryArray.from_arrays(target[kept], ids),
        "kind": pa.repeat("edge", kept.sum()),
        "undirected": pa.repeat(undirected, kept.sum()),
    }
    return columns | ({"weight": weight[kept]} if "edge_weight" in data else {})


def _is_symmetric(source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> bool:
    """Of repeated edges the heaviest counts, as in a snapshot. Normalised weights may differ by their rounding."""
    keys = (source << 32 | target, target << 32 | source)
    forward, backward = (pd.Series(weight).groupby(key).max() for key in keys)
    return forward.index.equals(backward.index) and np.allclose(forward, backward, 1e-6, 0, equal_nan=True)


def _labels(data: "Data", ids: pa.Array, split: int, findings: Findings) -> pd.DataFrame | None:
    masks = _masks(data, split)
    if "y" not in data:
        return None
    y = _by_node(data, "y")
    if y.shape[1] != 1:
        raise UserError(
            f"The graph's `y` has {y.shape[1]} columns, and needs one, of 0 and 1. Choose the one to predict."
        )
    labels = pd.DataFrame({"enterprise_id": ids.to_pandas(), "label": y[:, 0].astype(float)})
    if masks:
        labels["split"] = np.select(list(masks.values()), list(masks), "")
    is_sample = labels["label"].notna() & (labels["label"] != -1) & (labels.get("split") != "")
    findings.add("labels", "set aside", "node with no label, or in no mask", ids.filter(~is_sample.to_numpy()))
    labels = labels[is_sample]
    classes = np.unique(labels["label"])
    if not set(classes) <= {0, 1}:
        shown = ", ".join(f"{value:g}" for value in classes[:8]) + ", …" * (len(classes) > 8)
        raise UserError(
            f"The graph's `y` has {len(classes):,} classes ({shown}), and needs two: 1 for a positive and 0 for a "
            "negative. Recode it, as in data.y = (data.y == 2).long(), with -1 for a node that has no label."
        )
    if masks and (missing := [name for name in ("train", "test") if name not in masks]):
        raise UserError(f"The graph has masks, but no `{missing[0]}_mask`. Add it, or drop them for a random split.")
    if not masks:
        findings.add("labels", "noted", "the graph has no masks, so the split is random", ["split"] * len(labels))
    elif "validation" not in masks:
        train = labels[labels["split"] == "train"].sort_values("enterprise_id")  # in the order of the hashes
        moved = train[train.groupby("label").cumcount() % 4 == 0]
        labels = labels.assign(split=labels["split"].mask(labels.index.isin(moved.index), "validation"))
        findings.add("labels", "noted", "no val_mask, so training nodes validate", moved["enterprise_id"].tolist())
    return labels if len(labels) else None


def _masks(data: "Data", split: int) -> dict[str, np.ndarray]:
    """Each mask that the graph has, `[num_nodes]`, by our name for its split."""
    given = {key: _by_node(data, key) for key in _MASKS if key in data}
    # One column holds for every split, as the test nodes of WikiCS do.
    counts = {mask.shape[1] for mask in given.values()} - {1} or {1}
    if len(counts) > 1:
        raise UserError(f"The graph's masks disagree on the number of splits: {sorted(counts)}.")
    if split >= (count := counts.pop()):
        has = f"{count} splits, 0 to {count - 1}" if count > 1 else "one split, which is 0"
        has = has if given else "no masks. Choose among random splits with task.split_seed"
        raise UserError(f"split={split} is out of range: the graph has {has}.")
    masks: dict[str, np.ndarray] = {}
    for key, columns in given.items():
        if not np.isin(column := columns[:, split % columns.shape[1]], (0, 1)).all():
            raise UserError(f"The graph's `{key}` must be true or false for each node, and not a list of nodes.")
        for other, mask in masks.items():
            if len(both := np.flatnonzero(mask & (column == 1))):
                raise UserError(
                    f"`{other}` and `{key}` overlap in {len(both):,} nodes of split {split}, such as node {both[0]}. "
                    "Put each node in one mask at most."
                )
        masks[key] = column == 1
    return {name: masks[key] for name, key in zip(SPLITS, _MASKS, strict=True) if key in masks}
