"""Tables that keep to the rules and are still unusual."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import HeteroData

from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.runs.folder import open_run
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.tables.build import make_tables
from gnn_tax.tasks.task import prepare
from tests.commands.files import write_csv
from tests.toy import TEST_DATE, dates, toy, with_labels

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
    bare = {"enterprises": frames["enterprises"][["enterprise_id"]], "labels": labels}
    bare["relations"] = frames["relations"].drop(columns="valid_from")
    write_csv("bare", bare)
    cli(f"train {model} data=tables data.path=bare device=cpu hydra.run.dir=run")
    risk = open_run("run").predict(None, device="cpu")
    assert len(risk) == 200 and risk.as_of.isna().all() and risk.score.nunique() > 1


def test_known_labels_can_be_chosen_by_the_targets_name():
    task = prepare(make_tables(**with_labels(toy())), FeatureSet(events=["tax_arrears"]), TaskSettings(horizon="1y"))
    assert task.inputs.schema.labels and not task.inputs.schema.events


@pytest.mark.parametrize("name", ["link.csv", "Links (1).csv", "links - 副本.xlsx", "links.csv.gz", "links.txt"])
def test_a_table_under_nearly_its_name_is_not_left_out_in_silence(cli, name):
    write_csv("data", toy(50))
    Path("data", name).touch()
    cli("export what=tables data=tables data.path=data out=beside")
    Path("data/links.csv").rename("data/links.csv.bak")
    assert "Save it as links.csv" in cli("export what=tables data=tables data.path=data out=alone", status=1).err
    Path("data", name).unlink()
    cli("export what=tables data=tables data.path=data out=without")


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        *(("enterprises", s) for s in ("%Y-%m-%d", "%Y-%m", "%Y年%m月", "%d-%b-%y", "%B %d, %Y", "%m/%d/%y", "%b %Y")),
        *(("events", s) for s in ("%Y%m%d", "%d.%m.%Y")),
        ("history", "%Y年%m月%d日"),
    ],
)
def test_dates_among_the_attributes_are_named_and_hidden(cli, rule, name, spelling):
    frames = toy()
    ended = dates(np.random.default_rng(0), len(frames[name]), "2021-01-01", "2022-12-31").strftime(spelling)
    frames[name]["ended_on"] = ended.where(np.arange(len(ended)) % 9 == 0)
    write_csv("data", frames)
    cli(f"train {rule} data.path=data hydra.run.dir=run")
    run = open_run("run")
    (dated,) = [caveat for caveat in run.record["caveats"] if "holds dates" in caveat]
    assert f"ended_on of {name}" in dated
    assert run.fitted().schema == prepare(make_tables(**toy())).inputs.schema


def test_features_are_exported_for_late_kinds_and_with_one_class(cli):
    dates = ["2018-01-01", "2019-01-01", "2020-01-01"]
    frames = {
        "enterprises": pd.DataFrame({"enterprise_id": ["a", "b"], "phone": "13912340001"}),
        "events": pd.DataFrame({"enterprise_id": ["b"], "kind": "audit", "date": "2019-06-01"}),
        "labels": pd.DataFrame({"enterprise_id": "a", "as_of": dates, "label": 0}),
    }
    write_csv("data", frames)
    data = "data=tables data.path=data task.horizon=1y"
    cli(f"export what=features {data} out=features.parquet")
    assert list(pd.read_parquet("features.parquet").f3_phone_audit_total) == [0, 0, 1]
    assert "needs both classes" in cli(f"train model=lightgbm {data}", status=1).err


def test_a_path_without_its_kind_of_data_gets_the_remedy(cli):
    assert "data=tables data.path=DIR" in cli("train data.path=somewhere", status=1).err
