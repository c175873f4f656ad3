"""The kinds and columns that a model is fitted on. It is saved with the model, and new data is held to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.console import say
from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.graph.days import UNDATED
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.tables.schema import attribute_columns

# Column name to "number" or "text".
Columns = dict[str, str]


@dataclass(frozen=True)
class Schema:
    macro: Columns
    attributes: Columns
    age: bool
    history: Columns
    links: list[str]
    relations: list[str]
    events: dict[str, Columns]
    labels: bool  # whether labels whose window has ended are inputs

    @classmethod
    def of(cls, timeline: Timeline, features: FeatureSet, task: TaskSettings, day: int = UNDATED) -> "Schema":
        """What `features` allows. A kind first seen on or after `day`, the last training date, is left out."""
        _refuse_unknown("links", features.links, [*timeline.links, *timeline.relations])
        _refuse_unknown("events", features.events, list(timeline.events))

        def seen(tables: dict[str, pa.Table], column: str, chosen: Sequence[str] | None) -> list[str]:
            kinds = [kind for kind in tables if features.f3 and (chosen is None or kind in chosen)]
            return [kind for kind in kinds if pc.min(tables[kind][column]).as_py() < day]

        def known(kind: str) -> pa.Table:
            table = timeline.events[kind]
            return table.slice(0, np.searchsorted(table["date"].to_numpy(), day))

        enterprises = timeline.enterprises
        dated_labels = timeline.labels is not None and timeline.labels["as_of"][0].as_py() != UNDATED
        return cls(
            macro=_columns("macro", timeline.macro) if features.f1 else {},
            attributes=_columns("enterprises", enterprises, "region") if features.f2 else {},
            age=features.f2 and "founded" in enterprises.column_names,
            history=_columns("history", timeline.history) if features.f2 else {},
            links=seen(timeline.links, "start", features.links),
            relations=seen(timeline.relations, "start", features.links),
            events={kind: _columns("events", known(kind)) for kind in seen(timeline.events, "date", features.events)},
            labels=dated_labels and features.f3 and (features.events is None or task.target in features.events),
        )

    def check(self, timeline: Timeline) -> None:
        """Refuse data that lacks a table or a column that the model was fitted on."""
        needed = [*self.attributes, *["founded"] * self.age, *["region"] * bool(self.macro)]
        _require("enterprises", timeline.enterprises, needed)
        _require("macro", timeline.macro, self.macro)
        _require("history", timeline.history, self.history)
        for name in ("links", "relations", "events"):
            kinds, found = getattr(self, name), getattr(timeline, name)
            if kinds and not found:
                raise UserError(f"The model was fitted with {name} ({', '.join(kinds)}), and this data has none.")
            if absent := [kind for kind in kinds if kind not in found]:
                say(f"The model was fitted with {name} of kind {', '.join(absent)}. This data has none of those.")
        for kind in self.events.keys() & timeline.events.keys():
            _require("events", timeline.events[kind], self.events[kind])
        if self.labels and timeline.labels is None:
            say("The model may use past labels as inputs. This data has none, so it scores without them.")


def _columns(name: str, table: pa.Table | None, *also: str) -> Columns:
    if table is None:
        return {}
    names = sorted([*attribute_columns(name, table), *(set(also) & set(table.column_names))])
    filled = [column for column in names if table[column].null_count < len(table)]
    return {column: "number" if pa.types.is_floating(table[column].type) else "text" for column in filled}


def _refuse_unknown(name: str, chosen: Sequence[str] | None, kinds: list[str]) -> None:
    if unknown := sorted(set(chosen or ()) - set(kinds)):
        raise UserError(f"features.{name} names {', '.join(unknown)}. Kinds in the data: {', '.join(kinds) or 'none'}.")


def _require(name: str, table: pa.Table | None, columns: Iterable[str]) -> None:
    if missing := [column for column in columns if table is None or column not in table.column_names]:
        raise UserError(f"{name} lacks the column {', '.join(missing)}, which the model was fitted on.")
