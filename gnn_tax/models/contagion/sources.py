"""What each enterprise shows to others."""

import torch
from torch import Tensor

from gnn_tax.models.contagion.records import Records

# Values are kept in whole multiples of this step. Their sums are then exact in float64, and when an enterprise's own
# part is taken out again, no trace of its events comes back to it.
_STEP = 2.0**-20


class Sources:
    def __init__(self, records: Records, profile: Tensor, codes: Tensor) -> None:
        self.row, self.profile, self.codes = records.row, profile, codes
        self.counts = records.counts.shape[1]
        # [records, columns]: the counts, then the details.
        self.said = (torch.cat([records.counts, records.details], 1) / _STEP).round_() * _STEP
        # Every other half-life, which is enough for the finer questions.
        self.brief = self.said[:, 1 : self.counts : 2].contiguous()

    def of(self, by_record: Tensor, node: Tensor) -> Tensor:
        return by_record.index_select(0, self.row.index_select(0, node))

    def spread(self, by_record: Tensor, source: Tensor, target: Tensor, size: int) -> Tensor:
        """Sums along edges, starting only from the few enterprises that have events."""
        row = self.row.index_select(0, source)
        edge = row.nonzero().flatten()
        sums = torch.zeros(size, by_record.shape[1], dtype=torch.float64, device=row.device)
        return sums.index_add_(0, target[edge], by_record.index_select(0, row[edge]).double())
