import subprocess
import sys

import pytest

from gnn_tax.commands.help import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_an_example_and_its_settings(cli, name):
    assert name in cli("--help").out
    text = cli(f"{name} --help").out
    assert text.count(f"gnn-tax {name} ") > 1
    assert "Settings, with their defaults" in text


def test_help_imports_nothing_heavy():
    code = "import sys; from gnn_tax.commands.main import main; main(['train', '--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert not {"numpy", "hydra", "rich", "torch"} & set(modules)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "trian is not a command"),
        ("train model=nope", "model=nope is unknown. Choose from"),
        ("train +experiment=nope", "experiment=nope is unknown"),
        ("train experiment=demo", "+experiment=demo"),
        ("train modle=sage", "Did you mean model?"),
        ("train model=gnn model.layer_args.heads=2", "as in +model.layer_args.heads=VALUE"),
        ("train model=lightgbm model.tress=3", "Did you mean model.trees?"),
        ("train -m seed=0,1 task.zzz=3", "task has: target, horizon"),
        ("train +colour=red", "colour is not a setting"),
        ("train seed=abc", "seed=abc must be a whole number"),
        ("train seed=-1", "seed=-1 must be greater than or equal to 0"),
        ("train seed=0,1", "--multirun"),
        ("train seed", "Cannot read seed"),
        ("train --seed=1", "KEY=VALUE"),
        ("train features.links=phone", "must be a list"),
        ("train task.horizon=soon", "task.horizon=soon is not a period"),
        ("train false_alarm_rate=5", "false_alarm_rate=5 must be"),
        ("train data=tables", "data.path is required"),
        ("train model=lightgbm data=tables data.path=nowhere", "nowhere"),
        ("train -cd nowhere", "nowhere is not a folder"),
        ("train hydra/launcher=parallel", "Add -m"),
        ("train RULE hydra.run.dir=own/model/rule.yaml", "a run needs a folder"),
        ("train RULE model.noise=loud", "model.noise=loud must be a number"),
        ("train RULE +model.depth=3", "Its settings are noise, trouble, shape"),
        ("train RULE model._target_=absent.Thing", "PYTHONPATH"),
        ("train RULE model._target_=os.getcwd", "is not a subclass of"),
        ("train RULE device=tpu", "device=tpu is not available"),
        ("predict out=a.csv", "run is required"),
        ("predict run=. out=a.csv", "is not a run folder"),
        ("predict run=. out=a.pdf", ".csv, .xlsx, .parquet"),
        ("predict run=. out=a.csv as_of=tomorrow", "is not a date"),
        ("tune RULE +hydra.job.env_set.A=1", "Only train reads"),
        ("tune RULE trials=0", "trials=0 must be greater than or equal to 1"),
        ("tune RULE ~model.search", "nothing to search"),
        ("tune RULE model.search.noise.low=0", "above zero for a log scale"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(cli, rule, tmp_path, line, message):
    error = cli(line.replace("RULE", rule), status=1).err.partition("Error: ")[2]
    assert message in error
    assert len(error) < 400
    assert [path.name for path in tmp_path.iterdir()] == ["own"]
