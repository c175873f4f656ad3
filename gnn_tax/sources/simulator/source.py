"""The simulator's settings, and the order of its steps."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from gnn_tax.hashing import digest
from gnn_tax.settings import Whole
from gnn_tax.sources.base import Source
from gnn_tax.sources.simulator.economy import draw_economy
from gnn_tax.sources.simulator.population import draw_population
from gnn_tax.sources.simulator.register import write_register
from gnn_tax.sources.simulator.ties import draw_ties
from gnn_tax.sources.simulator.years import Years
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.limits import MAX_ENTERPRISES, require_memory
from gnn_tax.tables.schema import Tables

BYTES_PER_ENTERPRISE = 700  # at the peak
Strength = Annotated[float, Field(ge=0, le=5, allow_inf_nan=False)]


@dataclass(frozen=True)
class Simulated(Source):
    """An invented province, observed from January 2014 to June 2021.

    The two strengths change who defaults and who closes, but not the enterprises, their real ties or the expected
    number of events. With both at zero, neighbours carry no signal. The same settings and the same NumPy release give
    the same tables.

    Args:
        enterprises: How many are ever registered, from 100 to 20 million. About 2,000 give every year enough arrears to
            train.
        seed: Chooses the province: a whole number from 0. The model's `seed` is separate.
        contagion: How far a default harms the enterprises tied to the defaulter, from 0 to 5.
        shared_causes: How far tied enterprises have hidden causes in common, from 0 to 5.
    """

    enterprises: Annotated[int, Field(ge=100, le=MAX_ENTERPRISES)] = 100_000
    seed: Whole = 0
    contagion: Strength = 1.0
    shared_causes: Strength = 1.0

    def load(self) -> Tables:
        work = f"Simulating {self.enterprises:,} enterprises"
        require_memory(self.enterprises * BYTES_PER_ENTERPRISE, work, "Lower data.enterprises")
        return replace(make_tables(**self._register()), simulated=True)

    def _register(self) -> dict[str, pa.Table]:
        # A stream for each step: the strengths change what befalls the enterprises, but not who they are.
        streams = np.random.default_rng(self.seed).spawn(5)
        economy = draw_economy(streams[0])
        population = draw_population(streams[1], self.enterprises, economy)
        ties = draw_ties(streams[2], population)
        outcome = Years(streams[3], economy, population, ties, self.contagion, self.shared_causes).run()
        return write_register(streams[4], economy, population, ties, outcome)

    def fingerprint(self) -> str:
        # NumPy does not promise the same draws from one release to the next.
        return digest(self, np.__version__, files=sorted(Path(__file__).parent.glob("*.py")))

    def stamp(self) -> object:
        return self  # There are no files to be written to.
