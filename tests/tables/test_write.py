import subprocess
import sys

import pandas as pd
import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.folder import read_tables
from gnn_tax.tables.write import write_tables
from tests.tables.files import build
from tests.toy import toy, with_labels


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_round_trip_gives_equal_tables(tmp_path, format):
    frames = with_labels(toy(40))
    frames["enterprises"] = frames["enterprises"].assign(
        code=pd.Categorical(["01", "1"] * 20),
        name=["=1+1", '-"a",\nb', "Total", "@x"] * 10,
        nothing=None,
        tiny=1e-300,
        phone=["+372 5123 4567;0451-86402913", "p1"] * 20,
        address="和平路 1－23 号",
    )
    tables = make_tables(**frames)
    write_tables(tables, tmp_path, format)
    assert read_tables(tmp_path) == tables


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    write_tables(build(enterprises={"enterprise_id": ["a"], "name": "=1+1"}), tmp_path, "csv")
    assert '"\'=1+1"' in (tmp_path / "enterprises.csv").read_text()


def test_tables_are_never_written_over(tmp_path):
    (tmp_path / "events.xlsx").write_text("mine")
    with pytest.raises(UserError, match=r"already holds events\.xlsx"):
        write_tables(build(), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["events.xlsx"]


def test_clean_files_need_no_optional_library(tmp_path):
    write_tables(make_tables(**toy(20)), tmp_path, "csv")
    code = (
        "import sys; from gnn_tax.tables.folder import read_tables; read_tables(sys.argv[1]);"
        "assert not {'python_calamine', 'torch', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
