"""Data made ready to train on."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.cache import cached
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs, make_inputs
from gnn_tax.graph.days import UNDATED, DateLike, to_dates, to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.samples.splits import Splits, make_splits
from gnn_tax.sources.base import Source, data_fingerprint, load_unchanged
from gnn_tax.tables.findings import summary_lines
from gnn_tax.tables.schema import Tables

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

#: What the API takes as data: a source, tables in memory, or a timeline.
Data = Source | Tables | Timeline
_FINDINGS = "findings.txt"


@dataclass(frozen=True)
class Task:
    """Data made ready to train on, as `prepare` returns it.

    Args:
        inputs: The features and graphs that a model may read, for any enterprise on any date.
        splits: The training, validation and test samples, with their labels.
        protocol: How the samples were made and split.
    """

    inputs: Inputs
    splits: Splits
    protocol: Protocol

    def frame(self) -> pd.DataFrame:
        """Every sample as a row of `enterprise_id`, `as_of`, `split`, `label`, and the F1, F2 and F3 columns."""
        parts = []
        for name, samples in self.splits.items():
            head = sample_keys(self.inputs.timeline, samples).to_pandas().assign(split=name, label=samples.label)
            parts.append(pd.concat([head, self.inputs.frame(samples)], axis=1))
        return pd.concat(parts, ignore_index=True)


def prepare(
    data: Data,
    features: FeatureSet | str = "f1_f2_f3",
    task: TaskSettings | None = None,
    protocol: Protocol = "temporal",
    cache: Path | str | None = None,
) -> Task:
    """Read the data, make its samples and labels, and split them.

    Args:
        data: A source, such as `Simulated()` or `Folder(path)`, or tables in memory.
        features: What may be known: a `FeatureSet`, or the name of one. A kind of tie or event that first
            appears on or after the last training date is hidden too.
        task: What is predicted, and on which dates. None takes the defaults.
        protocol: `temporal` trains on earlier dates than it validates and tests on. `paper` follows Zheng and Li:
            p events give p positive rows, and the split is at random, so scores run high.
        cache: A folder in which a source's tables and F3 columns are kept, so that all jobs prepare them once.

    Returns:
        The task, for `fit`.

    Example:
        .. code-block:: python

            import gnn_tax
            from gnn_tax.sources.simulator import Simulated

            task = gnn_tax.prepare(Simulated(enterprises=3000), features="f1_f2_f3")
            train = task.splits.train
            x, y = task.inputs.frame(train), train.label
    """
    features, task = FeatureSet.named(features), (task or TaskSettings()).for_protocol(protocol)
    timeline, cache_entry = load_timeline(data, cache)
    splits = make_splits(timeline, task, protocol)
    inputs = make_inputs(timeline, features, task, protocol, cache_entry, day=int(splits.train.day.max()))
    schema = inputs.schema
    own = features.own_events and (schema.events or schema.labels)
    if not any([schema.macro, schema.attributes, schema.age, schema.history, schema.links, schema.relations, own]):
        raise UserError("The data has nothing that this feature set allows. Choose another, as in features=f1_f2_f3.")
    return Task(inputs, splits, protocol)


def prepare_for_export(
    data: Data, features: FeatureSet, task: TaskSettings, protocol: Protocol, cache: Path | None = None
) -> Task:
    """Prepare a task on which nothing is fitted, so a split may lack a class and late kinds have their columns too.

    Args:
        data: A source, such as `Simulated()` or `Folder(path)`, or tables in memory.
        features: Which columns are exported.
        task: What is predicted, and on which dates.
        protocol: How the samples are made and split.
        cache: The folder of the cache, as for `prepare`.
    """
    timeline, cache_entry = load_timeline(data, cache)
    inputs = make_inputs(timeline, features, task, protocol, cache_entry)
    return Task(inputs, make_splits(timeline, task, protocol, both_classes=False), protocol)


def hetero_data(
    data: Data,
    as_of: DateLike | None,
    features: FeatureSet | str = "f1_f2_f3",
    task: TaskSettings | None = None,
    cache: Path | str | None = None,
    protocol: Protocol = "temporal",
) -> "HeteroData":
    """Build PyG's `HeteroData` of what was known strictly before a date.

    The node types are `enterprise` and each kind of link (such as `phone`) and of event (such as `tax_arrears`).
    Dated labels whose window has ended are events of the kinds `past_label_0` and `past_label_1`. Every date has the
    same types, some perhaps empty, and `link_kinds`, `relation_kinds` and `event_kinds` list them.

    - Enterprises have `enterprise_id`, contacts have `value`, and events have `age` in days.
    - Enterprises and events have `x`, `[num_nodes, num_numbers]`, unscaled and with NaN for empty, and `category`,
      `[num_nodes, num_text_columns]`, with -1 for empty. `x_names`, `category_names` and `category_values` explain
      them. Within one data set, a category has the same code on every date.
    - Each kind K of link or event has the edge types `(enterprise, has, K)` and `(K, of, enterprise)`.
    - Each kind K of relation has `(enterprise, K, enterprise)` and `(enterprise, rev_K, enterprise)`, with
      `edge_weight`.

    Args:
        data: A source, such as `Simulated()` or `Folder(path)`, or tables in memory.
        as_of: A date such as `"2020-01-01"`. None gives all that ever happened, which is unfit for training.
        features: What may be known: a `FeatureSet`, or the name of one. The graph holds everybody's events even
            without `own_events`.
        task: Its `horizon` says when dated labels become known, and its `macro_lag` when indicators do.
        cache: A folder in which a source's tables are kept.
        protocol: `paper` shows a year's indicators from the next 1 January, unless `task.macro_lag` is set.

    Example:
        .. code-block:: python

            import gnn_tax
            from gnn_tax.sources.simulator import Simulated

            graph = gnn_tax.hetero_data(Simulated(enterprises=3000), as_of="2020-01-01")
            x, edge_index = graph["enterprise"].x, graph["enterprise", "has", "phone"].edge_index
    """
    from gnn_tax.features.hetero import attributed_graph  # it imports torch

    day = UNDATED if as_of is None else to_day(as_of)
    timeline, _ = load_timeline(data, cache)
    inputs = make_inputs(timeline, features, task, protocol)
    if inputs.schema.labels:
        inputs.task.require_horizon()
    return attributed_graph(inputs, day)


def load_timeline(data: Data, cache: Path | str | None = None) -> tuple[Timeline, tuple[Path, str] | None]:
    """The timeline of `data`, through the folder `cache` if it is a source, and the `cache` that `Inputs` takes."""
    if isinstance(data, Timeline):
        return data, None
    if isinstance(data, Tables):
        return Timeline.from_tables(data), None
    if cache is None:
        return Timeline.from_tables(load_unchanged(data)), None
    stamp = data.stamp()
    root, key = Path(cache).expanduser(), data_fingerprint(data)
    return _cached_timeline(data, root, key, stamp), (root, key)


def _cached_timeline(source: Source, cache: Path, key: str, stamp: object) -> Timeline:
    """Reading prints how many rows it merges and sets aside. A job that is spared the reading repeats those counts."""
    read_here = False

    def write(folder: Path) -> None:
        nonlocal read_here
        tables, read_here = load_unchanged(source, stamp), True
        (folder / _FINDINGS).write_text("\n".join(summary_lines(tables.findings)), "utf-8")
        Timeline.from_tables(tables).save(folder)

    def read(folder: Path) -> tuple[Timeline, str]:
        return Timeline.load(folder), (folder / _FINDINGS).read_text("utf-8")

    timeline, findings = cached(cache, key, write, read)
    pa.default_memory_pool().release_unused()
    if findings and not read_here:
        echo(findings)
    return timeline


def sample_keys(timeline: Timeline, rows: Rows) -> pa.Table:
    """For `rows`, their `enterprise_id` in `timeline` and their `as_of`, which is null for undated rows."""
    return pa.table({"enterprise_id": timeline.ids.take(rows.enterprise), "as_of": to_dates(rows.day)})


def active_enterprises(timeline: Timeline, day: int) -> Rows:
    """Every enterprise of `timeline` that was founded before `day` and had not closed before it."""
    return Rows.on(day, np.flatnonzero((timeline.founded < day) & (timeline.closed >= day)).astype(np.int32))
