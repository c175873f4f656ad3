"""The time-stamped graph: the tables as coded arrays, in an order that the input's order cannot change."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from gnn_tax.graph.days import FUTURE, PAST, UNDATED
from gnn_tax.graph.snapshot import UNDIRECTED, is_undirected
from gnn_tax.ops.ragged import run_starts
from gnn_tax.output.files import write_json
from gnn_tax.tables.dates import to_days
from gnn_tax.tables.schema import Tables, attribute_columns

ByKind = dict[str, pa.Table]


@dataclass(frozen=True)
class Timeline:
    """Everything that ever happened, the future of any sample included. A model reads it only through `Inputs`.

    An enterprise is its row number in `enterprises`, and a contact its row number in `contacts[kind]`. Dates
    are days since 1970, with `PAST` and `FUTURE` for open bounds. The column `enterprise` is called `enterprise_id`
    where users' attributes share the table.

    Args:
        enterprises: The register, in the order of the ids, with text attributes as sorted dictionary codes.
        links: By kind, `enterprise`, `contact`, `start` and `end`, sorted by the first two.
        contacts: By kind, each contact's `value`, sorted.
        relations: By kind, `source`, `target`, `start`, `end` and `weight`, sorted, the heaviest of a pair first. An
            undirected kind has each of its rows in both directions.
        events: By kind, `date`, `enterprise_id` and the attributes, sorted.
        macro: `region`, `year` and the indicators, sorted.
        history: `enterprise_id`, `date` and the attributes, sorted.
        labels: `as_of`, `enterprise_id`, `label` and perhaps `split`, sorted.
        given: The names of the tables that the data has, those without rows included.
        simulated: Whether the data comes from the simulator.
    """

    enterprises: pa.Table
    links: ByKind
    contacts: ByKind
    relations: ByKind
    events: ByKind
    macro: pa.Table | None
    history: pa.Table | None
    labels: pa.Table | None
    given: tuple[str, ...]
    simulated: bool = False

    @classmethod
    def from_tables(cls, tables: Tables) -> "Timeline":
        """Encode and sort the validated `tables`."""
        links, relations, events = map(_by_kind, (tables.links, tables.relations, tables.events))
        with ThreadPoolExecutor() as pool:  # Arrow and NumPy sort without holding the interpreter
            coded = dict(zip(links, pool.map(code_links, links.values()), strict=True))
        return cls(
            enterprises=_code_attributes("enterprises", tables.enterprises, "region"),
            links={kind: edges for kind, (edges, _) in coded.items()},
            contacts={kind: contacts for kind, (_, contacts) in coded.items()},
            relations={kind: _code_relations(table) for kind, table in relations.items()},
            events={kind: _code_dated("events", table, ["date", "enterprise_id"]) for kind, table in events.items()},
            macro=_code_macro(tables.macro) if tables.macro else None,
            history=_code_dated("history", tables.history, ["enterprise_id", "date"]) if tables.history else None,
            labels=_code_labels(tables.labels) if tables.labels else None,
            given=tuple(tables.present()),
            simulated=tables.simulated,
        )

    @property
    def size(self) -> int:
        """The number of enterprises, whenever they were founded."""
        return len(self.enterprises)

    @property
    def ids(self) -> pa.ChunkedArray:
        """Each enterprise's id in the user's tables, `[num_enterprises]`."""
        return self.enterprises["enterprise_id"]

    @cached_property
    def founded(self) -> np.ndarray:
        """The day on which each enterprise was founded, or `PAST` if that is unknown, `[num_enterprises]`."""
        return to_days(self.enterprises, "founded", PAST)

    @cached_property
    def closed(self) -> np.ndarray:
        """The day on which each enterprise closed, or `FUTURE` if it has not, `[num_enterprises]`."""
        return to_days(self.enterprises, "closed", FUTURE)

    @cached_property
    def last_day(self) -> int:
        """The latest day on which anything became known, or 0 if nothing is dated."""
        dated = [*self.events.values(), *([self.history] if self.history else [])]
        ties = [*self.links.values(), *self.relations.values()]
        days = [self.founded, *(t["date"].to_numpy() for t in dated), *(t["start"].to_numpy() for t in ties)]
        return max(int(some.max(initial=0)) for some in days)

    @property
    def undirected(self) -> list[str]:
        """The kinds of relation that are declared undirected."""
        return [kind for kind, table in self.relations.items() if is_undirected(table)]

    @property
    def has_dated_labels(self) -> bool:
        """Whether there is a labels table in which any row has an `as_of`."""
        return self.labels is not None and self.labels["as_of"][0].as_py() != UNDATED  # undated rows sort last

    def today(self, day: int) -> int:
        """The day from which ages are counted: `day` itself, or for `UNDATED` the day after `last_day`."""
        return self.last_day + 1 if day == UNDATED else day

    def save(self, folder: Path) -> None:
        """Write the tables into the existing `folder`, uncompressed so that they can be memory-mapped."""
        names: list[tuple[str, str | None]] = []
        for part in fields(self):
            value = getattr(self, part.name)
            for kind, table in value.items() if isinstance(value, dict) else [(None, value)]:
                if isinstance(table, pa.Table):
                    path = folder / f"{len(names)}.arrow"
                    feather.write_feather(table, path, compression="uncompressed", chunksize=max(len(table), 1))
                    names.append((part.name, kind))
        write_json(folder / "index.json", {"files": names, "given": self.given, "simulated": self.simulated})

    @classmethod
    def load(cls, folder: Path) -> "Timeline":
        """Memory-map what `save` wrote into `folder`."""
        parts: dict = {part.name: {} if part.type is ByKind else None for part in fields(cls)}
        index = json.loads((folder / "index.json").read_text())
        for number, (name, kind) in enumerate(index["files"]):
            table = feather.read_table(folder / f"{number}.arrow", memory_map=True)
            parts[name] = table if kind is None else {**parts[name], kind: table}
        parts["given"], parts["simulated"] = tuple(index["given"]), index["simulated"]
        return cls(**parts)


def _by_kind(table: pa.Table | None) -> ByKind:
    if table is None:
        return {}
    kinds = table["kind"].combine_chunks().dictionary_encode()
    table = table.drop_columns("kind")
    for name in ("enterprise_id", "source_id", "target_id"):
        if name in table.column_names:
            table = _replace(table, name, _rows(table, name))
    codes = sorted((kind, code) for code, kind in enumerate(kinds.dictionary.to_pylist()))
    return {kind: table.filter(pc.equal(kinds.indices, code)) for kind, code in codes}


def _rows(table: pa.Table, column: str) -> np.ndarray:
    values = table[column].combine_chunks()
    return (values.indices if pa.types.is_dictionary(values.type) else values).to_numpy()


def _replace(table: pa.Table, name: str, values: np.ndarray | pa.Array) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, [values])


def _sorted_codes(text: pa.ChunkedArray) -> pa.DictionaryArray:
    coded = text.combine_chunks().dictionary_encode()
    order = pc.sort_indices(coded.dictionary)
    rank = np.empty(len(order), np.int32)
    rank[order.to_numpy()] = np.arange(len(order))
    return pa.DictionaryArray.from_arrays(pa.array(rank).take(coded.indices), coded.dictionary.take(order))


def _code_attributes(name: str, table: pa.Table, *also: str) -> pa.Table:
    for column in [*attribute_columns(name, table), *also]:
        if column in table.column_names and not pa.types.is_floating(table[column].type):
            table = _replace(table, column, _sorted_codes(table[column]))
    return table.combine_chunks()


def _validity(table: pa.Table) -> dict[str, np.ndarray]:
    return {"start": to_days(table, "valid_from", PAST), "end": to_days(table, "valid_to", FUTURE)}


def code_links(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """From the rows of one kind of link in `table` to its part of `Timeline.links` and of `Timeline.contacts`."""
    values = _sorted_codes(table["value"])
    enterprise, contact = _rows(table, "enterprise_id"), values.indices.to_numpy()
    order = np.argsort(enterprise.astype(np.int64) << 32 | contact)
    columns = {"enterprise": enterprise, "contact": contact, **_validity(table)}
    return pa.table({name: column[order] for name, column in columns.items()}), pa.table({"value": values.dictionary})


def _code_relations(table: pa.Table) -> pa.Table:
    weighted = "weight" in table.column_names
    weight = table["weight"].fill_null(1.0).to_numpy() if weighted else np.ones(len(table))
    ends = {"source": _rows(table, "source_id"), "target": _rows(table, "target_id")}
    coded = pa.table({**ends, **_validity(table), "weight": weight})
    order = [("source", "ascending"), ("target", "ascending"), ("weight", "descending")]
    if "undirected" not in table.column_names or not table["undirected"][0].as_py():
        return coded.sort_by(order)
    mirrored = _replace(_replace(coded, "source", ends["target"]), "target", ends["source"])
    both = pa.concat_tables([coded, mirrored]).sort_by([*order, ("start", "ascending"), ("end", "ascending")])
    distinct = np.any([run_starts(column.to_numpy()) for column in both.columns], axis=0)
    return both.filter(distinct).combine_chunks().replace_schema_metadata({UNDIRECTED: b"true"})


def _code_dated(name: str, table: pa.Table, keys: list[str]) -> pa.Table:
    attributes = attribute_columns(name, table)
    table = _replace(table, "enterprise_id", _rows(table, "enterprise_id"))
    table = _replace(table, "date", to_days(table, "date", PAST)).select(keys + attributes)
    return _code_attributes(name, table.sort_by([(column, "ascending") for column in keys + attributes]))


def _code_macro(table: pa.Table) -> pa.Table:
    return _code_attributes("macro", table.sort_by([("region", "ascending"), ("year", "ascending")]))


def _code_labels(table: pa.Table) -> pa.Table:
    columns = {"as_of": to_days(table, "as_of", UNDATED), "enterprise_id": _rows(table, "enterprise_id")}
    columns |= {name: table[name] for name in ("label", "split") if name in table.column_names}
    return pa.table(columns).sort_by([("as_of", "ascending"), ("enterprise_id", "ascending")])
