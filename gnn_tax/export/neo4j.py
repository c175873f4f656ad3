"""A snapshot as files for `neo4j-admin database import`."""

import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.export.cypher import ENTERPRISE, CypherNames, IdentifierPool, derived_statements, f3_statements
from gnn_tax.graph.days import to_dates
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.graph.timeline import Timeline
from gnn_tax.output.csv import write_csv

TYPES = {pa.float64(): "double", pa.date32(): "date", pa.string(): "string"}


def write_neo4j(timeline: Timeline, snapshot: Snapshot, folder: Path) -> None:
    """Write a CSV file for each kind of node and edge, and three scripts.

    `import.sh` imports the files, `derived.cypher` creates the derived relations, and `f3.cypher` computes F3.
    Values are written unchanged, for the importer and not for a spreadsheet.

    Args:
        timeline: Holds the ids, values and attributes.
        snapshot: The graph to write.
        folder: An existing folder.
    """
    names, files, ids = CypherNames.of(snapshot), _ImportFiles(folder), timeline.ids
    files.nodes(ENTERPRISE, _enterprises(timeline, snapshot))
    for kind, links in snapshot.links.items():
        contacts, label = timeline.contacts[kind], names.label[kind]
        files.nodes(label, contacts.take(np.flatnonzero(np.bincount(links.contact))))
        files.edges(names.edge[kind], ids.take(links.enterprise), label, contacts["value"].take(links.contact))
    for kind, events in snapshot.events.items():
        table = timeline.events[kind].take(events.row)
        numbers = pa.array(events.row).cast(pa.string())
        table = table.drop_columns(["enterprise_id", "date"]).add_column(0, "date", to_dates(table["date"].to_numpy()))
        files.nodes(names.label[kind], table.add_column(0, "event_number", numbers))
        files.edges(names.edge[kind], ids.take(events.enterprise), names.label[kind], numbers)
    for kind, relations in snapshot.relations.items():
        edges = relations.once()  # Cypher matches a relationship from either end
        files.edges(names.edge[kind], ids.take(edges.source), ENTERPRISE, ids.take(edges.target), edges.weight)

    (folder / "import.sh").write_text(files.script(), "utf-8")
    for name, statements in (("derived", derived_statements(names)), ("f3", f3_statements(names))):
        (folder / f"{name}.cypher").write_text("".join(f"{statement};\n\n" for statement in statements), "utf-8")


def _enterprises(timeline: Timeline, snapshot: Snapshot) -> pa.Table:
    table = timeline.enterprises
    if "closed" in table.column_names:
        known = pc.if_else(timeline.closed < snapshot.day, table["closed"], None)
        table = table.set_column(table.column_names.index("closed"), "closed", known)
    others = [name for name in table.column_names if name != "enterprise_id"]
    return table.select(["enterprise_id", *others]).filter(snapshot.exists)


class _ImportFiles:
    """Writes the CSV files, and collects the importer's options for them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.options: list[str] = []
        self.multiline = False

    def nodes(self, label: str, table: pa.Table) -> None:
        """The first column is the id. Each label is an id space of its own."""
        properties = IdentifierPool()
        columns: dict[str, pa.Array] = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            column = column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column
            field = TYPES[column.type] if columns else f"ID({label})"
            columns[f"{properties.new(name)}:{field}"] = column
            if column.type == pa.string() and not self.multiline:
                self.multiline = bool(pc.any(pc.match_substring_regex(column, r"[\r\n]")).as_py())
        self._write("nodes", label, columns | {":LABEL": pa.repeat(label, len(table))})

    def edges(self, name: str, start: pa.Array, label: str, end: pa.Array, weight: np.ndarray | None = None) -> None:
        columns = {f":START_ID({ENTERPRISE})": start, f":END_ID({label})": end, ":TYPE": pa.repeat(name, len(start))}
        self._write("relationships", name, columns if weight is None else columns | {"weight:double": weight})

    def script(self) -> str:
        # It slows the import a great deal, so it is asked for only when needed.
        options = [*["--multiline-fields=true"] * self.multiline, *self.options]
        lines = ['neo4j-admin database import full "${1:-neo4j}"', *map(shlex.quote, options)]
        return '#!/bin/sh\nset -e\ncd "$(dirname "$0")"\n' + " \\\n  ".join(lines) + "\n"

    def _write(self, role: str, name: str, columns: dict[str, pa.Array]) -> None:
        path = self.folder / f"{role}_{name}.csv"
        write_csv(pa.table(columns), path, guard=False)
        self.options.append(f"--{role}={path.name}")
