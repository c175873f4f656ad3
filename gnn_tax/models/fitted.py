"""A fitted model with all that scoring needs: its schema, its feature set and its calibration."""

import inspect
import json
import pydoc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.evaluation.calibration import Platt
from gnn_tax.features.f4.definitions import FITTED
from gnn_tax.features.f4.state import F4State
from gnn_tax.features.f4.store import F4Store
from gnn_tax.features.feature_set import KNOWN_LABELS_NOTE, FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.brands import with_brand_links
from gnn_tax.graph.days import UNDATED, DateLike, to_date, to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.models.base import Model
from gnn_tax.models.forecast import first_forecast, recorded_years, require_current
from gnn_tax.models.memory import check_memory
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.sources.base import Source
from gnn_tax.tasks.task import Data, Task, active_enterprises, load_timeline, sample_keys
from gnn_tax.training.context import Context, resolve_device

_ROWS_CHECKED = 64
# As a share of the odds, and outright. A GPU chooses its kernels by the batch's size, and some keep only 10 bits.
_ODDS_TOLERANCE, _SCORE_TOLERANCE = 0.01, 1e-6


@dataclass
class Fitted:
    """A fitted model with all that scoring needs, as `fit` returns it. It scores any data with the same columns.

    Args:
        model: The model, with what it has learned.
        features: The feature set that it was fitted under.
        task: The settings of the task that it was fitted on.
        schema: The kinds and columns that it expects.
        calibration: The map from its raw scores to probabilities, fitted on the validation rows.
        validation_scores: The raw scores of those rows, kept so that they are not computed twice. They are not saved.
        first_forecast: The first day number on which a score is a forecast. The fit has seen earlier days' outcomes.
        recorded_years: How many years of past outcomes its validation rows were shown.
        f4: What was fitted for its graph features, if it has any.
    """

    model: Model
    features: FeatureSet
    task: TaskSettings
    schema: Schema
    calibration: Platt
    validation_scores: np.ndarray | None = None
    first_forecast: int | None = None
    recorded_years: int = 0
    f4: F4State | None = None

    def inputs(self, data: Data, cache: Path | str | None = None) -> Inputs:
        """Show any data as this model was fitted to see it. Data that lacks one of its columns is refused.

        Args:
            data: A source, or tables in memory.
            cache: A folder in which a source's tables and F3 and F4 columns are kept.
        """
        schema = self.f4.description.schema if self.f4 else self.schema  # which has all that the other has
        if isinstance(data, Source) and "published" in schema.macro:  # an indicator, to a model of format 1
            data = data.with_types({"macro": {"published": schema.macro["published"]}})
        timeline, cache_entry = load_timeline(data, cache)
        if isinstance(data, Source) and (types := schema.mistyped(timeline)):
            # A column's type is guessed from all its cells, so rows of a later date could otherwise change a score.
            guessed, (timeline, cache_entry) = timeline, load_timeline(data.with_types(types), cache)
            schema.refuse_emptied(guessed, timeline)
        timeline = with_brand_links(timeline) if self.features.brand_links else timeline
        schema.check(timeline)
        if self.f4:
            self.f4.note_unknown_ids(timeline)
        return self._inputs(timeline, cache_entry)

    def _inputs(self, timeline: Timeline, cache: tuple[Path, str] | None) -> Inputs:
        inputs = Inputs(timeline, self.features, self.task, self.schema, cache)
        return replace(inputs, f4=F4Store(inputs, self.f4)) if self.f4 else inputs

    def day(self, as_of: DateLike | None) -> int:
        """The day number of `as_of`. None stands for the date of a model that was fitted on undated labels."""
        as_of = self.task.as_of if as_of is None else as_of
        if as_of is None and self.schema.dated:
            raise UserError("Give the date to score on, as in as_of=2021-01-01.")
        return UNDATED if as_of is None else to_day(as_of)

    def raw_scores(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        """Return the model's own probabilities, before calibration, `[num_rows]`.

        Args:
            inputs: The task's inputs, or other data from `Fitted.inputs`.
            rows: The enterprises and their dates, such as `task.splits.test`. The model is not shown their labels.
        """
        return _score(self.model, inputs, rows)

    def is_in_sample(self, day: int) -> bool:
        """Whether the fit has seen outcomes after the day number `day`, so that a score on it is no forecast."""
        return self.first_forecast is not None and day < self.first_forecast

    def require_current(self, inputs: Inputs, day: int, observed_until: DateLike | None = None) -> None:
        """Refuse data that lacks past outcomes, since the model would take it that all had paid.

        Args:
            inputs: The data to score.
            day: The day number to score on. A training date needs fewer years behind it, as it had in the fit.
            observed_until: The user's word for the last day on which target events were fully recorded.
        """
        require_current(
            _showing_outcomes(inputs), day, 0 if self.is_in_sample(day) else self.recorded_years, observed_until
        )

    def predict(
        self,
        data: Data,
        as_of: DateLike | None,
        cache: Path | str | None = None,
        *,
        observed_until: DateLike | None = None,
        in_sample: bool = False,
    ) -> pd.DataFrame:
        """Rank every enterprise that exists on a date by its calibrated probability. No labels are needed.

        Args:
            data: A source, or tables in memory, with the columns that the model was fitted on.
            as_of: A date such as `"2021-07-01"`. It may be None if the model was fitted on undated labels.
            cache: A folder in which a source's tables are kept.
            observed_until: Vouches that the target events are fully recorded up to this date. Without it, data in
                which they seem to be missing is refused.
            in_sample: Allows a date whose outcomes the fit has seen.

        Returns:
            `enterprise_id`, `as_of` and `score`, riskiest first.
        """
        day = self.day(as_of)
        if self.is_in_sample(day) and not in_sample:
            assert self.first_forecast is not None
            raise UserError(
                f"The model was fitted on outcomes after as_of={to_date(day)}, so its scores would be no forecast. "
                f"Choose {to_date(self.first_forecast)} or later, train on earlier samples, or add in_sample=true."
            )
        # One date's features are quick to compute and seldom wanted again, so only the tables are cached.
        inputs = self._inputs(self.inputs(data, cache).timeline, None)
        rows = active_enterprises(inputs.timeline, day)
        if not len(rows):
            raise UserError(f"No enterprise exists on as_of={as_of}.")
        self.require_current(inputs, day, observed_until)
        if inputs.timeline.simulated:
            echo("The enterprises are simulated.")
        if self.features.known_labels:
            echo(KNOWN_LABELS_NOTE)
        raw = self.raw_scores(inputs, rows)
        order = np.argsort(-raw, kind="stable")
        return sample_keys(inputs.timeline, rows[order]).to_pandas().assign(score=self.calibration(raw[order]))

    def save(self, folder: Path | str) -> None:
        """Write `model.json` and the model's own files into `folder`, which is made if need be. Nothing is pickled."""
        folder, kind = Path(folder).expanduser(), type(self.model)
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder)
        if self.f4:
            self.f4.save(folder)
        description = {
            "class": f"{kind.__module__}.{kind.__qualname__}",
            "settings": constructor_arguments(self.model),
            **{name: getattr(self, name) for name in ("features", "task", "schema", "calibration")},
            "first_forecast": None if self.first_forecast is None else to_date(self.first_forecast),
            "recorded_years": self.recorded_years,
        }
        write_json(folder / "model.json", description)

    @classmethod
    def load(cls, folder: Path | str, device: str = "cpu") -> "Fitted":
        """Open a saved model. Its class must be importable, and a subclass of `Model`.

        Args:
            folder: What `save` wrote, such as the `model` folder of a run.
            device: Where the model will score: `auto`, `cpu`, `cuda` or `cuda:N`.
        """
        folder = Path(folder).expanduser()
        with _report_damage(folder):
            saved = json.loads((folder / "model.json").read_text())
        try:
            kind = pydoc.locate(saved["class"])  # unlike a config's `_target_`, it may be nested in another class
        except pydoc.ErrorDuringImport as error:
            raise UserError(f"{saved['class']} cannot be imported: {error.value}. Install what it needs.") from error
        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise UserError(f"{folder} holds a {saved['class']}, and no such model can be imported. Check PYTHONPATH.")
        model, device = kind(**saved["settings"]), resolve_device(device, kind.cpu_only)
        features, task = FeatureSet(**saved["features"]), TaskSettings(**saved["task"])
        with _report_damage(folder):
            model.load(folder, device)
            f4 = F4State.load(folder, [name for name in features.f4 if name in FITTED]) if features.f4 else None
        first = to_day(saved["first_forecast"]) if saved.get("first_forecast") else None
        schema, calibration = Schema(**saved["schema"]), Platt(**saved["calibration"])
        return cls(model, features, task, schema, calibration, None, first, saved.get("recorded_years", 0), f4)


