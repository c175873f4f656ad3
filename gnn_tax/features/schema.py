"""The kinds and columns that a model is fitted on. It is saved with the model, and new data is held to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.graph.days import UNDATED
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.tables.cells import as_string, matches
from gnn_tax.tables.dates import MONTHS
from gnn_tax.tables.schema import ColumnTypes, attribute_columns

# Column name to "number" or "text".
Columns = dict[str, str]
# Wider than what the reader of tables takes for a date, since a month or a quarter shows the future just as well.
_YEAR, _MONTH = r"(19|20)\d\d", r"(0?[1-9]|1[0-2])"
_MONTH_NAME = f"({'|'.join(month[:3] for month in MONTHS)})[a-z]*"
_SPELLINGS = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d",
    rf"{_YEAR}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
    rf"{_YEAR}[-/年]{_MONTH}月?|{_MONTH}/{_YEAR}|{_YEAR}-?q[1-4]",
    rf"(\d\d?[-/ ]?)?{_MONTH_NAME}[-/ ]?(\d\d?,? )?(\d\d){{1,2}}",
)
_DATE = f"(?i)^({'|'.join(_SPELLINGS)})(日|[ T]|$)"


@dataclass(frozen=True)
class Schema:
    """The kinds and columns that `Inputs` shows. Each column's name maps to `number` or `text`.

    Args:
        macro: The indicators of F1.
        attributes: The columns of `enterprises` in F2.
        age: Whether F2 has the enterprise's age.
        history: The columns of `history` in F2.
        links: The kinds of link.
        relations: The kinds of relation.
        events: The kinds of event, each with its attributes.
        labels: Whether labels whose window has ended are inputs.
        dated: Whether the samples had dates.
        published: Whether `published` dates in `macro` say when its rows are known.
        undirected: The kinds of relation that are declared undirected.
        orders_events: Whether only the columns in `events` order an enterprise's events of one day. For a model of
            format 1, all columns do.
    """

    macro: Columns
    attributes: Columns
    age: bool
    history: Columns
    links: list[str]
    relations: list[str]
    events: dict[str, Columns]
    labels: bool
    dated: bool = True
    published: bool = False
    undirected: list[str] = field(default_factory=list)
    orders_events: bool = False

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        features: FeatureSet,
        task: TaskSettings,
        day: int = UNDATED,
        protocol: Protocol = "temporal",
    ) -> "Schema":
        """Find what a feature set allows of some data. Attributes that are empty or hold dates are left out.

        Args:
            timeline: The data.
            features: The feature set. A kind that it names must be in the data.
            task: Its `target` is the name under which `features.events` keeps the known labels.
            day: The last training date. A kind first seen on or after it is left out, since no model could learn it.
            protocol: Under `paper`, `published` dates are not read.
        """
        _refuse_unknown("links", features.links, [*timeline.links, *timeline.relations])
        dated_labels = timeline.has_dated_labels
        _refuse_unknown("events", features.events, sorted({*timeline.events, *[task.target] * dated_labels}))

        def seen(tables: dict[str, pa.Table], column: str, chosen: Sequence[str] | None) -> list[str]:
            kinds = [kind for kind in tables if features.f3 and (chosen is None or kind in chosen)]
            return [kind for kind in kinds if pc.min(tables[kind][column]).as_py() < day]

        def known(kind: str) -> pa.Table:
            table = timeline.events[kind]
            return table.slice(0, np.searchsorted(table["date"].to_numpy(), day))

        def usable(name: str, table: pa.Table | None, *also: str) -> Columns:
            dates = date_columns(name, table)
            return {column: kind for column, kind in _columns(name, table, *also).items() if column not in dates}

        enterprises, ties = timeline.enterprises, features.links if features.f3_ties else ()
        relations = seen(timeline.relations, "start", ties)
        return cls(
            macro=usable("macro", timeline.macro) if features.f1 else {},
            attributes=usable("enterprises", enterprises, "region") if features.f2 else {},
            age=features.f2 and "founded" in enterprises.column_names,
            history=usable("history", timeline.history) if features.f2 else {},
            links=seen(timeline.links, "start", ties),
            relations=relations,
            events={kind: usable("events", known(kind)) for kind in seen(timeline.events, "date", features.events)},
            labels=dated_labels and features.f3 and (features.events is None or task.target in features.events),
            dated=day != UNDATED,
            orders_events=True,
            published=protocol != "paper",
            undirected=[kind for kind in relations if kind in timeline.undirected],
        )

    def width(self, steps: int) -> int:
        """The number of F1 and F2 columns, with `steps` rows of `history`."""
        return len(self.macro) + len(self.attributes) + self.age + steps * len(self.history)

    def mistyped(self, timeline: Timeline) -> ColumnTypes:
        """The attributes to which `timeline` gives another type than the model knows, with the model's type."""
        wanted: ColumnTypes = {}
        for name, table, columns in self._tables(timeline):
            for column, found in _columns(name, table).items():
                if columns.get(column, found) != found:
                    wanted.setdefault(name, {})[column] = columns[column]
        return wanted

    def refuse_emptied(self, guessed: Timeline, typed: Timeline) -> None:
        """Refuse a column of numbers that now holds nothing but text, and so was emptied by taking their type.

        Args:
            guessed: The data, read with the types that its cells suggest.
            typed: The same data, read with the model's types.
        """
        filled = {(name, column) for name, table, _ in self._tables(typed) for column in _columns(name, table)}
        for name, columns in self.mistyped(guessed).items():
            if lost := [column for column in columns if (name, column) not in filled]:
                raise UserError(f"{name}: {lost[0]} held numbers when the model was fitted, and now holds only text.")

    def _tables(self, timeline: Timeline) -> list[tuple[str, pa.Table | None, Columns]]:
        return [
            ("enterprises", timeline.enterprises, self.attributes),
            ("macro", timeline.macro, self.macro),
            ("history", timeline.history, self.history),
            *(("events", timeline.events.get(kind), columns) for kind, columns in self.events.items()),
        ]

    def check(self, timeline: Timeline) -> None:
        """Refuse a `timeline` that lacks a table or a column that the model was fitted on, and note absent kinds."""
        needed = [*self.attributes, *["founded"] * self.age, *["region"] * bool(self.macro)]
        _require("enterprises", timeline.enterprises, needed)
        for name in ("macro", "history", "links", "relations", "events"):
            known, found = getattr(self, name), getattr(timeline, name)
            if known and name not in timeline.given:
                raise UserError(
                    f"The model was fitted with {name} ({', '.join(known)}), and this data has none. Add that table, "
                    "with only its header if nothing belongs in it."
                )
            if isinstance(found, pa.Table):
                _require(name, found, known)
            elif absent := [part for part in known if part not in (found or ())]:
                echo(f"The model was fitted with {name} ({', '.join(absent)}). This data has none of those.")
        for kind in self.relations:
            if kind in timeline.relations and (was := kind in self.undirected) != (kind in timeline.undirected):
                raise UserError(
                    f"The model was fitted with {'undirected' if was else 'directed'} {kind} relations, and these "
                    f"are not. Set their `undirected` column to {'yes' if was else 'no'}, or train again."
                )
        for kind in self.events.keys() & timeline.events.keys():
            _require("events", timeline.events[kind], self.events[kind])
        if self.labels and timeline.labels is None:
            echo("The model may use past labels as inputs. This data has none, so it scores without them.")


