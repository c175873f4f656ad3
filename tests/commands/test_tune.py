import itertools
import json
import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest

from gnn_tax.commands.config import compose
from gnn_tax.commands.help import CONF
from gnn_tax.runs.config import build_model
from gnn_tax.runs.folder import find_runs, open_run
from gnn_tax.runs.search_space import read_space, to_settings, with_settings
from tests.runs.models import Rule
from tests.toy import TEST_DATE


def trials(folder):
    return [
        (trial["settings"], trial["pr_auc"]) for trial in json.loads(Path(folder, "trials.json").read_text())["trials"]
    ]


def test_a_resumed_search_equals_an_undisturbed_one_and_train_reproduces_its_best(cli, rule):
    # Past ten trials the sampler leans on the earlier ones.
    command = cli(f"tune {rule} trials=13 out=whole").out
    cli(f"tune {rule} trials=12 hydra.run.dir=resumed")
    assert "Resuming after 12" in cli(f"tune {rule} trials=13 out=resumed").err
    assert trials("whole") == trials("resumed")
    first, *rest = trials("whole")
    assert len({settings["noise"] for settings, _ in rest}) == 12
    best = max(score for _, score in rest)
    assert best > first[1]

    cli(command.removeprefix("gnn-tax "))
    (run,) = map(open_run, find_runs("runs"))
    assert run.metrics["validation"]["pr_auc"] == pytest.approx(best)
    assert "another config" in cli(f"tune {rule} seed=1 out=whole", status=1).err


@pytest.mark.parametrize("finished", [0, 1, 11])
def test_a_search_stopped_inside_a_trial_resumes_to_an_undisturbed_one(cli, rule, monkeypatch, finished):
    """Nothing handles the interrupt on its way out, so the journal is left as a kill leaves it."""
    fits, fit = itertools.count(), Rule.fit

    def interrupted_fit(*arguments):
        if next(fits) == finished:
            raise KeyboardInterrupt
        fit(*arguments)

    monkeypatch.setattr(Rule, "fit", interrupted_fit)
    cli(f"tune {rule} trials=14 out=resumed", status=130)
    cli(f"tune {rule} trials=14 out=resumed")
    cli(f"tune {rule} trials=14 out=whole")
    assert len(trials("whole")) == 14
    assert trials("whole") == trials("resumed")


def test_a_config_at_fault_does_not_claim_the_folder_and_a_users_files_stay(cli, rule):
    assert "the rule broke" in cli(f"tune {rule} model.trouble=raise out=a", status=1).err
    cli(f"tune {rule} trials=1 out=a")
    Path("a/study.journal").unlink()
    assert "would be overwritten" in cli(f"tune {rule} trials=1 out=a", status=1).err


def test_test_rows_are_never_scored_and_their_labels_change_nothing(cli, rule, toy_folder, monkeypatch):
    days, score = set(), Rule.score
    monkeypatch.setattr(Rule, "score", lambda self, inputs, rows: days.update(rows.day) or score(self, inputs, rows))
    shutil.copytree(toy_folder, "other")
    events = pd.read_parquet("other/events.parquet")
    late = pd.to_datetime(events["date"]) >= TEST_DATE
    events.loc[late, "enterprise_id"] = events["enterprise_id"].sample(late.sum(), random_state=0).to_numpy()
    events.to_parquet("other/events.parquet")
    cli(f"tune {rule} trials=3 out=a")
    cli(f"tune {rule} data.path=other trials=3 out=b")
    assert trials("a") == trials("b")
    assert [pd.Timestamp(int(day), unit="D") for day in days] == [TEST_DATE - pd.DateOffset(years=1)]


@pytest.mark.parametrize("name", sorted(path.stem for path in (CONF / "model").glob("*.yaml")))
def test_each_model_takes_draws_from_its_search_space(name):
    config = compose("tune", [f"model={name}"])["model"]
    if not config.get("search"):
        pytest.skip("nothing to search")
    space, study = read_space(config), optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for _ in range(5):
        settings = to_settings(study.ask(space).params)
        model = build_model({"model": with_settings(config, settings)})
        assert all(getattr(model, key) == value for key, value in settings.items() if "." not in key)


def test_a_given_setting_is_fixed_and_a_failed_trial_is_recorded(cli, rule):
    space = "'+model.search.trouble={choices:[raise]}'"
    assert "failed (RuntimeError" in cli(f"tune {rule} model.noise=0.25 {space} trials=2 out=a").err
    assert set(trials("a")[1][0]) == {"shape.widths", "trouble"}
    assert "noise: 0.25\ntrouble: none" in Path("a/model/rule_tuned.yaml").read_text()
