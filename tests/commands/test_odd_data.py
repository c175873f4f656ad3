"""Tables that keep to the rules and are still unusual."""

import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData

from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.runs.folder import open_run
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.tables.build import make_tables
from gnn_tax.training.task import prepare
from tests.commands.files import write_csv
from tests.toy import TEST_DATE, toy, with_labels

NETWORKS = ["model=contagion model.steps=3 model.members=1", "model=hgt model.max_steps=2 model.channels=8"]


def renamed(frames, kinds):
    return frames | {name: frames[name].replace({"kind": kinds}) for name in ("links", "relations", "events")}


@pytest.mark.parametrize("model", NETWORKS)
def test_kinds_may_be_called_what_torch_and_pyg_call_other_things(cli, model):
    kinds = {"phone": "银行 a.b", "email": "has", "legal_person": "of", "owns": "training", "trust_breaking": "type"}
    write_csv("odd", renamed(toy(200), kinds))
    cli(f"train {model} data=tables data.path=odd device=cpu hydra.run.dir=run")
    enterprise = open_run("run").predictions().enterprise_id[0]
    cli(f"explain run=run enterprise={enterprise} candidates=1 background=2 contact_weight=false")
    cli("export what=graph data=tables data.path=odd as_of=2020-01-01 out=graph.pt")
    graph = HeteroData.from_dict(torch.load("graph.pt"))
    assert set(graph.node_types) == {"enterprise", "银行 a.b", "has", "of", "type", "tax_arrears"}
    assert graph.validate()


@pytest.mark.parametrize("kind", ["past_label_1", "event_kinds", "rev_owns"])
def test_a_kind_that_would_replace_a_part_of_the_graph_is_refused(kind):
    frames = toy(50)
    frames["relations"].loc[0, "kind"] = kind
    with pytest.raises(UserError, match=f"{kind}.*reserved"):
        make_tables(**frames)


@pytest.mark.parametrize("model", NETWORKS)
def test_the_largest_float_is_read_as_infinity_is(cli, model):
    scores = []
    for name, value in {"infinite": np.inf, "largest": np.finfo(float).max}.items():
        frames = toy(200)
        frames["enterprises"].loc[:5, "debt"] = [value, -value] * 3
        frames["relations"].loc[:5, "weight"] = frames["events"].loc[:5, "amount"] = value
        write_csv(name, frames)
        cli(f"train {model} data=tables data.path={name} device=cpu hydra.run.dir=run-{name}")
        scores.append(open_run(f"run-{name}").predictions().score)
    assert scores[0].equals(scores[1])


@pytest.mark.parametrize("model", NETWORKS)
def test_ids_relations_and_undated_labels_are_enough(cli, model):
    frames = with_labels(toy(200))
    labels = frames["labels"][frames["labels"]["as_of"] == TEST_DATE].drop(columns="as_of")
    bare = {"enterprises": frames["enterprises"][["enterprise_id"]], "relations": frames["relations"], "labels": labels}
    write_csv("bare", bare)
    cli(f"train {model} data=tables data.path=bare device=cpu hydra.run.dir=run")
    risk = open_run("run").predict(None, device="cpu")
    assert len(risk) == 200 and risk.as_of.isna().all() and risk.score.nunique() > 1


def test_known_labels_can_be_chosen_by_the_targets_name():
    task = prepare(make_tables(**with_labels(toy())), FeatureSet(events=["tax_arrears"]), TaskSettings(horizon="1y"))
    assert task.inputs.schema.labels and not task.inputs.schema.events
