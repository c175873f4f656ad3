"""The time-stamped graph: the tables as coded arrays, in an order that the input's order cannot change."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from gnn_tax.graph.days import FUTURE, PAST, UNDATED, to_days
from gnn_tax.tables.schema import Tables, attribute_columns

ByKind = dict[str, pa.Table]


@dataclass(frozen=True)
class Timeline:
    """Everything that ever happened. Only `snapshot` and the feature code may read it on a model's behalf.

    An enterprise is its row number in `enterprises`, and a contact its row number in `contacts[kind]`. Dates
    are days (see `days`). `enterprise` is called `enterprise_id` where users' attributes share the table.
    """

    enterprises: pa.Table
    links: ByKind  # enterprise, contact, start, end; sorted
    contacts: ByKind  # value; sorted
    relations: ByKind  # source, target, start, end, weight; sorted, the heaviest of a pair first
    events: ByKind  # date, enterprise_id, attributes; sorted
    macro: pa.Table | None  # region, year, indicators; sorted
    history: pa.Table | None  # enterprise_id, date, attributes; sorted
    labels: pa.Table | None  # as_of, enterprise_id, label, split; sorted
    given: tuple[str, ...]  # the tables that the data has, those without rows included
    simulated: bool = False

    @classmethod
    def from_tables(cls, tables: Tables) -> "Timeline":
        link_tables = dict(_by_kind(tables.links))
        with ThreadPoolExecutor() as pool:  # Arrow and NumPy sort without holding the interpreter
            coded = dict(zip(link_tables, pool.map(_code_links, link_tables.values()), strict=True))
        return cls(
            enterprises=_code_attributes("enterprises", tables.enterprises, "region"),
            links={kind: links for kind, (links, _) in coded.items()},
            contacts={kind: contacts for kind, (_, contacts) in coded.items()},
            relations={kind: _code_relations(table) for kind, table in _by_kind(tables.relations)},
            events={
                kind: _code_dated("events", table, ["date", "enterprise_id"]) for kind, table in _by_kind(tables.events)
            },
            macro=_code_macro(tables.macro) if tables.macro else None,
            history=_code_dated("history", tables.history, ["enterprise_id", "date"]) if tables.history else None,
            labels=_code_labels(tables.labels) if tables.labels else None,
            given=tuple(tables.present()),
            simulated=tables.simulated,
        )

    @property
    def size(self) -> int:
        return len(self.enterprises)

    @property
    def ids(self) -> pa.ChunkedArray:
        return self.enterprises["enterprise_id"]

    @cached_property
    def founded(self) -> np.ndarray:
        return to_days(self.enterprises, "founded", PAST)

    @cached_property
    def closed(self) -> np.ndarray:
        return to_days(self.enterprises, "closed", FUTURE)

    @cached_property
    def last_day(self) -> int:
        """The latest day on which anything became known, or 0 if nothing is dated."""
        dated = [*self.events.values(), *([self.history] if self.history else [])]
        ties = [*self.links.values(), *self.relations.values()]
        days = [self.founded, *(t["date"].to_numpy() for t in dated), *(t["start"].to_numpy() for t in ties)]
        return max(int(some.max(initial=0)) for some in days)

    def today(self, day: int) -> int:
        """The day from which ages are counted."""
        return self.last_day + 1 if day == UNDATED else day

    def save(self, folder: Path) -> None:
        names: list[tuple[str, str | None]] = []
        for part in fields(self):
            value = getattr(self, part.name)
            for kind, table in value.items() if isinstance(value, dict) else [(None, value)]:
                if isinstance(table, pa.Table):
                    path = folder / f"{len(names)}.arrow"
                    feather.write_feather(table, path, compression="uncompressed", chunksize=max(len(table), 1))
                    names.append((part.name, kind))
        (folder / "index.json").write_text(
            json.dumps({"files": names, "given": self.given, "simulated": self.simulated})
        )

    @classmethod
    def load(cls, folder: Path) -> "Timeline":
        parts: dict = {part.name: {} if part.type is ByKind else None for part in fields(cls)}
        index = json.loads((folder / "index.json").read_text())
        for number, (name, kind) in enumerate(index["files"]):
            table = feather.read_table(folder / f"{number}.arrow", memory_map=True)
            parts[name] = table if kind is None else {**parts[name], kind: table}
        parts["given"], parts["simulated"] = tuple(index["given"]), index["simulated"]
        return cls(**parts)


def _by_kind(table: pa.Table | None) -> Iterator[tuple[str, pa.Table]]:
    if table is None:
        return
    kinds = table["kind"].combine_chunks().dictionary_encode()
    table = table.drop_columns("kind")
    for name in ("enterprise_id", "source_id", "target_id"):
        if name in table.column_names:
            table = _replace(table, name, _rows(table, name))
    for kind, code in sorted((kind, code) for code, kind in enumerate(kinds.dictionary.to_pylist())):
        yield kind, table.filter(pc.equal(kinds.indices, code))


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


def _code_links(table: pa.Table) -> tuple[pa.Table, pa.Table]:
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
    return coded.sort_by([("source", "ascending"), ("target", "ascending"), ("weight", "descending")])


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
