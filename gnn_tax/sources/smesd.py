"""SMEsD: the bankruptcy of 3,976 small Chinese firms, published with ComRisk by Wei et al."""

import hashlib
import io
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.sources.base import Source
from gnn_tax.sources.download import pinned_bytes
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.schema import SPLITS, Tables

URL = "https://raw.githubusercontent.com/shaopengw/ComRisk/a80524b3b67436cd2f74755f6ffa08a554ff2d02/data"
CHECKSUMS = {
    "split_data_idx.pkl": "d81780ffcad976cb6977fc5bb74b7e3a6085623c982eb824383c3aaba358c035",
    "train_data.pkl": "73e69100353945bf4e2c99cb8c057093d7fc9f4640f5271dc3d68bbf327f1e5c",
    "validate_data.pkl": "b1614e44f0eb8c3133fbcdf47922ff263fd65a76289b75605ab2a3f047a1e8bb",
    "test_data.pkl": "c58a1d3af63330105c889cf03f9cdaf312592f30a66a3bb488b45eb0ef38da4d",
}
# The files have no calendar dates. This one is nominal, and `task.as_of` must equal it.
AS_OF = np.datetime64("2021-12")
# Every tie is in the files twice. These are the types that run from a company, or from the acting company.
ROLES = {0: "supervisor", 2: "executive", 4: "stakeholder", 9: "investor"}
TIES = {6: "investment", 10: "branch", 12: "loan", 13: "deal", 14: "rent", 15: "creditor"}


class Part(NamedTuple):
    """One split's file. Rows of `attributes` and `labels` follow `companies`."""

    companies: list[int]
    lawsuits: dict[int, list[list[int]]]
    attributes: list[list[float]]
    graph: list[list[Any]]
    groups: dict[str, dict[Any, list[int]]]
    labels: list[int]


@dataclass(frozen=True)
class Smesd(Source):
    """`path` is the folder of the four pickles. Those that it lacks are fetched from `url`."""

    path: str | Path = "data/smesd"
    url: str = URL

    def load(self) -> Tables:
        companies, *files = (_PlainUnpickler(io.BytesIO(content)).load() for content in self._contents())
        parts = [Part(members, *file) for members, file in zip(companies, files, strict=True)]
        listed = pd.concat(_firms(part).assign(split=split) for part, split in zip(parts, SPLITS, strict=True))
        # Training comes first, so a firm that is in two splits is never scored.
        firms = listed.drop_duplicates("enterprise_id")
        lawsuits = _lawsuits(parts)
        known = lawsuits["date"] < AS_OF
        # One graph for all: apart, a firm's neighbours would depend on the file that it came from.
        edges = pd.concat(_edges(part) for part in parts).drop_duplicates(["source", "target", "type"])
        tables = make_tables(
            enterprises=firms.drop(columns=["label", "split"]),
            links=_links(edges),
            relations=_relations(edges),
            events=lawsuits[known],
            labels=firms[["enterprise_id", "label", "split"]],
        )
        findings, ids = Findings(), listed["enterprise_id"]
        findings.add("labels", "set aside", "also in the training split", ids[ids.duplicated()].tolist())
        findings.add("events", "set aside", "in the month of the outcome", lawsuits["enterprise_id"][~known].tolist())
        findings.announce()
        return replace(tables, findings=pa.concat_tables([tables.findings, findings.table()]))

    def fingerprint(self) -> str:
        return digest(*self._contents(), files=[Path(__file__)])

    def _contents(self) -> Iterator[bytes]:
        for name, sha256 in CHECKSUMS.items():
            yield pinned_bytes(Path(self.path).expanduser() / name, sha256, f"{self.url.rstrip('/')}/{name}")


class _PlainUnpickler(pickle.Unpickler):
    """The published files hold only lists, dictionaries, numbers and text."""

    def find_class(self, module: str, name: str) -> Any:
        raise UserError(f"An SMEsD file holds a `{module}.{name}`, which is not plain data.")


def enterprise_id(node: int) -> str:
    """The node number predicts the label, so a hash goes first: not even the order of rows carries it."""
    return f"{hashlib.sha256(str(node).encode()).hexdigest()[:6]}-{node}"


def _firms(part: Part) -> pd.DataFrame:
    columns = ["registered_capital", "paid_in_capital", "age_months"]
    firms = pd.DataFrame(part.attributes, part.companies, columns, dtype=float)
    return firms.assign(
        enterprise_id=firms.index.map(enterprise_id),
        region=_group_names(part.groups["area"]),
        industry=_group_names(part.groups["industry"]),
        label=part.labels,
    )


def _group_names(groups: dict[Any, list[int]]) -> pd.Series:
    """Industries' names were cut up at each `、`. The pieces are sorted, as their order varies by file."""
    pieces: dict[int, set[str]] = {}
    for name, companies in groups.items():
        for company in companies if isinstance(name, str) else ():
            pieces.setdefault(company, set()).add(name)
    return pd.Series({company: "、".join(sorted(names)) for company, names in pieces.items()})


def _lawsuits(parts: list[Part]) -> pd.DataFrame:
    by_company = {company: suits for part in reversed(parts) for company, suits in part.lawsuits.items()}
    rows = [
        (enterprise_id(company), "lawsuit", f"cause {cause}", f"level {court}", f"result {result}", months)
        for company, suits in by_company.items()
        for cause, court, result, months, _ in suits
    ]
    frame = pd.DataFrame(rows, columns=["enterprise_id", "kind", "cause", "court", "result", "date"])
    return frame.assign(date=(AS_OF - frame["date"].to_numpy()).astype("datetime64[s]"))


def _edges(part: Part) -> pd.DataFrame:
    ends, types, weights = part.graph
    return pd.DataFrame(ends, columns=["source", "target"]).assign(type=types, weight=weights)


def _links(edges: pd.DataFrame) -> pd.DataFrame:
    edges = edges[edges["type"].isin(ROLES)]
    roles = pd.DataFrame(
        {
            "enterprise_id": edges["source"].map(enterprise_id),
            "kind": edges["type"].map(ROLES),
            "value": "person " + edges["target"].astype(str),
        }
    )
    # Each kind is a node type of its own, so one more must join a firm's executive to the firm that he owns.
    return pd.concat([roles, roles.assign(kind="person").drop_duplicates()])


def _relations(edges: pd.DataFrame) -> pd.DataFrame:
    edges = edges[edges["type"].isin(TIES)]
    return pd.DataFrame(
        {
            "source_id": edges["source"].map(enterprise_id),
            "target_id": edges["target"].map(enterprise_id),
            "kind": edges["type"].map(TIES),
            "weight": edges["weight"].astype(float),
        }
    )