@contextmanager
def _report_damage(folder: Path) -> Iterator[None]:
    """Each library has its own error for half a file."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"The model in {folder} cannot be loaded ({type(error).__name__}: {str(error)[:200]}). If its files are "
            "damaged or its code has changed, restore them or train again."
        ) from error


def fit(model: Model, task: Task, context: Context | None = None) -> Fitted:
    """Fit a model on the training rows, and calibrate it on the validation rows. Test rows are not touched.

    A model from outside this package, or a `GNN`, scores up to 64 validation rows again, shuffled, and then the
    earliest of them alone. It is refused if the odds of any move by more than 1%.

    Args:
        model: The model, which is fitted in place.
        task: The data, from `prepare`.
        context: The seed, the device and where to log. None is seed 0 on the CPU.

    Example:
        .. code-block:: python

            import gnn_tax
            from gnn_tax.baselines.zheng_li import LightGBM
            from gnn_tax.sources.simulator import Simulated

            source = Simulated(enterprises=3000)
            task = gnn_tax.prepare(source)
            fitted = gnn_tax.fit(LightGBM(trees=30), task)
            scores = fitted.raw_scores(task.inputs, task.splits.test)
            ranked = fitted.predict(source, as_of="2021-07-01")
    """
    fitted = fit_unchecked(model, task, context or Context())
    if model.runs_outside_code:
        require_independent_rows(fitted, task)
    return fitted


def fit_unchecked(model: Model, task: Task, context: Context) -> Fitted:
    """Do as `fit`, without its check of an outside model.

    Args:
        model: The model, which is fitted in place.
        task: The data, from `prepare`.
        context: The seed, the device and where to log.
    """
    context.device = resolve_device(context.device)
    check_memory(model, task, context.device)
    inputs, validation = task.inputs, task.splits.validation
    context.validation_scores = None  # a context may serve several fits
    model.fit(inputs, task.splits.train, validation, context)
    # A subclass from outside may score otherwise than the fit that it inherits.
    known = None if model.runs_outside_code else context.validation_scores
    raw = _score(model, inputs, validation) if known is None else known
    first = first_forecast(validation.day, inputs.task, task.protocol)
    calibration, years = Platt.fit(validation.label, raw), recorded_years(_showing_outcomes(inputs), first)
    f4 = inputs.f4.state if inputs.f4 else None
    return Fitted(model, inputs.features, inputs.task, inputs.schema, calibration, raw, first, years, f4)


def _showing_outcomes(inputs: Inputs) -> Inputs:
    """The inputs through which a model may learn of past outcomes. F4 may read them even without F3."""
    return inputs.f4.graph if inputs.f4 and inputs.f4.may_read_events else inputs


def require_independent_rows(fitted: Fitted, task: Task) -> None:
    """Refuse a model, just `fitted` on `task`, if a few validation rows score otherwise apart from the rest."""
    validation = task.splits.validation
    some = np.random.default_rng(0).permutation(len(validation))[: min(_ROWS_CHECKED, (len(validation) + 1) // 2)]
    _require_same_scores(fitted, task, some)
    # A random few nearly always include the last date, and so would not show that its graph serves all rows.
    if not (is_first := validation.day[some] == validation.day[some].min()).all():
        _require_same_scores(fitted, task, some[is_first])


def _require_same_scores(fitted: Fitted, task: Task, some: np.ndarray) -> None:
    validation, name = task.splits.validation, type(fitted.model).__name__
    assert fitted.validation_scores is not None
    expected, found = fitted.validation_scores[some], fitted.raw_scores(task.inputs, validation[some])
    if _scores_agree(found, expected):
        return
    if _scores_agree(fitted.raw_scores(task.inputs, validation[some]), found):
        problem = "depend on the other rows or on their order"
        remedy = (
            "Take no statistics from the rows being scored, call eval() on a network, add no self-loops between two "
            "node types, score each row at its own date, and return the scores in the order of the rows."
        )
    else:
        problem = "change from one call to the next"
        remedy = "Call eval() on a network, so that dropout is off, and draw no neighbours at random when scoring."
    worst = np.abs(found - expected).argmax()
    raise UserError(
        f"The scores of {name} {problem}, so its results would not hold for other samples. "
        f"{task.inputs.timeline.ids[int(validation.enterprise[some[worst]])]} scored {expected[worst]:.4g} among all "
        f"validation rows, and {found[worst]:.4g} among {len(some)} of them. {remedy}"
    )


def _scores_agree(found: np.ndarray, expected: np.ndarray) -> bool:
    allowed = _SCORE_TOLERANCE + _ODDS_TOLERANCE * expected * (1 - expected)
    return bool((np.abs(found - expected) <= allowed).all())


def constructor_arguments(instance: object) -> dict[str, Any]:
    """The arguments that made `instance`. Each is in an attribute of its name, as is the dictionary of any `**`."""
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(type(instance)).parameters.items():
        value = getattr(instance, name)
        arguments |= value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
    return arguments


def _score(model: Model, inputs: Inputs, rows: Rows) -> np.ndarray:
    # The labels are left behind, so that no model can read them.
    scores = np.asarray(model.score(inputs, Rows(rows.enterprise, rows.day)), np.float64)
    if scores.shape != (len(rows),) or not ((scores >= 0) & (scores <= 1)).all():
        raise UserError(
            f"{type(model).__name__} did not give a probability for each row. If it diverged, lower its learning rate."
        )
    return scores
