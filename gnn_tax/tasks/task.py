"""Data made ready to train on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.cache import cached
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.days import to_dates
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.samples.splits import Splits, make_splits
from gnn_tax.sources.base import Source, data_fingerprint, load_unchanged
from gnn_tax.tables.findings import counted
from gnn_tax.tables.schema import Tables

Data = Source | Tables | Timeline
_FINDINGS = "findings.txt"


@dataclass(frozen=True)
class Task:
    inputs: Inputs
    splits: Splits
    protocol: Protocol

    def frame(self) -> pd.DataFrame:
        """Every sample: `enterprise_id`, `as_of`, `split`, `label`, and the F1, F2 and F3 columns."""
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
    cache: Path | None = None,
) -> Task:
    """With `cache`, a source is read, and its features are computed, once for all jobs."""
    features = FeatureSet.named(features) if isinstance(features, str) else features
    task = (task or TaskSettings()).under(protocol)
    timeline, place = load_timeline(data, cache)
    splits = make_splits(timeline, task, protocol)
    schema = Schema.of(timeline, features, task, int(splits.train.day.max()), protocol)
    own = features.own_events and (schema.events or schema.labels)
    if not any([schema.macro, schema.attributes, schema.age, schema.history, schema.links, schema.relations, own]):
        raise UserError("The data has nothing that this feature set allows. Choose another, as in features=f1_f2_f3.")
    return Task(Inputs(timeline, features, task, schema, place), splits, protocol)


def prepare_for_export(
    data: Data, features: FeatureSet, task: TaskSettings, protocol: Protocol, cache: Path | None = None
) -> Task:
    """Nothing is fitted on this, so a split may lack a class, and kinds that come late have their columns too."""
    timeline, place = load_timeline(data, cache)
    schema = Schema.of(timeline, features, task, protocol=protocol)
    inputs = Inputs(timeline, features, task.under(protocol), schema, place)
    return Task(inputs, make_splits(timeline, task, protocol, both_classes=False), protocol)


def load_timeline(data: Data, cache: Path | None = None) -> tuple[Timeline, tuple[Path, str] | None]:
    """The timeline, and the `cache` that `Inputs` takes."""
    if isinstance(data, Timeline):
        return data, None
    if isinstance(data, Tables):
        return Timeline.from_tables(data), None
    if cache is None:
        return Timeline.from_tables(load_unchanged(data)), None
    stamp = data.stamp()
    key = data_fingerprint(data)
    return _cached_timeline(data, cache, key, stamp), (cache, key)


def _cached_timeline(source: Source, cache: Path, key: str, stamp: object) -> Timeline:
    """Reading counts aloud what it merges and sets aside. A job that is spared the reading repeats those counts."""
    read_here = False

    def write(folder: Path) -> None:
        nonlocal read_here
        tables, read_here = load_unchanged(source, stamp), True
        (folder / _FINDINGS).write_text("\n".join(counted(tables.findings)), "utf-8")
        Timeline.from_tables(tables).save(folder)

    def read(folder: Path) -> tuple[Timeline, str]:
        return Timeline.load(folder), (folder / _FINDINGS).read_text("utf-8")

    timeline, findings = cached(cache, key, write, read)
    pa.default_memory_pool().release_unused()
    if findings and not read_here:
        echo(findings)
    return timeline


def sample_keys(timeline: Timeline, rows: Rows) -> pa.Table:
    """`enterprise_id` and `as_of`, which is null for undated rows."""
    return pa.table({"enterprise_id": timeline.ids.take(rows.enterprise), "as_of": to_dates(rows.day)})


def active_enterprises(timeline: Timeline, day: int) -> Rows:
    """Every enterprise founded before `day` that had not closed before it."""
    return Rows.on(day, np.flatnonzero((timeline.founded < day) & (timeline.closed >= day)).astype(np.int32))
