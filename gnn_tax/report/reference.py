"""The row of each comparison group that the others are measured against."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.report.rows import ComparisonGroup, Row


def set_references(groups: Sequence[ComparisonGroup], wanted: str | None) -> None:
    """Give each of `groups` the row that `wanted` names, if it has one.

    None takes the best row on validation, which flatters no other and looks at no test score.
    """
    for group in groups:
        group.reference = _find_row(group.rows, wanted) if wanted else max(group.rows, key=_validation_pr_auc)
    if not any(group.reference for group in groups):
        raise UserError(
            f"reference={wanted} matches no row. Join a row's values with +, as in "
            f"reference=lightgbm+f1_f2. The rows are:{_list_names([row for one in groups for row in one.rows])}"
        )


def _validation_pr_auc(row: Row) -> float:
    return np.nan_to_num(np.mean([run.metrics["validation"]["pr_auc"] for run in row.runs], dtype=float))


def _find_row(rows: Sequence[Row], wanted: str) -> Row | None:
    for row in rows:
        if row.name == wanted or Path(wanted).resolve() in [run.path.resolve() for run in row.runs]:
            return row
    terms = re.findall(r"(?:\[[^\]]*\]|[^\s,+])+", wanted)
    matches = [row for row in rows if all(_matches(row, term) for term in terms)]
    if not matches:
        return None
    # `contagion` means the plain row, not its ablations, whose names only add to it.
    plain = [row for row in matches if all(row.named_by.items() <= one.named_by.items() for one in matches)]
    if len(plain) != 1:
        raise UserError(
            f"reference={wanted} matches several rows. Add a value with +, as in "
            f"reference=lightgbm+f1_f2, or give one run's folder:{_list_names(matches)}"
        )
    return plain[0]


def _matches(row: Row, term: str) -> bool:
    """`term` is a group's choice, a value in the row's name, `key=value` or `key:value`."""
    choices = (value for key, value in row.settings.items() if key.endswith(".name"))
    if term in (*choices, *row.named_by.values()):
        return True
    key, _, value = re.sub("[=:]", "=", term, count=1).partition("=")
    spellings = (key, f"{key}.name", f"model.{key}", f"features.{key}")
    return any(row.settings.get(spelling) == value for spelling in spellings)


def _list_names(rows: Sequence[Row]) -> str:
    return "".join(f"\n  {name}" for name in dict.fromkeys(row.name for row in rows))
