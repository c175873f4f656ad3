"""The seven tables that every source becomes."""

from dataclasses import dataclass, field

import pyarrow as pa

REQUIRED = {
    "enterprises": ("enterprise_id",),
    "links": ("enterprise_id", "kind", "value"),
    "relations": ("source_id", "target_id", "kind"),
    "events": ("enterprise_id", "kind", "date"),
    "macro": ("region", "year"),
    "history": ("enterprise_id", "date"),
    "labels": ("enterprise_id", "label"),
}
OPTIONAL = {
    "enterprises": ("name", "founded", "closed", "region"),
    "links": ("valid_from", "valid_to"),
    "relations": ("valid_from", "valid_to", "weight", "undirected"),
    "events": ("event_id",),
    "macro": ("published",),
    "history": (),
    "labels": ("as_of", "split"),
}
SPLITS = ("train", "validation", "test")
# By table and attribute, "number" or "text".
ColumnTypes = dict[str, dict[str, str]]


def attribute_columns(name: str, table: pa.Table) -> list[str]:
    """The sorted columns of `table` that have no fixed meaning in the table called `name`."""
    fixed = {*REQUIRED[name], *OPTIONAL[name]}
    if "published" in table.column_names and not pa.types.is_date(table["published"].type):
        fixed.discard("published")  # a layout or a fitted model declared it an attribute
    return sorted(set(table.column_names) - fixed)


@dataclass(frozen=True)
class Tables:
    """Validated tables, as `make_tables` builds them. An absent table is None, and an optional column may be absent.

    Outside `enterprises`, the columns `enterprise_id`, `source_id` and `target_id` are dictionary arrays whose
    dictionary is `enterprises["enterprise_id"]`, so that their int32 indices are row numbers of `enterprises`. The rows
    of those tables are in no particular order.

    Dates are date32, `year` is int32, `label` is int8, `weight` is float64 and `undirected` is boolean. An attribute is
    float64 or text, and every other column is text. Empty cells are null, and required columns have none. Each column
    is one chunk.

    Args:
        enterprises: One row for each enterprise, sorted by `enterprise_id`, which is unique text.
        links: The contacts of enterprises, such as phones, each as a `kind` and a `value`.
        relations: Edges between enterprises, such as ownership. `undirected` is the same in all rows of a kind.
        events: What happened to an enterprise on a `date`. No `event_id` repeats within a kind.
        macro: Indicators, with at most one row for each `region` and `year`.
        history: Attributes that change, with at most one row for each `enterprise_id` and `date`.
        labels: Known outcomes, with at most one row for each `enterprise_id` and `as_of`.
        findings: What was merged, set aside, doubtful or noted: `table`, `action`, `reason`, `value` and `detail`,
            which are text, and `rows`, the number of input rows that a finding stands for.
        simulated: Whether the data is invented.
    """

    enterprises: pa.Table
    links: pa.Table | None = None
    relations: pa.Table | None = None
    events: pa.Table | None = None
    macro: pa.Table | None = None
    history: pa.Table | None = None
    labels: pa.Table | None = None
    findings: pa.Table | None = field(default=None, compare=False)
    simulated: bool = False

    def present(self) -> dict[str, pa.Table]:
        """Those of the seven tables that the data has, by name."""
        return {name: table for name in REQUIRED if (table := getattr(self, name)) is not None}
