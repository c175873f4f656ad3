"""Taking from the training samples what F4 needs of them."""

import time

import numpy as np
import pyarrow as pa
from pyarrow import feather

from gnn_tax.cache import cached
from gnn_tax.errors import UserError
from gnn_tax.features.f4.definitions import SPECTRAL, find_feature
from gnn_tax.features.f4.state import F4Description, F4State
from gnn_tax.features.f4.store import F4Store
from gnn_tax.features.f4.structure import fit_spectral
from gnn_tax.features.feature_set import KNOWN_LABELS, FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.adjacency import TieGraph
from gnn_tax.graph.timeline import Timeline
from gnn_tax.hashing import digest
from gnn_tax.samples.rows import Samples


def check_f4(features: FeatureSet, timeline: Timeline) -> None:
    """Refuse a feature of `features` that cannot be imported, and known labels that `timeline` cannot have."""
    for name in features.extra:
        find_feature(name)
    if features.known_labels and (timeline.labels is None or timeline.has_dated_labels):
        raise UserError(
            "features.known_labels is for a table of undated labels. These outcomes have dates, so those that were "
            "known before a sample are among its inputs already."
        )


def fit_f4(inputs: Inputs, schema: Schema, train: Samples) -> F4Store:
    """Take the known labels, and fit the spectral basis on the first training date that has a tie.

    Args:
        inputs: The data, with the feature set that names the features.
        schema: What features are shown.
        train: The training samples.
    """
    check_f4(inputs.features, inputs.timeline)
    if not len(train):
        raise UserError("F4 is fitted on the training samples, and there are none. Add data, or leave it out.")
    store = F4Store(inputs, F4State(F4Description(schema)))
    if inputs.features.known_labels:
        labels = {"enterprise_id": inputs.timeline.ids.take(train.enterprise), "label": train.label}
        store.state.tables[KNOWN_LABELS] = pa.table(labels)
    if SPECTRAL in inputs.features.extra:
        store.state.tables[SPECTRAL], store.fit_seconds[SPECTRAL] = _basis(store.graph, np.unique(train.day).tolist())
    return store


def _basis(graph: Inputs, days: list[int]) -> tuple[pa.Table, float]:
    """With the seconds that it first took. It depends on no label and no seed, so the jobs of a sweep share it."""

    def fit() -> pa.Table:
        started = time.perf_counter()
        first = next((one for one in map(graph.snapshot, days) if TieGraph.of(one).adjacency.nnz), None)
        basis = fit_spectral(graph, first or graph.snapshot(days[0]))
        return basis.replace_schema_metadata(basis.schema.metadata | {b"seconds": str(time.perf_counter() - started)})

    if graph.cache is None:
        basis = fit()
    else:
        root, fingerprint = graph.cache
        basis = cached(
            root,
            digest("basis", fingerprint, graph.features, graph.schema, days),
            lambda folder: feather.write_feather(fit(), folder / "basis.arrow", "uncompressed"),
            lambda folder: feather.read_table(folder / "basis.arrow"),
        )
    metadata = dict(basis.schema.metadata)
    seconds = float(metadata.pop(b"seconds"))
    return basis.replace_schema_metadata(metadata), seconds
