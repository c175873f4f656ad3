"""The examples of each page run in order, in one folder, at a small size.

A `python` block is executed, a `bash` block is run line by line, and a block marked `file=PATH` is saved there.
An `sh` block needs Neo4j, Slurm or hours, so its `gnn-tax` commands are only composed.
"""

import os
import pkgutil
import re
import subprocess
from pathlib import Path

import pytest

from gnn_tax.runs.folder import find_runs, open_run
from gnn_tax.sources.simulator import Simulated
from gnn_tax.tables.write import write_tables

ROOT = Path(__file__).parents[2]
SMALL = 2000
# The pages that have examples, and how many finished runs each leaves.
RUNS = {
    "README.md": 9,
    "docs/architecture.md": 0,
    "docs/datasets.md": 4,
    "docs/features.md": 7,
    "docs/gnns.md": 4,
    "docs/inputs.md": 1,
    "docs/models.md": 1,
    "docs/papers.md": 6,
    "docs/python.md": 4,
    "docs/report.md": 3,
    "docs/results.md": 2,
    "docs/samples.md": 1,
    "docs/training.md": 10,
    "docs/tutorial.md": 2,
}
CHEAPER = {
    r"data\.enterprises=\d{5,}": f"data.enterprises={SMALL}",
    r"seed=0,1,2\S*": "seed=0",
    r"^train data\S+$": r"\g<0> model.steps=12",
    r"model=(sage|gnn)\b": r"\g<0> model.max_steps=3",
    r"^train model=lightgbm_strong": r"\g<0> model.max_trees=20 model.members=1",
    r"^explain run=runs/own\S*": r"\g<0> candidates=2 background=2 contact_weight=false",
    # One sweep cannot shorten two different models, so a quick one stands in for them.
    r"contagion,lightgbm_strong|(?<=reference=)contagion": "logistic",
}
EXPORT = "企业名称,统一社会信用代码,成立日期,电话\n甲商贸有限公司,A,2010-01-01,13904510001\n"
# What the docs of each release have shown, and so must keep working.
SHOWN = {
    "gnn_tax": "Context FeatureSet Fitted Model Run TaskSettings find_runs fit hetero_data open_run prepare train"
    " Context.log Fitted.predict Fitted.raw_scores Model.cpu_only Model.fit Model.load Model.save Model.score"
    " Run.fitted Run.predict Run.predictions Run.source Task.frame Task.hetero_data Task.loader from_pyg record",
    "gnn_tax.baselines.zheng_li": "LightGBM",
    "gnn_tax.errors": "UserError",
    "gnn_tax.evaluation.metrics": "pr_auc",
    "gnn_tax.evaluation.paired": "paired_difference",
    "gnn_tax.explain.explanation": "explain",
    "gnn_tax.features.inputs": "Inputs.attributes Inputs.frame Inputs.snapshot",
    "gnn_tax.features.operations": "adjacency event_counts keeps_own_events_out sum_over_related sum_over_walks",
    "gnn_tax.inspection.summary": "summarise",
    "gnn_tax.models.encoding": "FrameEncoder",
    "gnn_tax.models.gnn": "GNN",
    "gnn_tax.report.options": "Options",
    "gnn_tax.report.output": "write_report",
    "gnn_tax.samples.rows": "Rows.by_day",
    "gnn_tax.sources.base": "Source.fingerprint Source.load Source.stamp file_stamps",
    "gnn_tax.sources.folder": "Folder",
    "gnn_tax.sources.simulator": "Simulated",
    "gnn_tax.sources.smesd": "Smesd",
    "gnn_tax.sources.uci_credit": "UciCredit",
    "gnn_tax.tables.build": "make_tables",
    "gnn_tax.tables.folder": "read_tables",
    "gnn_tax.tables.write": "write_tables",
    "gnn_tax.testing": "check_model model_checks",
}


