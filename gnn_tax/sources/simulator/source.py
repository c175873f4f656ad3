"""The simulator's settings, and the order of its steps."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.sources.base import Source
from gnn_tax.sources.simulator.economy import draw_economy
from gnn_tax.sources.simulator.firms import draw_firms
from gnn_tax.sources.simulator.register import write_register
from gnn_tax.sources.simulator.ties import draw_ties
from gnn_tax.sources.simulator.years import Years
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.limits import MAX_ENTERPRISES, require_memory
from gnn_tax.tables.schema import Tables

SIZES = (100, MAX_ENTERPRISES)
BYTES_PER_ENTERPRISE = 700  # at the peak
STRONGEST = 5.0


@dataclass(frozen=True)
class Simulated(Source):
    """An invented province, observed from January 2014 to June 2021.

    `contagion` scales how far one firm's default harms the firms tied to it, and `shared_causes` how far
    tied firms have hidden causes in common. With both at zero, neighbours carry no signal.
    """

    enterprises: int = 100_000
    seed: int = 0
    contagion: float = 1.0
    shared_causes: float = 1.0

    def __post_init__(self) -> None:
        for name, kind, low, high in [
            ("enterprises", int, *SIZES),
            ("seed", int, 0, math.inf),
            ("contagion", float, 0, STRONGEST),
            ("shared_causes", float, 0, STRONGEST),
        ]:
            value = getattr(self, name)
            is_number = isinstance(value, int | float | np.integer) and not isinstance(value, bool)
            if not (is_number and math.isfinite(value) and low <= value <= high and kind(value) == value):
                noun = "a whole number" if kind is int else "a number"
                raise UserError(f"data.{name} must be {noun} from {low:,} to {high:,}, not {value!r}.")
            # 1e6 and 1000000 are one province, with one fingerprint.
            object.__setattr__(self, name, kind(value))

    def load(self) -> Tables:
        work = f"Simulating {self.enterprises:,} enterprises"
        require_memory(self.enterprises * BYTES_PER_ENTERPRISE, work, "Lower data.enterprises")
        return replace(make_tables(**self._register()), simulated=True)

    def _register(self) -> dict[str, pa.Table]:
        # A stream for each step: the strengths change what befalls the firms, but not who they are.
        streams = np.random.default_rng(self.seed).spawn(5)
        economy = draw_economy(streams[0])
        firms = draw_firms(streams[1], self.enterprises, economy)
        ties = draw_ties(streams[2], firms)
        outcome = Years(streams[3], economy, firms, ties, self.contagion, self.shared_causes).run()
        return write_register(streams[4], economy, firms, ties, outcome)

    def fingerprint(self) -> str:
        # NumPy does not promise the same draws from one release to the next.
        return digest(self, np.__version__, files=sorted(Path(__file__).parent.glob("*.py")))
