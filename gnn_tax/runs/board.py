"""A run's TensorBoard events. They are written without torch, which a tree model should not wait for."""

import secrets
import time
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.pr_curve.metadata import create_summary_metadata
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from gnn_tax.runs.job import Job, flatten_config, format_value

_THRESHOLDS = 501
_RESULTS = ("pr_auc", "roc_auc")


class Board:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._writer = RecordWriter((folder / f"events.out.tfevents.{int(time.time())}.gnn_tax").open("wb"))
        self._tags: set[str] = set()
        self._write(file_version="brain.Event:2")

    def scalar(self, tag: str, value: float, step: int) -> None:
        self._tags.add(tag)
        self._write(step=int(step), summary=Summary(value=[Summary.Value(tag=tag, simple_value=float(value))]))

    def hparams(self, job: Job) -> None:
        # TensorBoard averages the runs that share an id, and folders share names, get moved and are used again.
        trial_id = f"{job.folder.resolve().name}-{secrets.token_hex(4)}"
        self._write(summary=hparams_pb(hparams(job), trial_id=trial_id))

    def results(self, metrics: dict[str, dict[str, float]]) -> None:
        """A model that logged no validation curve of its own gets its one final point."""
        for tag, name in (("pr_auc", "pr_auc"), ("roc_auc", "roc_auc"), ("loss", "log_loss")):
            if f"validation/{tag}" not in self._tags:
                self.scalar(f"validation/{tag}", metrics["validation"][name], 0)
        for split, values in metrics.items():
            for name in _RESULTS:
                self.scalar(f"final/{name}_{split}", values[name], 0)

    def pr_curve(self, tag: str, labels: np.ndarray, scores: np.ndarray) -> None:
        bucket = (scores * (_THRESHOLDS - 1)).astype(np.int64)
        true, false = (
            np.bincount(bucket[labels == label], minlength=_THRESHOLDS)[::-1].cumsum()[::-1] for label in (1, 0)
        )
        # [6, thresholds], in the order that the plugin reads.
        curve = np.stack(
            [true, false, false[0] - false, true[0] - true, true / np.maximum(true + false, 1), true / true[0]]
        )
        metadata = create_summary_metadata(tag, "Calibrated scores", _THRESHOLDS)
        value = Summary.Value(tag=tag, metadata=metadata, tensor=make_tensor_proto(curve.astype(np.float32)))
        self._write(summary=Summary(value=[value]))

    def close(self) -> None:
        self._writer.close()

    def _write(self, **fields: Any) -> None:
        self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._writer.flush()


def hparams(job: Job) -> dict[str, Any]:
    """The same keys for every model and data set, whose own settings share one text column each."""
    settings = flatten_config(job.config)
    table = {group: settings[f"{group}.name"] for group in ("model", "features", "data", "protocol")}
    table["seed"] = settings["seed"]
    for group in ("model", "features", "data", "task"):
        own = {
            key: value for key, value in flatten_config(job.config[group]).items() if key not in ("name", "_target_")
        }
        # TensorBoard shows the first five columns of the alphabet, and these long ones should come after.
        table[f"settings.{group}"] = " ".join(f"{key}={format_value(value)}" for key, value in own.items())
    for key in job.swept:
        if not key.endswith((".name", "._target_")):
            value = settings.get(key, "")
            table[key] = value if isinstance(value, int | float) else format_value(value)
    return table
