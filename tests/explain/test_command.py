import pandas as pd
import pytest

from gnn_tax.commands.main import main
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.write import write_tables
from tests.toy import toy


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Ids hold a slash and names a formula."""
    root, frames = tmp_path_factory.mktemp("explain"), toy(300, signal="graph")
    for frame in frames.values():
        for column in frame.columns.intersection(["enterprise_id", "source_id", "target_id"]):
            frame[column] = "公司/" + frame[column]
    frames["enterprises"]["name"] = "=$1+$" + frames["enterprises"]["name"]
    write_tables(make_tables(**frames), root / "tables")
    settings = ["data=tables", f"data.path={root / 'tables'}", "model.steps=30", "device=cpu"]
    assert main(["train", *settings, f"hydra.run.dir={root / 'run'}"]) == 0
    return root / "run"


def test_explains_the_runs_own_test_score(run, capsys):
    riskiest = pd.read_parquet(run / "predictions.parquet").query("split == 'test'").nlargest(1, "score").iloc[0]
    assert main(["explain", f"run={run}", f"enterprise={riskiest['enterprise_id']}", "candidates=4"]) == 0
    printed = capsys.readouterr().out
    assert f"scores {riskiest['score']:.2%} on 2020-01-01" in printed and "Weight of a shared contact" in printed
    files = {path.name.rpartition("-")[2]: path for path in (run / "explain").iterdir()}
    assert {"explanation.txt", "subgraph.png", "columns.svg", "contact_weight.png", "contact_weight.csv"} < set(files)
    causes = pd.read_csv(files["causes.csv"])
    assert set(causes["type"]) == {"tie", "enterprise", "event"}
    assert not causes["description"].str.startswith("=").any()
    assert ((causes["score_without"] < riskiest["score"]) == (causes["effect"] > 0)).all()


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("enterprise=nobody", "nobody"),
        ("top=0", "top=0"),
        ("as_of=soon", "soon"),
        ("contact_weight=false", "enterprise="),
    ],
)
def test_a_mistake_is_a_short_message_and_writes_nothing(run, setting, named, capsys, tmp_path):
    assert main(["explain", f"run={run}", setting, f"out={tmp_path}"]) == 1
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith("Error: ") and named in last_line
    assert not list(tmp_path.iterdir())
