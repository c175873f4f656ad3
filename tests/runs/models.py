"""Models that stand for a user's own: quick, seeded, and able to fail in each way."""

import json
import os
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gnn_tax.models.base import Model
from gnn_tax.output.files import atomic_write

_ENVIRONMENT = dict(os.environ)  # read once, as CUDA and OpenMP do
_KEPT = []


@dataclass
class Rule(Model):
    """Scores by the `debt` column, plus `noise` times another. While a file `hang` exists, `trouble=hang` waits."""

    noise: float = 0.5
    trouble: str = "none"
    shape: dict = field(default_factory=dict)

    cpu_only = True

    def fit(self, inputs, train, validation, context):
        if self.trouble == "raise":
            raise RuntimeError("the rule broke")
        if self.trouble == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.trouble.startswith("SIG"):
            os.kill(os.getpid(), signal.Signals[self.trouble])
        if self.trouble == "hang" and Path("hang").exists():
            Path("hanging").write_text(str(os.getpid()))
            time.sleep(120)
        self.weight = self.noise * (1 + np.random.default_rng(context.seed).random())
        context.log("train/loss", self.weight, 1)
        context.facts["weight"] = np.float32(self.weight)

    def score(self, inputs, rows):
        frame = inputs.attributes(rows)
        return 1 / (1 + np.exp(-(frame["f2_debt"] + self.weight * np.sin(frame["f2_capital"].fillna(0)))))

    def save(self, folder):
        (folder / "weight.json").write_text(json.dumps(self.weight))

    def load(self, folder, device):
        self.weight = json.loads((folder / "weight.json").read_text())


@dataclass
class Probe(Rule):
    """Writes its process and environment to `started/SEED`, then waits while a file `hold/SEED` exists."""

    megabytes: int = 0  # that seed 1 takes for the rest of the process, as an import does

    cpu_only = False

    def fit(self, inputs, train, validation, context):
        _KEPT.append(np.ones(self.megabytes * 2**20 * (context.seed == 1), np.uint8))
        Path("started").mkdir(exist_ok=True)
        with atomic_write(Path("started", str(context.seed))) as partial:
            partial.write_text(json.dumps(_ENVIRONMENT | {"pid": os.getpid()}))
        while Path("hold", str(context.seed)).exists():
            time.sleep(0.05)
        super().fit(inputs, train, validation, context)


@dataclass
class Unsteady(Rule):
    """Its log-odds move by up to `size` with the `cause`: the `batch`, the `order` or `dropout`."""

    cause: str = "batch"
    size: float = 0.05

    def score(self, inputs, rows):
        self.calls = getattr(self, "calls", 0) + 1
        shifts = {"batch": len(rows) > 64, "order": np.arange(len(rows)) % 2, "dropout": self.calls}
        odds = 1 / (1 / super().score(inputs, rows) - 1) * np.exp(self.size * shifts[self.cause] - 6)
        return (odds / (1 + odds)).astype(np.float32)
