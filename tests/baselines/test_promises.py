"""What every model in conf/model promises. A new YAML file joins this suite by being there."""

import functools
import json
from dataclasses import asdict

import numpy as np
import pytest
from hydra.utils import get_class

from gnn_tax.api import Context, Fitted, fit
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.testing import model_checks
from gnn_tax.testing.cases import FEATURE_SETS, most_tied, split_scores, task_of
from gnn_tax.testing.promises import PROMISES
from gnn_tax.testing.toy import with_bad_past
from tests.baselines.catalogue import NAMES, NETWORKS, build, config

every_model = pytest.mark.parametrize("name", NAMES)
CHECKS = [f"{name}[{case}]" for name, promise in PROMISES.items() for case in promise.cases]
NOT_PROMISED = {("mlp", "learns_from_graph[graph]")}


@functools.cache
def checks_of(name):
    return {str(check): check for check in model_checks(build(name), brief=build(name, brief=True))}


def fits_of(name):
    return checks_of(name)[CHECKS[0]].fits


@pytest.mark.parametrize(
    ("name", "check"), [(name, check) for name in NAMES for check in CHECKS if (name, check) not in NOT_PROMISED]
)
def test_it_keeps_the_public_promise(name, check):
    checks_of(name)[check]()


@every_model
def test_the_checks_of_leaks_had_scores_that_could_move(name):
    fits = fits_of(name)
    for case in ["attribute", "graph", "labels", *FEATURE_SETS]:
        assert fits.scores(case).nunique() > 1, case
    if name != "mlp":
        after = [fits.scores("graph", with_bad_past, enterprise) for enterprise in most_tied("graph")]
        assert any((scores != fits.scores("graph")).any() for scores in after), "the events reached nobody"


@every_model
def test_it_logs_its_training(name):
    fits_of(name).fitted("attribute")
    assert {"train/loss", "validation/pr_auc"} <= fits_of(name).logged["attribute"]


@every_model
def test_the_yaml_holds_the_defaults_of_the_class(name):
    settings, search = config(name)
    kind = get_class(settings.pop("_target_"))
    layer = {key: settings[key] for key in ("layer", "layer_args") if key in settings and name != "gnn"}
    assert asdict(kind(**layer)) == settings
    assert {parameter.split(".")[0] for parameter in search} <= set(settings)


@every_model
def test_every_setting_refuses_nonsense_at_once_by_name(name):
    kind = get_class(config(name)[0]["_target_"])
    for key, default in asdict(kind()).items():
        for value in ["nonsense", -1, np.nan, *([2.5, True] if type(default) is int else [])]:
            with pytest.raises(UserError, match=f"model.{key}"):
                kind(**{key: value})


@every_model
def test_numpys_scalars_become_pythons(name):
    kind = get_class(config(name)[0]["_target_"])
    defaults = asdict(kind())
    scalars = {key: np.array(value)[()] for key, value in defaults.items() if isinstance(value, int | float)}
    assert json.dumps(asdict(kind(**scalars))) == json.dumps(defaults)


@every_model
def test_an_unfitted_model_says_so(name, tmp_path):
    task = task_of("attribute")
    with pytest.raises(UserError, match="not fitted"):
        build(name).score(task.inputs, task.splits.test.rows)
    with pytest.raises(UserError, match="not fitted"):
        build(name).save(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.cuda
@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("case", ["attribute", "graph"])
def test_a_network_trains_on_the_gpu_and_scores_alike_on_the_cpu(name, case, tmp_path):
    import torch

    task = task_of(case)
    allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    model = fit(build(name), task, Context(device="cuda"))
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations + 100
    on_gpu = split_scores(model, task)
    if (name, case) != ("mlp", "graph"):
        assert roc_auc(task.splits.test.label, on_gpu) > 0.7
    model.save(tmp_path)
    for device in ("cpu", "cuda"):
        np.testing.assert_allclose(split_scores(Fitted.load(tmp_path, device), task), on_gpu, rtol=0, atol=1e-5)
