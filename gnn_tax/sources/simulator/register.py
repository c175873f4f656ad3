"""What the public gets to see. The register lists contacts, which only hint at the real ties."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from gnn_tax.sources.simulator import names
from gnn_tax.sources.simulator.clock import END, FIRST_YEAR, LAST_YEAR, NEVER, after_wait, dates
from gnn_tax.sources.simulator.economy import CITIES, DISTRICTS, FORMS, INDUSTRIES, Economy
from gnn_tax.sources.simulator.firms import Firms
from gnn_tax.sources.simulator.ties import NOBODY, Role, Stakes, Ties
from gnn_tax.sources.simulator.years import Outcome

# The chance that a firm lists the contact of its owner, of its bookkeeper (if any) and of its own office.
LISTED = {"phone": (0.68, 0.85, 0.17), "email": (0.37, 0.85, 0.08)}
NOMINEES = 0.12  # share of the firms whose legal person is not the owner

Invent = Callable[[np.random.Generator, int], pa.Array]


def write_register(
    rng: np.random.Generator, economy: Economy, firms: Firms, ties: Ties, outcome: Outcome
) -> dict[str, pa.Table]:
    ids = names.credit_codes(rng, len(firms))
    enterprises = {
        "enterprise_id": ids,
        "name": names.company_names(rng, firms),
        "founded": dates(firms.founded),
        "closed": dates(outcome.closed),
        "region": names.words(CITIES, firms.city),
        "district": names.words(DISTRICTS, firms.district),
        "industry": names.words([industry.name for industry in INDUSTRIES], firms.industry),
        "type": names.words([form.name for form in FORMS], firms.form),
        "registered_capital": 10_000 * firms.capital.astype(float),
    }
    return {
        "enterprises": pa.table(enterprises),
        "links": pa.concat_tables(_links(rng, ids, firms, ties, outcome.closed)),
        "relations": _relations(ids, ties.stakes, outcome.closed),
        "events": pa.concat_tables(_events(ids, outcome)),
        "macro": _macro(economy),
    }


def _links(rng: np.random.Generator, ids: pa.Array, firms: Firms, ties: Ties, closed: np.ndarray) -> Iterator[pa.Table]:
    def chosen(chance: float) -> np.ndarray:
        return rng.random(len(firms)) < chance

    nominee = chosen(NOMINEES)
    listings: list[tuple[str, Invent, list[tuple[Role, np.ndarray]]]] = [
        ("legal_person", names.person_names, [(ties.owner, ~nominee), _unshared(nominee, ties.owner.change)])
    ]
    inventors: dict[str, Invent] = {"phone": names.phones, "email": names.emails}
    for kind, invent in inventors.items():
        owner, bookkeeper, office = map(chosen, LISTED[kind])
        office_role = _unshared(office, after_wait(rng, firms.founded, 0.08))
        listings.append((kind, invent, [(ties.owner, owner), (ties.bookkeeper, bookkeeper), office_role]))

    for kind, invent, roles in listings:
        values, offset = invent(rng, sum(role.holders for role, _ in roles)), 0
        for role, listed in roles:
            firm, holder, start, end = _terms(role, listed, firms.founded, closed)
            yield pa.table(
                {
                    "enterprise_id": _coded(firm, ids),
                    "kind": _constant(kind, len(firm)),
                    "value": values.take(offset + holder),
                    "valid_from": dates(start),
                    "valid_to": dates(end),
                }
            )
            offset += role.holders


def _unshared(listed: np.ndarray, change: np.ndarray) -> tuple[Role, np.ndarray]:
    """A role whose every holder serves one firm."""
    first = 2 * np.cumsum(listed, dtype=np.int32)
    return Role(first, first + 1, change, int(first[-1]) + 2), listed


def _terms(role: Role, listed: np.ndarray, founded: np.ndarray, closed: np.ndarray) -> list[np.ndarray]:
    """Firm, holder, first day and last day of each term of office. A closed firm keeps its last entry."""
    firm = np.flatnonzero(listed & (role.first != NOBODY))
    changes = ((role.change < np.minimum(closed, END)) & (role.first != role.second))[firm]
    again = firm[changes]
    first = (firm, role.first[firm], founded[firm], np.where(changes, role.change[firm], NEVER))
    second = (again, role.second[again], role.change[again], np.full(len(again), NEVER, np.int32))
    return [np.concatenate(pair) for pair in zip(first, second, strict=True)]


def _relations(ids: pa.Array, stakes: Stakes, closed: np.ndarray) -> pa.Table:
    last_day = np.minimum(closed[stakes.parent], closed[stakes.child])
    table = {
        "source_id": _coded(stakes.parent, ids),
        "target_id": _coded(stakes.child, ids),
        "kind": _constant("ownership", len(last_day)),
        "valid_from": dates(stakes.start),
        "valid_to": dates(np.where(stakes.end < last_day, stakes.end, NEVER)),
        "weight": stakes.share,
    }
    return pa.table(table).filter(stakes.start < last_day)


def _events(ids: pa.Array, outcome: Outcome) -> Iterator[pa.Table]:
    for kind, batches in outcome.events.items():
        firm = np.concatenate([batch.firm for batch in batches])
        yield pa.table(
            {
                "enterprise_id": _coded(firm, ids),
                "kind": _constant(kind, len(firm)),
                "date": dates(np.concatenate([batch.day for batch in batches])),
                "amount": np.concatenate([batch.amount for batch in batches]),
            }
        )


def _macro(economy: Economy) -> pa.Table:
    # The last year is not over, so its figures are not out.
    years = np.arange(FIRST_YEAR, LAST_YEAR, dtype=np.int32)
    indicators = {name: values[:-1].ravel() for name, values in economy.indicators.items()}
    return pa.table({"region": CITIES * len(years), "year": years.repeat(len(CITIES)), **indicators})


def _coded(rows: np.ndarray, ids: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(rows.astype(np.int32), ids)


def _constant(text: str, count: int) -> pa.Array:
    return _coded(np.zeros(count, np.int32), pa.array([text]))
