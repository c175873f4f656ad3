"""SMEsD: the bankruptcy of 3,976 small Chinese enterprises, published with ComRisk by Wei et al."""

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
from gnn_tax.sources.download import read_pinned
from gnn_tax.sources.ids import enterprise_id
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


class _SplitFile(NamedTuple):
    """One split's file. Rows of `attributes` and `labels` follow `nodes`."""

    nodes: list[int]
    lawsuits: dict[int, list[list[int]]]
    attributes: list[list[float]]
    graph: list[list[Any]]
    groups: dict[str, dict[Any, list[int]]]
    labels: list[int]


@dataclass(frozen=True)
class Smesd(Source):
    """The SMEsD data: 3,976 small Chinese enterprises with their lawsuits and ties, labelled by bankruptcy.

    Args:
        path: The folder of the four published pickles, each of which must match its SHA-256.
        url: The HTTP or HTTPS folder from which those that are missing are fetched.
    """

    path: str | Path = "data/smesd"
    url: str = URL

    def load(self) -> Tables:
        members, *contents = (_PlainUnpickler(io.BytesIO(content)).load() for content in self._contents())
        files = [_SplitFile(nodes, *content) for nodes, content in zip(members, contents, strict=True)]
        listed = pd.concat(_enterprises(file).assign(split=split) for file, split in zip(files, SPLITS, strict=True))
        # Training comes first, so an enterprise that is in two splits is never scored.
        enterprises = listed.drop_duplicates("enterprise_id")
        lawsuits = _lawsuits(files)
        known = lawsuits["date"] < AS_OF
        # One graph for all: apart, an enterprise's neighbours would depend on the file that it came from.
        edges = pd.concat(_edges(file) for file in files).drop_duplicates(["source", "target", "type"])
        tables = make_tables(
            enterprises=enterprises.drop(columns=["label", "split"]),
            links=_links(edges),
            relations=_relations(edges),
            events=lawsuits[known],
            labels=enterprises[["enterprise_id", "label", "split"]],
        )
        findings, ids = Findings(), listed["enterprise_id"]
        findings.add("labels", "set aside", "also in the training split", ids[ids.duplicated()].tolist())
        findings.add("events", "set aside", "in the month of the outcome", lawsuits["enterprise_id"][~known].tolist())
        findings.announce()
        return replace(tables, findings=pa.concat_tables([tables.findings, findings.table()]))

    def fingerprint(self) -> str:
        return digest(*self._contents(), files=[Path(__file__)])

    def stamp(self) -> object:
        return self  # `load` checks the very bytes that it reads against their SHA-256.

    def _contents(self) -> Iterator[bytes]:
        for name, sha256 in CHECKSUMS.items():
            yield read_pinned(Path(self.path).expanduser() / name, sha256, f"{self.url.rstrip('/')}/{name}")


class _PlainUnpickler(pickle.Unpickler):
    """The published files hold only lists, dictionaries, numbers and text."""

    def find_class(self, module: str, name: str) -> Any:
        raise UserError(f"An SMEsD file holds a `{module}.{name}`, which is not plain data.")


def _enterprises(file: _SplitFile) -> pd.DataFrame:
    columns = ["registered_capital", "paid_in_capital", "age_months"]
    enterprises = pd.DataFrame(file.attributes, file.nodes, columns, dtype=float)
    return enterprises.assign(
        enterprise_id=enterprises.index.map(enterprise_id),
        region=_group_names(file.groups["area"]),
        industry=_group_names(file.groups["industry"]),
        label=file.labels,
    )


def _group_names(groups: dict[Any, list[int]]) -> pd.Series:
    """Industries' names were cut up at each `、`. The pieces are sorted, as their order varies by file."""
    pieces: dict[int, set[str]] = {}
    for name, nodes in groups.items():
        for node in nodes if isinstance(name, str) else ():
            pieces.setdefault(node, set()).add(name)
    return pd.Series({node: "、".join(sorted(names)) for node, names in pieces.items()})


def _lawsuits(files: list[_SplitFile]) -> pd.DataFrame:
    by_node = {node: suits for file in reversed(files) for node, suits in file.lawsuits.items()}
    rows = [
        (enterprise_id(node), "lawsuit", f"cause {cause}", f"level {court}", f"result {result}", months)
        for node, suits in by_node.items()
        for cause, court, result, months, _ in suits
    ]
    frame = pd.DataFrame(rows, columns=["enterprise_id", "kind", "cause", "court", "result", "date"])
    return frame.assign(date=(AS_OF - frame["date"].to_numpy()).astype("datetime64[s]"))


def _edges(file: _SplitFile) -> pd.DataFrame:
    ends, types, weights = file.graph
    return pd.DataFrame(ends, columns=["source", "target"]).assign(type=types, weight=np.array(weights, float))


def _links(edges: pd.DataFrame) -> pd.DataFrame:
    roles = edges.assign(kind=edges["type"].map(ROLES)).dropna(subset="kind")
    ids, persons = roles["source"].map(enterprise_id), "person " + roles["target"].astype(str)
    links = roles[["kind"]].assign(enterprise_id=ids, value=persons)
    # Each kind is a node type of its own, so one more must join an executive to the enterprise that he owns.
    return pd.concat([links, links.assign(kind="person").drop_duplicates()])


def _relations(edges: pd.DataFrame) -> pd.DataFrame:
    ties = edges.assign(kind=edges["type"].map(TIES)).dropna(subset="kind")
    sources, targets = ties["source"].map(enterprise_id), ties["target"].map(enterprise_id)
    return ties[["kind", "weight"]].assign(source_id=sources, target_id=targets)
