"""Run folders written by hand, so that a test decides the scores."""

import datetime
import json
import zlib

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

from gnn_tax.evaluation.metrics import evaluate


def write_run(folder, model="lightgbm", seed=0, noise=1.0, year=2020, rows=1200, config=(), **record):
    """`noise` blurs the true risk, differently for each model and seed. `config` holds dotted settings."""
    rng = np.random.default_rng(year)
    risk = rng.normal(-2.5, 1.5, 2 * rows)
    labels = (rng.random(2 * rows) < expit(risk)).astype(np.int8)
    blur = np.random.default_rng([zlib.crc32(model.encode()), seed]).normal(size=2 * rows)
    raw, scores = expit(risk + noise * blur + 1), expit(risk + noise * blur)
    predictions = pd.DataFrame(
        {
            "enterprise_id": [f"e{index % rows}" for index in range(2 * rows)],
            "as_of": [datetime.date(year - 1, 1, 1)] * rows + [datetime.date(year, 1, 1)] * rows,
            "split": ["validation"] * rows + ["test"] * rows,
            "label": labels,
            "raw_score": raw,
            "score": scores,
        }
    )
    settings = {
        "seed": seed,
        "device": "auto",
        "data": {"name": "tables"},
        "task": {"test_date": None},
        "protocol": {"name": record.get("protocol", "temporal")},
        "features": {"name": "f1_f2_f3"},
        "model": {"name": model},
    }
    for key, value in dict(config).items():
        group, option = key.split(".")
        settings[group][option] = value
    defaults = {"format": 1, "key": "k", "fingerprint": "f", "versions": {}, "device": "cpu", "simulated": False}
    metrics = {
        split: evaluate(part.label, part.raw_score, part.score, 0.6) for split, part in predictions.groupby("split")
    }
    (folder / "model").mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    (folder / "run.json").write_text(
        json.dumps({**defaults, "protocol": "temporal", "caveats": [], "facts": {}, **record})
    )
    predictions.to_parquet(folder / "predictions.parquet")
    pd.DataFrame({"repeat_offender": risk > -1, "linked": rng.random(2 * rows) < 0.6}).to_parquet(
        folder / "slices.parquet"
    )
    seconds = {"prepare": 9.0, "fit": 2.0, "score": 0.5, "total": 11.5}
    (folder / "metrics.json").write_text(json.dumps({**metrics, "seconds": seconds}))
    return predictions
