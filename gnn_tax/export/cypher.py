"""Cypher for Zheng and Li's derived relations, and for F3 from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gnn_tax.graph.snapshot import Snapshot

ENTERPRISE = "Enterprise"


class IdentifierPool:
    """Users' words as distinct names of letters, digits and `_`: inert in Cypher, a header and a file name.

    Args:
        taken: Names that must not be given out.
    """

    def __init__(self, *taken: str) -> None:
        self.taken = {name.casefold() for name in taken}

    def new(self, text: str) -> str:
        """A name for `text`, numbered if it would differ from an earlier one by case alone, or not at all."""
        # 56 characters of 4 bytes still fit in a file name.
        name = stem = re.sub(r"[\W_]+", "_", text).strip("_")[:56] or "unnamed"
        number = 1
        while name.casefold() in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name.casefold())
        return name


@dataclass(frozen=True)
class CypherNames:
    """What each kind is called in the database.

    Args:
        label: The node label of each kind of contact and event.
        edge: The relationship type of each kind of link, event and relation.
        derived: The type of each derived relation, by kind of tie and then by kind of event, or None for enterprises.
        events: The kinds of event.
    """

    label: dict[str, str]
    edge: dict[str, str]
    derived: dict[str, dict[str | None, str]]
    events: list[str]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "CypherNames":
        """Name the kinds in `snapshot`: `legal_person` gives the label `LegalPerson` and type `HAS_LEGAL_PERSON`."""
        pool, nodes = IdentifierPool(ENTERPRISE), [*snapshot.links, *snapshot.events]
        label = {kind: pool.new(re.sub(r"[\W_]", "", kind.title())) for kind in nodes}
        edge = {kind: pool.new(f"has_{kind}".upper()) for kind in nodes}
        edge |= {kind: pool.new(kind.upper()) for kind in snapshot.relations}
        derived = {
            tie: {event: pool.new(f"{tie}_{event or 'related'}".upper()) for event in [None, *snapshot.events]}
            for tie in [*snapshot.links, *snapshot.relations]
        }
        return cls(label, edge, derived, list(snapshot.events))


def derived_statements(names: CypherNames) -> Iterator[str]:
    """A statement that creates each derived relation in `names`."""
    for tie, derived in names.derived.items():
        edge = f"[:`{names.edge[tie]}`]"
        path = f"-{edge}->(:`{names.label[tie]}`)<-{edge}-" if tie in names.label else f"-{edge}-"
        yield (
            f"MATCH (a:{ENTERPRISE}){path}(b:{ENTERPRISE})\n"
            "WHERE a.enterprise_id <> b.enterprise_id\n"
            "WITH DISTINCT a, b\n"
            f"MERGE (a)-[:`{derived[None]}`]->(b)"
        )
        for event in names.events:
            yield (
                f"MATCH (a:{ENTERPRISE})-[:`{derived[None]}`]->(:{ENTERPRISE})"
                f"-[:`{names.edge[event]}`]->(e:`{names.label[event]}`)\n"
                f"MERGE (a)-[:`{derived[event]}`]->(e)"
            )


def f3_statements(names: CypherNames) -> Iterator[str]:
    """Queries that return F3: one for the enterprise's own events, and then one for each kind of tie in `names`."""
    columns = IdentifierPool()

    def query(counted: list[tuple[str, str]], results: list[tuple[str, str]]) -> str:
        lines = [f"MATCH (a:{ENTERPRISE})"]
        for n, (edge, label) in enumerate(counted):
            kept = "".join(f"n{earlier}, " for earlier in range(n))
            lines += [f"OPTIONAL MATCH (a)-[:`{edge}`]->(x{n}:`{label}`)", f"WITH a, {kept}count(x{n}) AS n{n}"]
        returned = (f"{value} AS `{columns.new(name)}`" for value, name in results)
        return "\n".join([*lines, ",\n  ".join(["RETURN a.enterprise_id AS enterprise_id", *returned])])

    if names.events:
        own = [(names.edge[event], names.label[event]) for event in names.events]
        yield query(own, [(f"n{n}", f"f3_own_{event}_total") for n, event in enumerate(names.events)])
    for tie, derived in names.derived.items():
        results = [("n0", f"f3_{tie}_related")]
        for n, event in enumerate(names.events, 1):
            mean = f"CASE WHEN n0 > 0 THEN 1.0 * n{n} / n0 ELSE 0.0 END"
            results += [(f"n{n}", f"f3_{tie}_{event}_total"), (mean, f"f3_{tie}_{event}_mean")]
        yield query([(edge, names.label[to] if to else ENTERPRISE) for to, edge in derived.items()], results)
