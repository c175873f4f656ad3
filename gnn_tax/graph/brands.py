"""Links between enterprises whose names share a brand."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.graph.timeline import Timeline, code_links
from gnn_tax.tables.names.brands import brands

BRAND = "brand"
_DERIVED = {b"derived": b"true"}


def with_brand_links(timeline: Timeline) -> Timeline:
    """`timeline` with the kind of link `brand`, from each enterprise's name. Names have no dates, so neither has it."""
    if BRAND in timeline.links and timeline.links[BRAND].schema.metadata == _DERIVED:
        return timeline
    if BRAND in timeline.links | timeline.relations | timeline.events:
        raise UserError(f"features.brand_links adds a kind called {BRAND}, and the data has one. Rename that.")
    if "name" not in timeline.enterprises.column_names:
        raise UserError("features.brand_links reads the enterprises' names, and the data has no name column.")
    found = brands(timeline.enterprises["name"].combine_chunks())
    rows = pc.indices_nonzero(found.is_valid()).cast(pa.int32())
    if not len(rows):
        raise UserError("features.brand_links found no brand in the enterprises' names.")
    links, contacts = code_links(pa.table({"enterprise_id": rows, "value": found.take(rows)}))
    return replace(
        timeline,
        links=dict(sorted((timeline.links | {BRAND: links.replace_schema_metadata(_DERIVED)}).items())),
        contacts=timeline.contacts | {BRAND: contacts},
        given=tuple(dict.fromkeys([*timeline.given, "links"])),
    )
