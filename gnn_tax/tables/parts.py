"""One sheet's share of one table, under our column names but not yet typed."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.headers import UNNAMED, column_name, header_key
from gnn_tax.tables.numbers import DECIMAL_COMMA, DecimalHints
from gnn_tax.tables.schema import OPTIONAL, REQUIRED
from gnn_tax.tables.settings import ReaderSettings
from gnn_tax.tables.sheet import Sheet

CONTACT_KINDS = ("phone", "email", "legal_person", "address")
# The name that may stand in for each id.
NAME_OF = {"enterprise_id": "name", "source_id": "source_name", "target_id": "target_name"}
# `notices` exist only while reading; they become `events`.
NEEDED = {**REQUIRED, "notices": REQUIRED["events"]}
FIXED = {
    name: (*needed, *OPTIONAL.get(name, ()), *(NAME_OF[key] for key in needed if key in NAME_OF))
    for name, needed in NEEDED.items()
}
FIXED["enterprises"] = (*REQUIRED["enterprises"], *OPTIONAL["enterprises"], "former_names", "other_ids")
FIXED["notices"] += ("amount", "balance", "tax")
WITH_ATTRIBUTES = ("enterprises", "events", "macro", "history")


@dataclass
class TablePart:
    """One sheet's share of one table.

    Args:
        table: The table's name.
        origin: How messages name the sheet.
        rows: The number of each row, as a spreadsheet shows it.
        settings: How to read its cells.
        decimal: What is known of its decimal mark.
        columns: The raw cells, by our column name.
        contacts: The contact columns of `enterprises`, each as its kind of link and its cells.
        powers: By column, the power of ten of the unit in its header: 4 for 万元.
        types: The attributes that are declared `text` or `number`.
    """

    table: str
    origin: str
    rows: range | np.ndarray
    settings: ReaderSettings
    decimal: DecimalHints
    columns: dict[str, c.Column] = field(default_factory=dict)
    contacts: list[tuple[str, c.Column]] = field(default_factory=list)
    powers: dict[str, int] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_sheet(cls, table: str, sheet: Sheet, settings: ReaderSettings) -> "TablePart":
        """Start a part that has no columns yet.

        Args:
            table: The table's name.
            sheet: The cells, which may show their decimal mark and their date system.
            settings: What the user has stated.
        """
        texts = (column[:1000] for column in sheet.columns if pa.types.is_string(column.type))
        has_commas = sheet.separator != "," and any(c.matches(cells, DECIMAL_COMMA).any() for cells in texts)
        decimal = DecimalHints(settings.decimal, has_commas or sheet.separator == ";", sheet.separator == "\t")
        settings = replace(settings, date_system=sheet.date_system or settings.date_system)
        return cls(table, sheet.origin, sheet.rows, settings, decimal)

    def take_column(self, column: str) -> c.Column:
        """The cells of `column`, or nulls. The part keeps only the name, so that the text can be freed."""
        if column not in self.columns:
            return pa.nulls(len(self.rows), pa.string())
        cells, self.columns[column] = self.columns[column], pa.nulls(0)
        return cells

    @contextmanager
    def report_cells(self, column: str, cells: c.Column) -> Iterator[None]:
        """Turn a `BadCell` among the `cells` of `column` into a message that names its file, row and value."""
        try:
            yield
        except c.BadCell as bad:
            value = c.cell_text(cells[bad.index].as_py())
            what = f"is {value[:60]!r}, which {bad}" if value else "is empty. Fill it in, or delete the row"
            raise UserError(f"{self.origin}, row {self.rows[bad.index]}: `{column}` {what}.") from None
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            what = f"holds {cells.type}, which is not text, numbers or dates"
            raise UserError(f"{self.origin}: column `{column}` {what}.") from None


def missing_columns(table: str, columns: Collection[str]) -> list[str]:
    """The required columns of `table` that are not among `columns`, and have no name there to stand in."""
    return [key for key in NEEDED[table] if not {key, NAME_OF.get(key)} & set(columns)]


def standard_headers(table: str) -> dict[str, str]:
    """The columns with a fixed meaning in `table`, by header key."""
    names = {header_key(name): name for name in FIXED[table]}
    if table == "enterprises":
        names |= {header_key(name): name for name in (*CONTACT_KINDS, "legal_person_id")}
        names["formername"] = "former_names"
    return names


def standard_part(table: str, sheet: Sheet, settings: ReaderSettings, findings: Findings) -> TablePart:
    """Make a part from a sheet that uses our own column names.

    Args:
        table: The table's name.
        sheet: The cells as read.
        settings: How to read them.
        findings: Where columns that are not used are listed.
    """
    part, known = TablePart.from_sheet(table, sheet, settings), standard_headers(table)
    for number, (header, cells) in enumerate(zip(sheet.headers, sheet.columns, strict=True), 1):
        name = known.get(header_key(header), column_name(header))
        if name in part.columns:
            raise UserError(f"{sheet.origin} has two columns named `{name}`. Rename or remove one.")
        if name in known.values() or (table in WITH_ATTRIBUTES and not UNNAMED.fullmatch(name)):
            part.columns[name] = cells
        elif cells.null_count < len(cells):
            findings.add(table, "noted", "column not used", [name or f"column {number}"], sheet.origin)
    if missing := missing_columns(table, part.columns):
        raise UserError(
            f"{sheet.origin} has no column `{missing[0]}`; it has {quote_all(sheet.headers)}. "
            "Rename the column, or map it with data.layout."
        )
    if table == "enterprises":
        if "legal_person_id" in part.columns:
            people = [part.columns.pop(key) for key in ("legal_person_id", "legal_person") if key in part.columns]
            part.columns["legal_person"] = pc.coalesce(*map(c.text, people))
        part.contacts = [(kind, part.columns.pop(kind)) for kind in CONTACT_KINDS if kind in part.columns]
    return part


def quote_all(headers: Collection[str]) -> str:
    """The first of `headers`, quoted and shortened for a message."""
    names = [repr(header[:30]) for header in headers if header]
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "") or "none"
