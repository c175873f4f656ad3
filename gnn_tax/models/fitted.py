"""A fitted model with all that scoring needs: its schema, its feature set and its calibration."""

import inspect
import json
import pydoc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.evaluation.calibration import Platt
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.days import UNDATED, DateLike, to_date, to_day
from gnn_tax.models.base import Model
from gnn_tax.models.forecast import first_forecast, recorded_years, require_current
from gnn_tax.models.memory import require_room
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.sources.base import Source
from gnn_tax.tasks.task import Data, Task, active_enterprises, load_timeline, sample_keys
from gnn_tax.training.context import Context, resolve_device


@dataclass
class Fitted:
    model: Model
    features: FeatureSet
    task: TaskSettings
    schema: Schema
    calibration: Platt
    # Raw scores of the validation rows, kept from the fit so that they are not computed twice. Not saved.
    validation_scores: np.ndarray | None = None
    # The fit has seen the outcomes of earlier days.
    first_forecast: int | None = None
    # How many years of past outcomes its validation rows were shown.
    recorded_years: int = 0

    def inputs(self, data: Data, cache: Path | None = None) -> Inputs:
        """Any data, seen as this model was fitted to see it."""
        if isinstance(data, Source) and "published" in self.schema.macro:  # an indicator, to a model of format 1
            data = data.typed({"macro": {"published": self.schema.macro["published"]}})
        timeline, place = load_timeline(data, cache)
        if isinstance(data, Source) and (types := self.schema.mistyped(timeline)):
            # A column's type is guessed from all its cells, so rows of a later date could otherwise change a score.
            guessed, (timeline, place) = timeline, load_timeline(data.typed(types), cache)
            self.schema.refuse_emptied(guessed, timeline)
        self.schema.check(timeline)
        return Inputs(timeline, self.features, self.task, self.schema, place)

    def day(self, as_of: DateLike | None) -> int:
        """None stands for the date of a model that was fitted on undated labels."""
        as_of = self.task.as_of if as_of is None else as_of
        if as_of is None and self.schema.dated:
            raise UserError("Give the date to score on, as in as_of=2021-01-01.")
        return UNDATED if as_of is None else to_day(as_of)

    def raw_scores(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        return _checked_scores(self.model, inputs, rows)

    def is_in_sample(self, day: int) -> bool:
        return self.first_forecast is not None and day < self.first_forecast

    def require_current(self, inputs: Inputs, day: int, observed_until: DateLike | None = None) -> None:
        """Refuse data that lacks past outcomes. A training date had fewer years of them behind it in the fit too."""
        require_current(inputs, day, 0 if self.is_in_sample(day) else self.recorded_years, observed_until)

    def predict(
        self,
        data: Data,
        as_of: DateLike | None,
        cache: Path | None = None,
        *,
        observed_until: DateLike | None = None,
        in_sample: bool = False,
    ) -> pd.DataFrame:
        """`enterprise_id`, `as_of` and the calibrated `score` of all that exist on the date, riskiest first.

        `as_of` may be None where the model was fitted on undated labels. `observed_until` vouches that the target
        events are fully recorded up to that day. `in_sample` allows a date whose outcomes the fit has seen.
        """
        day = self.day(as_of)
        if self.is_in_sample(day) and not in_sample:
            assert self.first_forecast is not None
            raise UserError(
                f"The model was fitted on outcomes after as_of={to_date(day)}, so its scores would be no forecast. "
                f"Choose {to_date(self.first_forecast)} or later, train on earlier samples, or add in_sample=true."
            )
        # One date's features are quick to compute and seldom wanted again, so only the tables are cached.
        inputs = replace(self.inputs(data, cache), cache=None)
        rows = active_enterprises(inputs.timeline, day)
        if not len(rows):
            raise UserError(f"No enterprise exists on as_of={as_of}.")
        self.require_current(inputs, day, observed_until)
        if inputs.timeline.simulated:
            echo("The enterprises are simulated.")
        raw = self.raw_scores(inputs, rows)
        order = np.argsort(-raw, kind="stable")
        return sample_keys(inputs.timeline, rows[order]).to_pandas().assign(score=self.calibration(raw[order]))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder)
        kind = type(self.model)
        parts: dict[str, Any] = {
            name: asdict(getattr(self, name)) for name in ("features", "task", "schema", "calibration")
        }
        parts["first_forecast"] = None if self.first_forecast is None else to_date(self.first_forecast)
        parts["recorded_years"] = self.recorded_years
        settings = constructor_arguments(self.model)
        description = {"class": f"{kind.__module__}.{kind.__qualname__}", "settings": settings, **parts}
        (folder / "model.json").write_text(json.dumps(description, indent=1, default=_plain))

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> "Fitted":
        with _undamaged(folder):
            saved = json.loads((folder / "model.json").read_text())
        kind = pydoc.locate(saved["class"])
        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise UserError(f"{folder} holds a {saved['class']}, and no such model can be imported. Check PYTHONPATH.")
        model, device = kind(**saved["settings"]), resolve_device(device, kind.cpu_only)
        with _undamaged(folder):
            model.load(folder, device)
        features, task = FeatureSet(**saved["features"]), TaskSettings(**saved["task"])
        first = to_day(saved["first_forecast"]) if saved.get("first_forecast") else None
        schema, calibration = Schema(**saved["schema"]), Platt(**saved["calibration"])
        return cls(model, features, task, schema, calibration, None, first, saved.get("recorded_years", 0))


@contextmanager
def _undamaged(folder: Path) -> Iterator[None]:
    """Each library has its own error for half a file."""
    try:
        yield
    except Exception as error:
        raise UserError(
            f"The model in {folder} cannot be loaded ({type(error).__name__}: {str(error)[:200]}). If its files are "
            "damaged, restore them or train again."
        ) from error


def fit(model: Model, task: Task, context: Context | None = None) -> Fitted:
    """Fit `model` on the training rows and calibrate it on the validation rows. Test rows are not touched."""
    context = context or Context()
    context.device = resolve_device(context.device)
    require_room(model, task, context.device)
    inputs, validation = task.inputs, task.splits.validation
    model.fit(inputs, task.splits.train, validation, context)
    raw = _checked_scores(model, inputs, validation)
    first = first_forecast(validation.day, inputs.task, task.protocol)
    calibration, years = Platt.fit(validation.label, raw), recorded_years(inputs, first)
    return Fitted(model, inputs.features, inputs.task, inputs.schema, calibration, raw, first, years)


def constructor_arguments(instance: object) -> dict[str, Any]:
    """Each is kept in an attribute of its name, as is the dictionary of any `**` parameter."""
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(type(instance)).parameters.items():
        value = getattr(instance, name)
        arguments |= value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
    return arguments


def _checked_scores(model: Model, inputs: Inputs, rows: Rows) -> np.ndarray:
    # The labels are left behind, so that no model can read them.
    scores = np.asarray(model.score(inputs, Rows(rows.enterprise, rows.day)), np.float64)
    if scores.shape != (len(rows),) or not ((scores >= 0) & (scores <= 1)).all():
        raise UserError(
            f"{type(model).__name__} did not give a probability for each row. If it diverged, lower its learning rate."
        )
    return scores


def _plain(value: Any) -> Any:
    return value.isoformat() if hasattr(value, "isoformat") else dict(value) if hasattr(value, "keys") else list(value)
