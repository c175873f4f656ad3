from datetime import date

import pandas as pd
import pytest

from gnn_tax.errors import UserError
from gnn_tax.sources.uci_credit import COLUMNS, WORKBOOK, UciCredit


def save(path, columns=COLUMNS):
    """Each cell holds its column's number, so that a month out of place shows."""
    body = [[client, *range(1, len(columns) - 1), client % 2] for client in (1, 2)]
    pd.DataFrame([[f"X{n}" for n in range(len(columns))], columns, *body]).to_excel(path, header=False, index=False)
    return path


def test_history_runs_in_time_order(tmp_path):
    tables = UciCredit(save(tmp_path / "credit.xlsx")).load()
    history = tables.history.to_pandas().query("enterprise_id == '1'").sort_values("date")
    assert (history.date.iloc[0], history.date.iloc[-1]) == (date(2005, 4, 30), date(2005, 9, 30))
    assert [COLUMNS[int(n)] for n in history.payment_status] == ["PAY_6", "PAY_5", "PAY_4", "PAY_3", "PAY_2", "PAY_0"]
    assert [COLUMNS[int(n)] for n in history.bill] == [f"BILL_AMT{n}" for n in range(6, 0, -1)]
    assert [COLUMNS[int(n)] for n in history.payment] == [f"PAY_AMT{n}" for n in range(6, 0, -1)]
    assert tables.enterprises["marriage"].to_pylist() == ["code 5"] * 2


def test_a_missing_or_different_workbook_is_named(tmp_path):
    with pytest.raises(UserError, match="no workbook"):
        UciCredit(tmp_path).fingerprint()
    with pytest.raises(UserError, match="default payment next month"):
        UciCredit(save(tmp_path / "credit.xlsx", [*COLUMNS[:-1], "y"])).load()
    (tmp_path / WORKBOOK).write_text("<html>Not found</html>")
    with pytest.raises(UserError, match="not the original"):
        UciCredit(tmp_path).load()


def test_the_published_workbook(real_data):
    tables = UciCredit(real_data / "uci-credit").load()
    assert (len(tables.enterprises), len(tables.history)) == (30_000, 180_000)
    assert tables.labels["label"].to_numpy().mean() == pytest.approx(0.2212)
    second = tables.history.to_pandas().query("enterprise_id == '2'").sort_values("date")
    assert second.bill.tolist() == [3261, 3455, 3272, 2682, 1725, 2682]
