import html
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score, brier_score_loss

from gnn_tax.errors import UserError
from gnn_tax.output import figures as style
from gnn_tax.report.options import Options
from gnn_tax.report.output import write_report
from gnn_tax.report.terminal import print_summary
from tests.report.folders import write_run

TABLES = ("results", "differences", "slices", "decisions")
MARKED = {"simulated": True, "protocol": "paper", "caveats": ["Links are undated."]}
MARKS = ("SIMULATED", "protocol=paper", "Links are undated.", "cap=500")
AWKWARD = r"=1+<b>x</b>|50%_$a^{2}$&\input"


def report(root, out=None, **options):
    return write_report([root], out or root / "report", Options(**{"resamples": 100, "figures": (), **options}))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep")
    for seed in range(2):
        write_run(root / f"ours{seed}", AWKWARD, seed, 0.5, **MARKED)
        write_run(root / f"trees{seed}", "lightgbm", seed, 0, facts={"row_cap": 500, "step_cap": None}, **MARKED)
    search = pd.DataFrame({"stage": [1, 1, 2], "weight": [1, 2, 1.5], "pr_auc": [0.2, 0.3, 0.4]})
    search.to_csv(root / "trees0" / "model" / "weight_search.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(style.STYLE, "svg.fonttype", "none")  # keeps the figures' words readable to the tests
        report(root, figures=("svg", "pdf"))
    return root


def read(sweep, name):
    return (sweep / "report" / name).read_text("utf-8")


def test_the_csv_holds_scikit_learns_figures(sweep):
    frames = [
        pd.read_parquet(sweep / f"ours{seed}" / "predictions.parquet").query("split == 'test'") for seed in (0, 1)
    ]
    areas = pd.Series([average_precision_score(one.label, one.raw_score) for one in frames])
    row = pd.read_csv(sweep / "report" / "results.csv").iloc[0]
    assert (row.pr_auc, row.pr_auc_sd, row.chance) == pytest.approx((areas.mean(), areas.std(), frames[0].label.mean()))
    assert row.brier == pytest.approx(sum(brier_score_loss(one.label, one.score) for one in frames) / 2)


def test_every_table_and_figure_carries_the_marks(sweep):
    figures = ("ablation", "pr", "roc", "calibration", "confusion", "slices", "weight_search")
    names = [f"{table}.{suffix}" for table in TABLES for suffix in ("md", "tex")]
    for name in ["report.html", *names, *(f"figures/{figure}.svg" for figure in figures)]:
        assert [mark for mark in MARKS if mark not in read(sweep, name)] == [], name
    for table in TABLES:
        frame = pd.read_csv(sweep / "report" / f"{table}.csv")
        assert frame.simulated.all() and (frame.protocol == "paper").all()
        assert frame.notes.str.contains("undated").all()
        assert (frame.notes.str.contains("row_cap=500.", regex=False) == (frame.model == "lightgbm")).all()


def test_identical_seeds_get_no_spread(sweep):
    line = next(line for line in read(sweep, "results.md").splitlines() if line.startswith("| lightgbm"))
    assert "1 of 2" in line and "±" not in line
    assert "no evidence of stability" in read(sweep, "results.md")
    assert pd.read_csv(sweep / "report" / "results.csv").pr_auc_sd.isna().tolist() == [False, True]


def test_users_text_stays_text(sweep):
    assert "<b>" not in read(sweep, "report.html")
    assert AWKWARD in html.unescape(read(sweep, "report.html"))
    assert AWKWARD in html.unescape(read(sweep, "figures/roc.svg"))
    assert pd.read_csv(sweep / "report" / "results.csv").name[0] == f"'{AWKWARD}"
    assert r"=1+\<b\>x\</b\>\|50%\_\$a^{2}\$\&\\input" in read(sweep, "results.md")
    assert r"50\%\_\$a\textasciicircum{}\{2\}\$\&\textbackslash{}input" in read(sweep, "results.tex")
    assert read(sweep, "differences.tex").isascii()


def test_the_page_needs_no_other_file(sweep):
    addresses = re.findall(r'(?:src|href)="([^"]*)"', read(sweep, "report.html"))
    assert sum(address.startswith("data:image/svg") for address in addresses) == 7
    assert all(address.startswith(("data:", "#")) for address in addresses)


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_is_drawn_with_a_font_that_has_it():
    if not style._chinese_font():
        pytest.skip("no Chinese font is installed")

    def draw(declared):
        with style.paper_style(declared):
            style.render(Figure(), "电话", [], ["pdf", "svg"])

    draw("电话")
    with pytest.raises(UserWarning, match="missing from font"):
        draw("phone")


def test_a_new_report_replaces_only_the_old_one(tmp_path):
    write_run(tmp_path / "runs" / "a")
    write_run(tmp_path / "runs" / "b", "contagion")
    out = tmp_path / "out"
    report(tmp_path / "runs", out)
    (out / "notes.md").write_text("mine")
    report(tmp_path / "runs" / "a", out)
    assert not (out / "differences.csv").exists()
    (out / "differences.md").write_text("mine")
    with pytest.raises(UserError, match="no report wrote it"):
        report(tmp_path / "runs", out)
    assert (out / "notes.md").read_text() == (out / "differences.md").read_text() == "mine"


@pytest.mark.parametrize("roots", [["runs"], "runs"])
def test_paths_may_be_text_and_numbers_numpys(tmp_path, monkeypatch, roots):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "runs" / "a")
    write_report(roots, "paper", Options(resamples=np.int64(100), figures=[]))
    assert pd.read_csv("paper/runs.csv").folder.tolist() == ["runs/a"]


def test_notes_end_each_line_of_a_csv(sweep):
    assert {pd.read_csv(sweep / "report" / f"{table}.csv").columns[-1] for table in TABLES} == {"notes"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_undated_samples_without_a_positive_still_give_a_report(tmp_path):
    for model in ("contagion", "lightgbm"):
        frame = write_run(tmp_path / model, model, rows=20)
        frame.assign(label=0, as_of=None).to_parquet(tmp_path / model / "predictions.parquet")
    report(tmp_path, figures=["svg"])
    frame = pd.read_csv(tmp_path / "report" / "results.csv")
    assert frame.pr_auc.isna().all() and (frame.as_of == "undated").all()


def test_the_summary_is_marked_and_lists_what_is_missing(sweep, tmp_path, capsys):
    print_summary([sweep / "ours0", sweep / "ours1", sweep / "trees0", tmp_path / "never_started"])
    printed = capsys.readouterr().out
    expected = pd.read_csv(sweep / "report" / "results.csv").iloc[0]
    assert f"{expected.pr_auc:.3f} ± {expected.pr_auc_sd:.3f}" in printed
    assert all(text in printed for text in (*MARKS, AWKWARD, "never_started"))


def test_a_narrow_terminal_cuts_no_figure(sweep, tmp_path, capsys, monkeypatch):
    report(sweep, tmp_path / "wide")
    wide = set(re.findall(r"\d\.\d{4}", capsys.readouterr().out))
    monkeypatch.setattr("gnn_tax.output.terminal._PIPE_WIDTH", 70)
    report(sweep, tmp_path / "narrow")
    narrow = capsys.readouterr().out
    assert set(re.findall(r"\d\.\d{4}", narrow)) == wide
    assert "…" not in narrow


def test_the_summary_imports_nothing_heavy():
    code = "import sys, gnn_tax.report.terminal; print({'matplotlib', 'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
