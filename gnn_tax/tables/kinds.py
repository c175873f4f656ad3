"""The names of kinds of link, relation and event."""

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.headers import header_key
from gnn_tax.tables.parts import CONTACT_KINDS

KNOWN = {header_key(kind): kind for kind in (*CONTACT_KINDS, "tax_arrears", "trust_breaking")}
# Names that the features and HeteroData give to things of their own.
RESERVED = ("own", "enterprise", "past_label_0", "past_label_1", "link_kinds", "relation_kinds", "event_kinds")


def read_kinds(column: c.Column) -> pa.Array:
    """Read `column`, in which `Tax Arrears` is `tax_arrears`. A user's own kind keeps its spelling, for configs."""

    def respell(distinct: pa.Array) -> pa.Array:
        kinds = c.text(c.half_width(distinct)).to_pylist()
        return pa.array([kind and KNOWN.get(header_key(kind), kind) for kind in kinds], pa.string())

    return c.on_distinct(c.as_string(column), respell)


def check_kinds(tables: dict[str, pa.Table]) -> None:
    """Refuse a kind in `tables` that is reserved, is spelt in two ways, or is in two tables."""
    seen: dict[str, tuple[str, str]] = {}
    for name in ("links", "relations", "events"):
        kinds = sorted(pc.unique(tables[name]["kind"]).to_pylist()) if name in tables else []
        for kind in kinds:
            if name == "relations" and f"rev_{kind}" in kinds:
                raise UserError(
                    f"`relations` has the kind `rev_{kind}`, which is reserved for the reverse of `{kind}`. "
                    "Drop those rows, since reverse edges are added for you, or rename the kind."
                )
            if kind in RESERVED:
                raise UserError(f"`{name}` has the kind `{kind}`, which is a reserved name. Rename it.")
            other_table, other = seen.setdefault(kind.lower().rstrip(".").replace(" ", "_"), (name, kind))
            if other_table != name:
                where = f"in both `{other_table}` and `{name}`"
                raise UserError(f"The kind `{kind}` is {where}; kinds need distinct names. Rename one.")
            if other != kind:
                raise UserError(f"`{name}` spells one kind as `{other}` and as `{kind}`. Use one spelling.")
