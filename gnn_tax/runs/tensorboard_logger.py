"""A run's TensorBoard events, through TensorBoard's own writer.

`torch.utils.tensorboard` and tensorboardX both import torch, which costs a tree model's run 1.6 s or more.
"""

import secrets
import time
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.pr_curve.metadata import create_summary_metadata
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto

from gnn_tax.runs.job import Job, flatten_config, format_value

_THRESHOLDS = 501


class TensorBoardLogger:
    """Writes one run's events into `folder`, which it creates."""

    def __init__(self, folder: Path) -> None:
        self._writer = EventFileWriter(str(folder), flush_secs=5)
        self._tags: set[str] = set()

    def log_scalar(self, tag: str, value: float, step: int) -> None:
        """Add a point to a curve.

        Args:
            tag: The curve's name, such as `train/loss`.
            value: The point's height.
            step: The training step, or the number of trees.
        """
        self._tags.add(tag)
        self._write(Summary(value=[Summary.Value(tag=tag, simple_value=float(value))]), int(step))

    def log_hparams(self, job: Job) -> None:
        """Add the row of `job` to the HParams table."""
        # TensorBoard averages the runs that share an id, and folders share names, get moved and are used again.
        trial_id = f"{job.folder.resolve().name}-{secrets.token_hex(4)}"
        self._write(hparams_pb(_hparams(job), trial_id=trial_id))

    def log_metrics(self, metrics: dict[str, dict[str, float]]) -> None:
        """Add the final `metrics` of each split. A model that logged no validation curve gets its one point."""
        for tag, name in (("pr_auc", "pr_auc"), ("roc_auc", "roc_auc"), ("loss", "log_loss")):
            if f"validation/{tag}" not in self._tags:
                self.log_scalar(f"validation/{tag}", metrics["validation"][name], 0)
        for split, values in metrics.items():
            for name in ("pr_auc", "roc_auc"):
                self.log_scalar(f"final/{name}_{split}", values[name], 0)

    def log_pr_curve(self, tag: str, labels: np.ndarray, scores: np.ndarray) -> None:
        """Add a precision-recall curve.

        Args:
            tag: The curve's name.
            labels: 0 or 1, `[num_samples]`.
            scores: Calibrated probabilities, `[num_samples]`.
        """
        # The plugin's own `pb` and `raw_data_pb` import TensorFlow.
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
        self._write(Summary(value=[value]))

    def close(self) -> None:
        """Write the events that are still queued, and close the file."""
        self._writer.close()

    def _write(self, summary: Summary, step: int = 0) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, summary=summary))


def _hparams(job: Job) -> dict[str, Any]:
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
