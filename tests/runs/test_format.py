"""A run folder of format 1, written out here so that no change to the package can change it too."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

from gnn_tax.runs.folder import find_runs, open_run
from gnn_tax.tables.build import make_tables

TASK = {"target": "tax_arrears", "horizon": None, "min_age": "1y", "observed_until": None, "test_date": None}
TASK |= {"as_of": None, "macro_lag": 0, "split_seed": 0}
FEATURES = {"f1": True, "f2": True, "f3": False, "own_events": True, "links": None, "events": None}
FEATURES |= {"shuffle_links": False, "shuffle_seed": 0, "window": None, "steps": 6}
SCHEMA = {"macro": {}, "attributes": {"capital": "number", "debt": "number"}, "age": False, "history": {}}
SCHEMA |= {"links": [], "relations": [], "events": {}, "labels": False, "dated": True}
FILES = {
    "config.yaml": {
        "seed": 0,
        "device": "auto",
        "false_alarm_rate": 0.05,
        "task": TASK,
        "data": {"name": "tables", "_target_": "gnn_tax.sources.folder.Folder", "path": "/gone", "layout": None},
        "protocol": {"name": "temporal"},
        "features": {"name": "f1_f2", **FEATURES},
        "model": {"name": "rule", "_target_": "tests.runs.models.Rule", "noise": 0.5},
    },
    "run.json": {
        "format": 1,
        "key": "0" * 64,
        "fingerprint": "1" * 64,
        "versions": {"code": "2" * 16, "gnn-tax": "0.1.0"},
        "device": "cuda",
        "simulated": False,
        "protocol": "temporal",
        "caveats": [],
        "facts": {},
    },
    "model/model.json": {
        "class": "tests.runs.models.Rule",
        "settings": {"noise": 0.5},
        "features": FEATURES,
        "task": TASK,
        "schema": SCHEMA,
        "calibration": {"slope": 2.0, "intercept": -1.0},
    },
    "model/weight.json": 0.0,
    "metrics.json": {"validation": {"pr_auc": 0.5}, "test": {"pr_auc": 0.25}, "seconds": {"total": 1.0}},
}


def test_a_folder_of_format_1_opens_and_predicts(tmp_path):
    (tmp_path / "model").mkdir()
    for name, content in FILES.items():
        (tmp_path / name).write_text((yaml.safe_dump if name.endswith("yaml") else json.dumps)(content))
    assert find_runs(tmp_path) == [tmp_path]
    run = open_run(tmp_path)
    assert run.metrics["test"]["pr_auc"] == 0.25
    data = make_tables(enterprises=pd.DataFrame({"enterprise_id": ["a", "b"], "debt": [0.0, 1.0], "capital": 1.0}))
    risk = run.predict("2021-01-01", data)
    assert list(risk.enterprise_id) == ["b", "a"]
    assert risk.score.to_numpy() == pytest.approx(expit(np.array([1.0, -1.0])))