def blocks(page):
    return re.findall(r"```(\S+)(?: file=(\S+)| \S+)?\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def shrink(command):
    """The same command on fewer enterprises, seeds, steps, trials and resamples."""
    for pattern, cheaper in CHEAPER.items():
        command = re.sub(pattern, cheaper, command)
    verb = command.split()[0]
    if verb in ("train", "tune") and not re.search(r"data(\.enterprises)?=", command):
        command += f" data.enterprises={SMALL}"
    if verb == "tune" and "trials=" not in command:
        command += " trials=2"
    if verb == "report":
        command += " resamples=100" if "figures=" in command else " resamples=100 figures=[]"
    return command


def shape(text):
    """The words and whole numbers of each line. Scores and times differ between machines."""
    return [re.sub(r"[-+−]?\d+\.\d+", "#", line).split() for line in text.splitlines()]


class Shell:
    """Does what a reader would with the lines of a `bash` block, and keeps what they print."""

    def __init__(self, cli, monkeypatch, request, placeholders):
        self.cli, self.monkeypatch, self.request, self.placeholders = cli, monkeypatch, request, placeholders
        self.printed = ""
        self.skipped = 0  # runs on real data

    def run(self, line):
        match line.partition(" #")[0].split():
            case ["gnn-tax", _, "data=smesd" | "data=uci_credit", *_] if not os.environ.get("GNN_TAX_DATA"):
                self.skipped += 1
            case ["gnn-tax", *arguments]:
                self.printed += self.cli(self.fill(shrink(" ".join(arguments)))).out
            case ["make", "demo"]:
                dry_run = ["make", "--dry-run", "--old-file=.venv/.ready", "demo", "ARGS="]  # not those of `make test`
                recipe = subprocess.run(dry_run, cwd=ROOT, capture_output=True, text=True, check=True).stdout
                self.run(re.search(r"gnn-tax train .*", recipe)[0])
            case ["make", target]:
                assert re.search(rf"^make {target}\b", (ROOT / ".ci/run").read_text(), re.MULTILINE)
            case ["source", ".venv/bin/activate"]:
                assert "VENV ?= .venv\n" in (ROOT / "Makefile").read_text()
            case ["tensorboard", "--logdir", folder]:
                assert list(Path(folder).rglob("events.out.tfevents.*"))
            case ["export", "PYTHONPATH=."]:
                self.monkeypatch.syspath_prepend(Path.cwd())
            case ["head", "-n", count, file]:
                self.printed += "".join(Path(file).read_text("utf-8").splitlines(keepends=True)[: int(count)])
            case _:
                pytest.fail(f"No way to test this line: {line}")

    def fill(self, command):
        if "data=smesd" in command:
            command += f" data.path='{self.request.getfixturevalue('real_data')}/smesd'"
        if "UCI_FOLDER" in command:
            command = command.replace("UCI_FOLDER", f"'{self.request.getfixturevalue('real_data')}/uci-credit'")
        if "RUN_FOLDER" in command:
            command = command.replace("RUN_FOLDER", str(next(Path("runs/demo").glob("contagion-*"))))
        for placeholder, value in self.placeholders.items():
            command = re.sub(rf"(?<==){placeholder}\b", f"'{value}'", command)
        return command


@pytest.fixture(scope="module")
def placeholders(tmp_path_factory):
    folder, export = tmp_path_factory.mktemp("tables"), tmp_path_factory.mktemp("export")
    tables = Simulated(enterprises=SMALL).load()
    write_tables(tables, folder)
    (export / "export.csv").write_text(EXPORT, "utf-8")
    enterprises = tables.enterprises.to_pandas()
    oldest = enterprises[enterprises.closed.isna()].sort_values("founded").enterprise_id.iloc[0]
    return {"MY_FOLDER": folder.as_posix(), "MY_EXPORT": export.as_posix(), "ID": oldest}


@pytest.mark.parametrize("page", RUNS)
def test_the_examples_run(cli, monkeypatch, request, placeholders, page):
    shell, names = Shell(cli, monkeypatch, request, placeholders), {}
    for language, file, code in blocks(page):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(code)
        elif language == "python":
            exec(code.replace("enterprises=20000)", f"enterprises={SMALL})"), names)
        elif language == "bash":
            for line in code.splitlines():
                shell.run(line)
        elif language == "sh":
            for arguments in re.findall(r"^gnn-tax (.*)", code, re.MULTILINE):
                with pytest.raises(SystemExit, match=r"^0$"):
                    cli(f"{arguments} --cfg job")
        elif language == "text" and page == "docs/tutorial.md":
            assert [line for line in shape(code) if line not in shape(shell.printed)] == []
    if page == "docs/gnns.md":
        table = Path("runs/own/report/results.csv").read_text("utf-8")
        assert all(name in table for name in ("lightgbm_strong", "GeneralConv", "my_net.Net", "my_sage"))
        assert not Path("runs/own/report/not_counted.csv").exists()
    if page == "docs/features.md":
        assert len(blocks(page)[1][2].splitlines()) == 10
        gains = Path("runs/features/report/graph_features.md").read_text("utf-8")
        assert re.search(r"\| my_features.exposure \| [\d.]+ \| own history \| \W+0\.\d+ \[.*\] *\W* \| 2 \|", gains)
    Path("runs").mkdir(exist_ok=True)
    assert len([open_run(folder) for folder in find_runs("runs")]) == RUNS[page] - shell.skipped


def test_a_network_takes_20_lines_and_a_loop_25():
    network, loop = [code for language, _, code in blocks("docs/gnns.md") if language == "python"][:2]
    assert "edge_attr_dict" in network and len(network.splitlines()) <= 20
    assert "gnn_tax.record" in loop and len(loop.splitlines()) <= 25


def test_every_page_with_examples_is_run():
    pages = [path.relative_to(ROOT).as_posix() for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]]
    assert {page for page in pages if any(block[0] in ("python", "bash", "sh") for block in blocks(page))} == set(RUNS)


def test_the_readme_links_to_files_that_exist():
    links = re.findall(r"\]\((?!http)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).exists()] == []


def test_the_architecture_page_names_files_that_exist_and_draws_every_package():
    paths = re.findall(r"`([\w/]+/[\w.]*)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    in_repository = [path for path in paths if path.startswith(("gnn_tax/", "baselines/", "conf/", "tests/"))]
    assert [path for path in in_repository if "NAME" not in path and not (ROOT / path).exists()] == []
    picture = (ROOT / "docs/images/architecture.svg").read_text("utf-8")
    packages = {path.parent.name for path in ROOT.glob("gnn_tax/*/__init__.py")} - {"conf"}
    assert {name for name in packages if f"{name}/" not in picture} == set()


def test_the_reference_shows_every_command_and_study():
    page = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    configs = [*ROOT.glob("conf/*.yaml"), *ROOT.glob("conf/experiment/*.yaml")]
    assert [path.name for path in configs if path.relative_to(ROOT).as_posix() not in page] == []


@pytest.mark.parametrize("module", SHOWN)
def test_every_name_that_the_docs_have_shown_still_imports(module):
    for name in SHOWN[module].split():
        pkgutil.resolve_name(f"{module}:{name}")
