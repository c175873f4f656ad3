"""Data made ready to train on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.cache import cached
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.features.f4.definitions import SPECTRAL
from gnn_tax.features.f4.fitting import fit_f4
from gnn_tax.features.f4.store import graph_view
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs, make_inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.adjacency import TieGraph
from gnn_tax.graph.days import UNDATED, DateLike, format_day, to_dates, to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.samples.splits import Splits, make_splits
from gnn_tax.settings import validate
from gnn_tax.sources.base import Source, data_fingerprint, load_unchanged
from gnn_tax.tables.findings import summary_lines
from gnn_tax.tables.schema import Tables

if TYPE_CHECKING:
    import torch
    from torch_geometric.data import HeteroData

    from gnn_tax.loader.batches import NumNeighbors, TemporalLoader
    from gnn_tax.loader.encoding import GraphEncoder
    from gnn_tax.loader.graph import TemporalGraph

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
        """Every sample as a row of `enterprise_id`, `as_of`, `split`, `label`, and the columns of F1 to F4."""
        parts = []
        for name, samples in self.splits.items():
            head = sample_keys(self.inputs.timeline, samples).to_pandas().assign(split=name, label=samples.label)
            parts.append(pd.concat([head, self.inputs.frame(samples)], axis=1))
        return pd.concat(parts, ignore_index=True)

    def loader(
        self,
        split: Literal["train", "validation", "test"],
        num_neighbors: "NumNeighbors" = (16, 16, 16),
        batch_size: int = 512,
        shuffle: bool = False,
        device: "torch.device | str" = "cpu",
        disjoint: bool = True,
    ) -> "TemporalLoader":
        """Give a split as batches of PyG's `HeteroData`, as `NeighborLoader` does with `disjoint=True`.

        Each sample has a subgraph of its own, of what was known before its date and what the feature set allows, so
        a batch may mix dates. Without `features.own_events`, its own events and labels are nowhere in that subgraph.
        F4 columns that hold such events, or `features.known_labels`, are empty for all nodes but the samples.
        Every batch has every type of node and edge in `graph_encoder`, some perhaps empty.

        - The samples are the first `batch["enterprise"].batch_size` enterprises. They alone have `y`, in float32,
          `input_id`, their place in the split, and `seed_time`, their date in days since 1970.
        - Every node type has a finite float32 `x`, `n_id`, its row in the timeline, `batch`, the sample whose
          subgraph it is in, and `num_sampled_nodes` by hop. Later data shifts `n_id`, so it is no input for a network.
        - An enterprise's `x` joins its `numbers`, its `category` one-hot, and its `degrees`. Only each column's 32
          commonest categories are in `x`, and `category` has the codes of all. A contact's `x` is the logarithm of
          its number of holders, and an event's is its decayed age and its attributes.
        - Every edge type has `edge_index`, `num_sampled_edges` by hop, and `edge_attr`, `[num_edges, 6]`: 1 if the
          edge has a date, its age decayed at half-lives of 45, 180, 360 and 1,440 days, and the signed logarithm of
          1 plus its weight.

        Args:
            split: `train`, `validation` or `test`.
            num_neighbors: For each hop, the most edges of each type that are drawn into a node, or -1 for all. Three
                hops reach the events of an enterprise that shares a contact. A dictionary has a list by edge type.
            batch_size: The number of samples in a batch. The last may have fewer.
            shuffle: If true, each pass draws its order and its neighbours afresh, from torch's generator. If false,
                samples come in the split's order, and each has the same subgraph in any batch and on any device.
            device: Where the graph is kept and the batches are made. The task's loaders share one graph there.
            disjoint: If false, the samples of one date share their nodes, which is far cheaper on a dense graph. Nodes
                then have no `batch`, and what a sample is given depends on the other samples. It has no effect
                without `features.own_events` or with `features.known_labels`, where each sample needs its own view.

        Returns:
            An iterable that has a length and can be gone through again.
        """
        from gnn_tax.loader.batches import TemporalLoader  # it imports torch

        samples = getattr(self.splits, validate("split", split, Literal["train", "validation", "test"]))
        return TemporalLoader(self._graph(device), samples, num_neighbors, batch_size, shuffle, disjoint)

    def hetero_data(self, as_of: DateLike | None) -> "HeteroData":
        """Build the whole graph of what was known before a date, with the `x` and `edge_attr` of `loader`.

        Enterprises are in the order of their ids. `train_mask`, `val_mask` and `test_mask` mark the samples of that
        date, and `y` has their labels and -1 for all others. Without `features.own_events` the graph holds no events
        or labels and no counts of them, since any of them could return to its own enterprise. For the same
        reason, the F4 columns that hold them, or `features.known_labels`, are empty.

        Args:
            as_of: A date such as `"2020-01-01"`, or None if the samples are undated, and so see all that ever happened.
        """
        from gnn_tax.loader.batches import whole_graph  # it imports torch
        from gnn_tax.loader.graph import TemporalGraph

        day = UNDATED if as_of is None else to_day(as_of)
        if day == UNDATED and (last := self.splits.train.day.max()) != UNDATED:
            raise UserError(
                "as_of=None would show the future of this task's samples, their outcomes included. Give a date, such "
                f"as {format_day(last)}."
            )
        _require_earlier_basis(self.inputs, day)
        return whole_graph(TemporalGraph(self.inputs, self.graph_encoder, np.array([day])), day, self.splits)

    @cached_property
    def graph_encoder(self) -> "GraphEncoder":
        """The types of node and edge of `loader` and `hetero_data`, and their encoders, fitted on training samples."""
        from gnn_tax.loader.encoding import GraphEncoder  # it imports torch

        return GraphEncoder.fit(self.inputs, self.splits.train)

    @cached_property
    def _graphs(self) -> "dict[torch.device, TemporalGraph]":
        return {}

    def _graph(self, device: "torch.device | str") -> "TemporalGraph":
        from gnn_tax.loader.batches import check_device
        from gnn_tax.loader.graph import TemporalGraph

        if (device := check_device(device)) not in self._graphs:
            days = np.concatenate([samples.day for _, samples in self.splits.items()])
            self._graphs[device] = TemporalGraph(self.inputs, self.graph_encoder, days, device)
        return self._graphs[device]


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
        cache: A folder in which a source's tables and F3 and F4 columns are kept, so that all jobs prepare them once.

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
    day = int(splits.train.day.max())
    inputs = _with_f4(make_inputs(timeline, features, task, protocol, cache_entry, day), splits, protocol, day)
    schema, f4 = inputs.schema, inputs.f4 and inputs.f4.column_names()
    own = features.own_events and (schema.events or schema.labels)
    if not any([schema.macro, schema.attributes, schema.age, schema.history, schema.links, schema.relations, own, f4]):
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
    splits = make_splits(timeline, task, protocol, both_classes=False)
    return Task(
        _with_f4(make_inputs(timeline, features, task, protocol, cache_entry), splits, protocol), splits, protocol
    )


def _with_f4(inputs: Inputs, splits: Splits, protocol: Protocol, day: int = UNDATED, keep: bool = True) -> Inputs:
    """Fit F4 on the training samples, showing it the kinds known before `day`, and `keep` it for all samples."""
    if not inputs.features.f4:
        return inputs
    schema = Schema.of(inputs.timeline, graph_view(inputs.features), inputs.task, day, protocol)
    store = fit_f4(inputs, schema, splits.train)
    if keep:
        store.keep(Rows(*map(np.concatenate, zip(*((s.enterprise, s.day) for _, s in splits.items()), strict=True))))
    return replace(inputs, f4=store)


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
            without `own_events`. F4 is in `x`, but for its private columns, and needs data that gives samples.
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
    timeline, cache_entry = load_timeline(data, cache)
    inputs = make_inputs(timeline, features, task, protocol, cache_entry)
    if inputs.schema.labels:
        inputs.task.require_horizon()
    if inputs.features.f4:
        inputs = _with_f4(
            inputs, make_splits(timeline, inputs.task, protocol, both_classes=False), protocol, keep=False
        )
    if f4 := inputs.f4:
        _require_earlier_basis(inputs, day)
        if f4.private:
            echo(f"Left out: {', '.join(f4.private)}, by which an enterprise's own outcomes would return to it.")
    return attributed_graph(inputs, inputs.snapshot(day))


def _require_earlier_basis(inputs: Inputs, day: int) -> None:
    """Without a tie, a date has no coordinates, and so shows nothing of a later graph."""
    if inputs.f4 and SPECTRAL in inputs.features.extra:
        fitted = int(inputs.f4.state.tables[SPECTRAL].schema.metadata[b"day"])
        if day < fitted and TieGraph.of(inputs.f4.graph.snapshot(day)).adjacency.nnz:
            raise UserError(f"spectral is fitted on the graph of {format_day(fitted)}. Choose no earlier as_of.")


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
