"""What a model may know."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from gnn_tax.graph.days import PAST, Period, PeriodText
from gnn_tax.settings import Count, Validated, Whole, validate

# Sorted and distinct, so that equal choices compare equal and share an entry of the cache.
Kinds = Annotated[list[str] | tuple[str, ...], AfterValidator(lambda kinds: tuple(sorted(set(kinds))))]
#: The graph features that `extra` takes by name.
BUILT_IN = (
    "degrees",
    "decayed",
    "neighbours",
    "pagerank",
    "core",
    "clustering",
    "community",
    "propagation",
    "spectral",
)
ALL, KNOWN_LABELS = "all", "known_labels"
KNOWN_LABELS_NOTE = (
    "features.known_labels=true: related enterprises' training labels are inputs, so this is no forecast."
)


def _feature_names(given: Any) -> Any:
    """One feature stands for a list of one, and a function for its dotted path."""
    items = [] if given is None else given if isinstance(given, list | tuple) else [given]
    names = [_dotted_path(item) if callable(item) else item for item in items]
    names = [name for one in names for name in (BUILT_IN if one == ALL else [one])]
    for name in names:
        parts = name.split(".") if isinstance(name, str) else []
        if name not in BUILT_IN and not (len(parts) > 1 and all(map(str.isidentifier, parts))):
            raise ValueError(
                f"holds {name}, which is neither a dotted path, as in my_module.my_feature, nor one of "
                f"{', '.join(BUILT_IN)} and {ALL}"
            )
    return tuple(sorted(set(names)))


def _dotted_path(function: Callable[..., Any]) -> str:
    module, name = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    if getattr(sys.modules.get(module), name, None) is not function:
        raise ValueError("must hold functions from the top level of a module or notebook, for a saved model to find")
    return f"{module}.{name}"


@dataclass(frozen=True)
class FeatureSet(Validated):
    """What a model may know. These are `features.*` on the command line.

    `Inputs` applies it for every model alike, so an ablation means the same for a tree and for a GNN.

    Args:
        f1: Whether to show the region's indicators from `macro`.
        f2: Whether to show the attributes from `enterprises`, the region, the age and the last rows of `history`.
        f3: Whether to show events, links, relations, and labels whose window has ended. Without it, a GNN sees no
            edge and no event.
        own_events: Whether an enterprise's own events and labels count. If false, only those of related enterprises
            do, and its own do not return to it through its contacts.
        links: Only these kinds of link and relation. None is all kinds, and `[]` is none. On the command line,
            `all_but_one` sweeps, leaving each kind out in turn.
        events: Only these kinds of event. None is all kinds. Known labels stay if `task.target` is among them.
        shuffle_links: Whether to permute enterprises of equal degree at random, for each kind of tie and each date.
            All degrees are kept, so this is the null for any gain from the graph.
        shuffle_seed: The seed of that permutation, 0 or more.
        window: Only events and labels this recent, as in `1y`. None is all the past.
        steps: The number of rows of `history`, 1 or more.
        extra: Graph features, F4, for every model to read: built-in names, `all` for the nine, and functions or
            their dotted paths. They see the ties and events that the settings above allow, with or without `f3`.
        f3_ties: Whether F3 has the links and relations. If false, it has only the enterprise's own events, a GNN sees
            no tie, and the graph reaches a model through F4 alone.
        known_labels: Whether undated training labels are inputs to related enterprises, as F4 columns. That is usual
            in fraud detection, but it is no forecast, and every result is marked.
        brand_links: Whether enterprises whose names share a brand are linked, by an undated kind called `brand`.
    """

    config_group = "features"

    f1: bool = True
    f2: bool = True
    f3: bool = True
    own_events: bool = True
    links: Kinds | None = None
    events: Kinds | None = None
    shuffle_links: bool = False
    shuffle_seed: Whole = 0
    window: PeriodText | None = None
    steps: Count = 6
    extra: Annotated[Sequence[Any], BeforeValidator(_feature_names)] = ()
    f3_ties: bool = True
    known_labels: bool = False
    brand_links: bool = False

    @property
    def f4(self) -> list[str]:
        """The names of the features that give the F4 columns."""
        return [*self.extra, *[KNOWN_LABELS] * self.known_labels]

    def window_start(self, day: int) -> int:
        """The first day whose events and known labels a sample of `day` sees, or `PAST` if there is no `window`."""
        return int(self.window_starts(np.array([day]))[0])

    def window_starts(self, days: np.ndarray) -> np.ndarray:
        """The `window_start` of each of `days`."""
        return np.full(len(days), PAST) if self.window is None else Period.parse(self.window).after(days, -1)

    @classmethod
    def named(cls, name: "str | FeatureSet") -> "FeatureSet":
        """Look up a feature set by its name.

        Args:
            name: `f1_f2`, `f3`, `f1_f3`, `f2_f3`, `f1_f2_f3` or `f1_f2_own`. The last has an enterprise's own events
                but no tie, and so parts its own history from the graph. A `FeatureSet` is returned as it is.
        """
        if isinstance(name, FeatureSet):
            return name
        validate("features", name, Literal["f1_f2", "f3", "f1_f3", "f2_f3", "f1_f2_f3", "f1_f2_own"])
        return cls("f1" in name, "f2" in name, name != "f1_f2", links=() if name.endswith("own") else None)