def date_columns(name: str, table: pa.Table | None) -> list[str]:
    """The attributes that mostly hold dates in `table`, whose `name` is one such as `events`.

    No rule of time covers them, so one such as `closed_on` would show the future.
    """

    def holds_dates(column: pa.ChunkedArray) -> bool:
        filled = column.chunk(0).dictionary if pa.types.is_dictionary(column.type) else column.drop_null()
        some = pc.unique(as_string(filled.take(np.arange(0, len(filled), 1 + len(filled) // 200))))
        return len(some) > 0 and matches(some, _DATE).mean() > 0.5

    return [] if table is None else [column for column in attribute_columns(name, table) if holds_dates(table[column])]


def _columns(name: str, table: pa.Table | None, *also: str) -> Columns:
    if table is None:
        return {}
    names = sorted([*attribute_columns(name, table), *(set(also) & set(table.column_names))])
    filled = [column for column in names if table[column].null_count < len(table)]
    return {column: "number" if pa.types.is_floating(table[column].type) else "text" for column in filled}


def _refuse_unknown(name: str, chosen: Sequence[str] | None, kinds: list[str]) -> None:
    if unknown := sorted(set(chosen or ()) - set(kinds)):
        raise UserError(f"features.{name} names {', '.join(unknown)}. Kinds in the data: {', '.join(kinds) or 'none'}.")


def _require(name: str, table: pa.Table, columns: Iterable[str]) -> None:
    if missing := [column for column in columns if column not in table.column_names]:
        raise UserError(f"{name} lacks the column {', '.join(missing)}, which the model was fitted on.")
