"""Each ready study expands to the jobs that its name promises, and each job's model can be built."""

import pytest
from hydra.utils import instantiate

from gnn_tax.commands.config import CommandLine, resolve_config
from gnn_tax.commands.sweep import expand_sweep, sweep_config
from gnn_tax.features.feature_set import BUILT_IN
from gnn_tax.sources.simulator import Simulated
from tests.baselines.catalogue import NAMES

LAYERS = ["sage", "gat", "rgcn", "han", "hgt", "gatv2", "transformer", "gine"]
SEQUENCE_STUDY = {"cnn", "resnet", "lstm", "seq2seq", "random_forest", "svm", "logistic", "lightgbm"}


def jobs(study):
    line = CommandLine("train", [f"+experiment={study}", "seed=0", "data.enterprises=2000"])
    configs = [resolve_config(line.compose(overrides)) for overrides in expand_sweep(line, sweep_config(line))]
    for config in configs:
        instantiate({key: value for key, value in config["model"].items() if key not in ("name", "search")})
    return configs


@pytest.mark.parametrize(
    ("study", "group", "key", "expected"),
    [
        ("all_models", "model", "name", set(NAMES)),
        ("sequence_models", "model", "name", SEQUENCE_STUDY),
        ("gnns", "model", "name", {"contagion", "mlp", "lightgbm_strong", *LAYERS}),
        ("feature_sets", "features", "name", {"f1_f2", "f3", "f1_f3", "f2_f3", "f1_f2_f3", "f1_f2_own"}),
        ("protocols", "protocol", "name", {"temporal", "paper"}),
        ("backtest", "task", "test_date", {"2018-01-01", "2019-01-01", "2020-01-01"}),
        ("imbalance", "model", "resampler", {None, "enn", "tomek", "smote", "borderline_smote"}),
    ],
)
def test_a_study_covers_its_subject(study, group, key, expected):
    assert {config[group].get(key) for config in jobs(study)} == expected


def test_the_links_study_leaves_out_each_kind_that_the_simulator_has():
    tables = Simulated(enterprises=500).load()
    kinds = set(tables.links["kind"].to_pylist()) | set(tables.relations["kind"].to_pylist())
    features = [config["features"] for config in jobs("links")]
    assert {frozenset(arm["links"]) for arm in features if arm["links"]} == {frozenset(kinds - {k}) for k in kinds}
    assert any(arm["shuffle_links"] for arm in features) and not all(arm["own_events"] for arm in features)


def test_the_study_of_graph_features_has_each_arm_for_both_models():
    arms = {
        (config["model"]["name"], *(str(config["features"][key]) for key in ("extra", "f3_ties", "shuffle_links")))
        for config in jobs("graph_features")
    }
    expected = [(str([name]), "False", "False") for name in BUILT_IN] + [("['all']", "False", "True")]
    expected += [(extra, ties, "False") for extra in ("[]", "['all']") for ties in ("True", "False")]
    assert arms == {(model, *arm) for model in ("lightgbm_strong", "contagion") for arm in expected}
