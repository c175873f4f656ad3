"""A sample as a series: the feature set at the last few dates."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnn_tax.console import track
from gnn_tax.features.attributes import lag_name
from gnn_tax.features.f3 import f3_values
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED, Period
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.samples.rows import Rows


@dataclass(frozen=True)
class SeriesLayout:
    """Where the steps lie. `history` brings its own; F1 and F3 are taken again every `spacing` before `as_of`.

    Args:
        steps: The length of a series.
        spacing: The period between the steps of F1 and F3, or None for undated samples.
        channels: For each value that changes over time, its column at each step, oldest first.
    """

    steps: int
    spacing: str | None
    channels: dict[str, list[str]]

    @classmethod
    def fit(cls, inputs: Inputs, train: Rows, spacing: str | None) -> "SeriesLayout":
        """The layout for a task.

        Args:
            inputs: The data, as the feature set shows it.
            train: The training samples. If any has no date, only `history` changes over time.
            spacing: The period between steps. None is the task's horizon, or a year.
        """
        steps = inputs.features.steps
        dated = bool((train.day != UNDATED).all())
        dynamic = [*(f"f1_{name}" for name in inputs.schema.macro), *inputs.f3_names] if dated else []
        channels = {name: [_back_name(name, back) for back in reversed(range(steps))] for name in dynamic}
        for name in inputs.schema.history:
            channels[lag_name(name, 1)] = [lag_name(name, lag) for lag in range(steps, 0, -1)]
        return cls(steps, (spacing or inputs.task.horizon or "1y") if dated else None, channels)

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        """The columns of `inputs` for `rows`, and for those of F1 and F3 also NAME_back1, NAME_back2 and so on."""
        frame = inputs.frame(rows)
        if self.spacing is None:
            return frame
        dated = Rows(rows.enterprise, np.where(rows.day == UNDATED, inputs.timeline.today(UNDATED), rows.day))
        earlier = {back: Period.parse(self.spacing).after(dated.day, -back) for back in range(1, self.steps)}
        columns = _earlier_f1(inputs, dated, earlier) | _earlier_f3(inputs, dated, earlier)
        return pd.concat([frame, pd.DataFrame(columns, index=frame.index, copy=False)], axis=1)

    def static(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns of `frame` that do not change over time."""
        return frame.drop(columns=[name for names in self.channels.values() for name in names])

    def dynamic(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        """For each step, oldest first, its columns of `frame` under the channels' names."""
        steps = [{name: frame[names[step]] for name, names in self.channels.items()} for step in range(self.steps)]
        return [pd.DataFrame(columns, frame.index, copy=False) for columns in steps]


def _back_name(name: str, back: int) -> str:
    return f"{name}_back{back}" if back else name


def _earlier_f1(inputs: Inputs, rows: Rows, earlier: dict[int, np.ndarray]) -> dict[str, np.ndarray | pd.Series]:
    only_f1 = replace(inputs, schema=replace(inputs.schema, attributes={}, age=False, history={}), f4=None)
    return {
        _back_name(name, back): column
        for back, day in earlier.items()
        for name, column in only_f1.attributes(Rows(rows.enterprise, day)).items()
    }


def _earlier_f3(inputs: Inputs, rows: Rows, earlier: dict[int, np.ndarray]) -> dict[str, np.ndarray]:
    names = inputs.f3_names
    if not names:
        return {}
    # One date is a step of many samples, and is worked out once for all of them.
    wanted = defaultdict(list)
    for day, positions in rows.by_day():
        for back, days in earlier.items():
            wanted[int(days[positions[0]]), inputs.features.window_start(day)].append((back, positions))
    values = np.empty((len(earlier), len(names), len(rows)), np.float32)
    for (day, since), uses in track(list(wanted.items()), "Earlier graph features"):
        enterprise, place = np.unique(np.concatenate([rows.enterprise[at] for _, at in uses]), return_inverse=True)
        snapshot = _events_since(inputs.snapshot(day), since)
        known = f3_values(snapshot, enterprise, inputs.features.own_events, inputs.timeline.contacts)
        for (back, at), some in zip(uses, np.split(place, np.cumsum([len(at) for _, at in uses])), strict=False):
            values[back - 1][:, at] = known[:, some]
    return {_back_name(name, back): values[back - 1, number] for back in earlier for number, name in enumerate(names)}


def _events_since(snapshot: Snapshot, since: int) -> Snapshot:
    """`features.window` counts back from the sample's date, so an earlier step may not look further back."""
    recent = {kind: events[events.age <= snapshot.day - since] for kind, events in snapshot.events.items()}
    return replace(snapshot, events=recent)
