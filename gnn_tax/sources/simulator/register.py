"""What the public gets to see. The register lists contacts, which only hint at the real ties."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gnn_tax.sources.simulator import names
from gnn_tax.sources.simulator.clock import END, FIRST_YEAR, LAST_YEAR, NEVER, after_wait, dates
from gnn_tax.sources.simulator.economy import CITIES, DISTRICTS, FORMS, INDUSTRIES, Economy
from gnn_tax.sources.simulator.population import Population
from gnn_tax.sources.simulator.ties import NOBODY, Role, Stakes, Ties
from gnn_tax.sources.simulator.years import Outcome

# How each kind of contact is invented, and the chance that an enterprise lists that of its owner, of its bookkeeper
# (if any) and of its own office.
LISTED = {"phone": (names.phones, (0.68, 0.85, 0.17)), "email": (names.emails, (0.37, 0.85, 0.08))}
NOMINEES = 0.12  # share of the enterprises whose legal person is not the owner


def write_register(
    rng: np.random.Generator, economy: Economy, population: Population, ties: Ties, outcome: Outcome
) -> dict[str, pa.Table]:
    """Make the tables that the public sees, as `make_tables` takes them.

    Args:
        rng: The stream for names, contacts and which of them are listed.
        economy: Becomes `macro`.
        population: Becomes `enterprises`.
        ties: The real ties, which become `relations` and at which `links` hints.
        outcome: The closures and the `events`.
    """
    ids = names.credit_codes(rng, len(population))
    enterprises = {
        "enterprise_id": ids,
        "name": names.company_names(rng, population),
        "founded": dates(population.founded),
        "closed": dates(outcome.closed),
        "region": names.take_words(CITIES, population.city),
        "district": names.take_words(DISTRICTS, population.district),
        "industry": names.take_words([industry.name for industry in INDUSTRIES], population.industry),
        "type": names.take_words([form.name for form in FORMS], population.form),
        "registered_capital": 10_000 * population.capital.astype(float),
    }
    return {
        "enterprises": pa.table(enterprises),
        "links": pa.concat_tables(_links(rng, ids, population, ties, outcome.closed)),
        "relations": _relations(ids, ties.stakes, outcome.closed),
        "events": pa.concat_tables(_events(ids, outcome)),
        "macro": _macro(economy),
    }


def _links(
    rng: np.random.Generator, ids: pa.Array, population: Population, ties: Ties, closed: np.ndarray
) -> Iterator[pa.Table]:
    def chosen(chance: float) -> np.ndarray:
        return rng.random(len(population)) < chance

    nominee = chosen(NOMINEES)
    legal_persons = [(ties.owner, ~nominee), _unshared(nominee, ties.owner.change)]
    listings = [("legal_person", names.person_names, legal_persons)]
    for kind, (invent, chances) in LISTED.items():
        owner, bookkeeper, office = map(chosen, chances)
        office_role = _unshared(office, after_wait(rng, population.founded, 0.08))
        listings.append((kind, invent, [(ties.owner, owner), (ties.bookkeeper, bookkeeper), office_role]))

    for kind, invent, roles in listings:
        values, offset = invent(rng, sum(role.holders for role, _ in roles)), 0
        for role, listed in roles:
            enterprise, holder, start, end = _terms(role, listed, population.founded, closed)
            value = values.take(offset + holder)
            yield _rows_of_kind(kind, enterprise, ids, value=value, valid_from=dates(start), valid_to=dates(end))
            offset += role.holders


def _unshared(listed: np.ndarray, change: np.ndarray) -> tuple[Role, np.ndarray]:
    """A role whose every holder serves one enterprise."""
    first = 2 * np.cumsum(listed, dtype=np.int32)
    return Role(first, first + 1, change, int(first[-1]) + 2), listed


def _terms(role: Role, listed: np.ndarray, founded: np.ndarray, closed: np.ndarray) -> list[np.ndarray]:
    """Enterprise, holder, first day and last day of each term of office. A closed enterprise keeps its last entry."""
    enterprise = np.flatnonzero(listed & (role.first != NOBODY))
    changes = ((role.change < np.minimum(closed, END)) & (role.first != role.second))[enterprise]
    again = enterprise[changes]
    first = (enterprise, role.first[enterprise], founded[enterprise], np.where(changes, role.change[enterprise], NEVER))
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
    for kind, batch in outcome.events.items():
        yield _rows_of_kind(kind, batch.enterprise, ids, date=dates(batch.day), amount=batch.amount)


def _macro(economy: Economy) -> pa.Table:
    # The last year is not over, so its figures are not out.
    years = np.arange(FIRST_YEAR, LAST_YEAR, dtype=np.int32)
    indicators = {name: values[:-1].ravel() for name, values in economy.indicators.items()}
    return pa.table({"region": CITIES * len(years), "year": years.repeat(len(CITIES)), **indicators})


def _rows_of_kind(kind: str, rows: np.ndarray, ids: pa.Array, **columns: pa.Array | np.ndarray) -> pa.Table:
    return pa.table({"enterprise_id": _coded(rows, ids), "kind": _constant(kind, len(rows)), **columns})


def _coded(rows: np.ndarray, ids: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(rows.astype(np.int32), ids)


def _constant(text: str, count: int) -> pa.Array:
    return _coded(np.zeros(count, np.int32), pa.array([text]))
