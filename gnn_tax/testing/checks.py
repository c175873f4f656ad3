"""Holding a model to its promises."""

from collections.abc import Collection
from dataclasses import dataclass, field

from gnn_tax.errors import UserError
from gnn_tax.models.base import Model
from gnn_tax.testing.cases import Fits
from gnn_tax.testing.promises import PROMISES


@dataclass(frozen=True)
class Check:
    """One promise on one toy task. Calling it returns nothing, or raises an `AssertionError`.

    Its `str` is its name, such as `ignores_future[graph]`.

    Args:
        promise: The promise's name.
        case: The toy task's name.
        fits: The fitted copies of the model, which its checks share.
    """

    promise: str
    case: str
    fits: Fits = field(repr=False)

    def __str__(self) -> str:
        return f"{self.promise}[{self.case}]"

    def __call__(self) -> None:
        promise, model = PROMISES[self.promise], type(self.fits.model).__name__
        try:
            breach = promise.find_breach(self.fits, self.case)
        except Exception as error:
            raise AssertionError(
                f"{model} fails {self}, the promise that {promise.statement}.\n"
                f"It raised {type(error).__name__}: {error}"
            ) from error
        if breach:
            raise AssertionError(
                f"{model} breaks {self}, the promise that {promise.statement}.\n"
                f"Found: {breach}.\nLikely cause: {promise.cause}.\n"
                f'If the model does not make this promise, add skip=["{self.promise}"].'
            )


def model_checks(model: Model, skip: Collection[str] | str = (), brief: Model | None = None) -> list[Check]:
    """List the checks that `check_model` makes, to run them one by one. Nothing is fitted until one is called.

    Args:
        model: As for `check_model`.
        skip: The promises or single checks to leave out.
        brief: A quicker model for the checks in which nothing has to be learned.

    Example:
        .. code-block:: python

            @pytest.mark.parametrize("check", model_checks(MyModel()), ids=str)
            def test_my_model(check):
                check()
    """
    brief = model if brief is None else brief
    for given in (model, brief):
        if not isinstance(given, Model):
            raise UserError(f"The checks take an instance of a subclass of gnn_tax.Model, as in MyModel(): {given!r}.")
    fits, skipped = Fits(model, brief), {skip} if isinstance(skip, str) else set(skip)
    checks = [Check(name, case, fits) for name, promise in PROMISES.items() for case in promise.cases]
    if unknown := sorted(map(str, skipped - {*PROMISES, *map(str, checks)})):
        raise UserError(f"skip names {unknown[0]}, which is no promise. The promises are {', '.join(PROMISES)}.")
    return [check for check in checks if not skipped & {check.promise, str(check)}]


def check_model(model: Model, skip: Collection[str] | str = (), brief: Model | None = None) -> None:
    """Check that a model keeps the promises that ours do, as scikit-learn's `check_estimator` checks an estimator.

    Copies of it are fitted 13 times on the CPU, on toy data of 300 to 1,200 enterprises.

    Args:
        model: The model whose settings are used. It is left as it is.
        skip: The promises that it does not make, such as `learns_from_graph`, or single checks, such as
            `obeys_feature_set[f1_f2]`.
        brief: The same model with settings that fit in a moment, such as three steps. It stands in for the ten fits
            in which nothing has to be learned.

    Raises:
        AssertionError: At the first promise that is broken, with its name, what was found and the likely cause.

    Example:
        .. code-block:: python

            from gnn_tax.baselines.classical import Logistic
            from gnn_tax.testing import check_model

            check_model(Logistic())
    """
    for check in model_checks(model, skip, brief):
        check()
