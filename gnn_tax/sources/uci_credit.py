"""Yeh and Lien's credit-card defaults (doi 10.24432/C55S3H, CC BY 4.0), read from the original workbook."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.sources.base import Source, file_stamps
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.schema import Tables

WORKBOOK = "default of credit card clients.xls"
LABEL = "default payment next month"
CATEGORIES = {
    "SEX": {1: "male", 2: "female"},
    "EDUCATION": {1: "graduate school", 2: "university", 3: "high school", 4: "other"},
    "MARRIAGE": {1: "married", 2: "single", 3: "other"},
}
# The columns run newest first, and the newest status is PAY_0: there is no PAY_1.
MONTHS = {
    day: {f"PAY_{0 if n == 1 else n}": "payment_status", f"BILL_AMT{n}": "bill", f"PAY_AMT{n}": "payment"}
    for n, day in enumerate(pd.date_range(end="2005-09-30", periods=6, freq="ME")[::-1], start=1)
}
COLUMNS = ["ID", "LIMIT_BAL", "AGE", *CATEGORIES, *(name for month in MONTHS.values() for name in month), LABEL]


@dataclass(frozen=True)
class UciCredit(Source):
    """The default of 30,000 credit-card clients, each of whom stands for an enterprise. There is no graph.

    Args:
        path: The original workbook, or the folder that holds it. It is not fetched.
    """

    path: str | Path = "data/uci-credit"

    def load(self) -> Tables:
        sheet = self._sheet()
        key = {"enterprise_id": sheet["ID"].astype(str)}
        # Codes that the authors do not explain stay apart from those that they do.
        categories = {
            column.lower(): sheet[column].map(names).fillna("code " + sheet[column].astype(str))
            for column, names in CATEGORIES.items()
        }
        clients = {**key, "credit_limit": sheet["LIMIT_BAL"], "client_age": sheet["AGE"], **categories}
        months = (sheet[list(names)].rename(columns=names).assign(**key, date=day) for day, names in MONTHS.items())
        return make_tables(
            enterprises=pd.DataFrame(clients),
            history=pd.concat(months),
            labels=pd.DataFrame({**key, "label": sheet[LABEL]}),
        )

    def fingerprint(self) -> str:
        return digest(self._workbook().read_bytes(), files=[Path(__file__)])

    def stamp(self) -> object:
        return file_stamps([self._workbook()])

    def _workbook(self) -> Path:
        path = Path(self.path).expanduser()
        workbook = path / WORKBOOK if path.is_dir() else path
        if not workbook.is_file():
            raise UserError(
                f"There is no workbook at {workbook}. Get `{WORKBOOK}` from "
                "https://doi.org/10.24432/C55S3H, and set data.path to it or to its folder."
            )
        return workbook

    def _sheet(self) -> pd.DataFrame:
        from python_calamine import CalamineError

        workbook = self._workbook()
        try:
            return pd.read_excel(workbook, engine="calamine", header=1, usecols=COLUMNS, dtype="int64")
        except (CalamineError, ValueError) as error:
            raise UserError(
                f"{workbook} is not the original `{WORKBOOK}`, which has two header rows ({error})."
            ) from error
