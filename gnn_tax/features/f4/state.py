"""What F4 takes from the training data. It is saved with a model, so that any other data gets the same columns."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from gnn_tax.console import echo
from gnn_tax.features.schema import Schema
from gnn_tax.graph.timeline import Timeline
from gnn_tax.output.files import write_json

_DESCRIPTION = "f4.json"


@dataclass
class F4Description:
    """The part of `F4State` that is plain values.

    Args:
        schema: The kinds and columns that features are shown, which do not depend on `features.f3`.
        columns: By feature, the names of its columns, once it has been computed.
        code: By feature of the user's own, the digest of its code.
    """

    schema: Schema
    columns: dict[str, list[str]] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)


@dataclass
class F4State:
    """All that is fitted for F4.

    Args:
        description: The schema, and each feature's columns.
        tables: For `spectral` its basis, and for `known_labels` the training labels, each by `enterprise_id`.
    """

    description: F4Description
    tables: dict[str, pa.Table] = field(default_factory=dict)

    def note_unknown_ids(self, timeline: Timeline) -> None:
        """Tell the user if `timeline` lacks most of the enterprises that a table knows by their ids."""
        for name, table in self.tables.items():
            if 2 * (found := np.count_nonzero(rows_in(table, timeline) >= 0)) < len(table):
                echo(
                    f"Note: {name} rests on {len(table):,} enterprises of the training data, and this data has the ids "
                    f"of only {found:,}. Its columns are mostly blank, so these scores are weaker than the run's."
                )

    def save(self, folder: Path) -> None:
        """Write `f4.json` and a Parquet file for each table into `folder`."""
        write_json(folder / _DESCRIPTION, self.description)
        for name, table in self.tables.items():
            pq.write_table(table, folder / f"f4_{name}.parquet", use_dictionary=False)

    @classmethod
    def load(cls, folder: Path, tables: list[str]) -> "F4State":
        """Read what `save` wrote into `folder`, with the `tables` of those names."""
        description = TypeAdapter(F4Description).validate_json((folder / _DESCRIPTION).read_bytes())
        return cls(description, {name: pq.read_table(folder / f"f4_{name}.parquet") for name in tables})


def rows_in(table: pa.Table, timeline: Timeline) -> np.ndarray:
    """For each enterprise of `timeline`, its row in a `table` by `enterprise_id`, or -1, `[num_enterprises]`."""
    return pc.index_in(timeline.ids, table["enterprise_id"].combine_chunks()).fill_null(-1).to_numpy()
