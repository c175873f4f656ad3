"""What a model may know."""

from collections.abc import Sequence
from dataclasses import dataclass

from gnn_tax.errors import UserError
from gnn_tax.graph.days import PAST, Period


@dataclass(frozen=True)
class FeatureSet:
    """docs/features.md explains each. `links` names kinds of link or relation; None means all kinds."""

    f1: bool = True
    f2: bool = True
    f3: bool = True
    own_events: bool = True
    links: Sequence[str] | None = None
    events: Sequence[str] | None = None
    shuffle_links: bool = False
    shuffle_seed: int = 0
    window: str | None = None
    steps: int = 6

    def __post_init__(self) -> None:
        for name in ("f1", "f2", "f3", "own_events", "shuffle_links"):
            if not isinstance(getattr(self, name), bool):
                raise UserError(f"features.{name}={getattr(self, name)} must be true or false.")
        for name in ("links", "events"):
            kinds = getattr(self, name)
            if isinstance(kinds, str | int):
                raise UserError(f"features.{name}={kinds} must be a list, as in features.{name}=[{kinds}].")
            if kinds is not None:
                object.__setattr__(self, name, tuple(sorted(set(map(str, kinds)))))
        for name, least in (("steps", 1), ("shuffle_seed", 0)):
            if not isinstance(getattr(self, name), int) or getattr(self, name) < least:
                raise UserError(f"features.{name}={getattr(self, name)} must be a whole number, {least} or more.")
        if self.window is not None:
            Period.parse(self.window, "features.window")

    def window_start(self, day: int) -> int:
        """The first day whose events and known labels a sample of `day` sees, or `PAST` if there is no `window`."""
        return PAST if self.window is None else Period.parse(self.window).before(day)

    @classmethod
    def named(cls, name: str) -> "FeatureSet":
        if name not in _NAMED:
            raise UserError(f"features={name} is unknown. Choose from {', '.join(_NAMED)}.")
        return cls("f1" in name, "f2" in name, name != "f1_f2", links=() if name.endswith("own") else None)


_NAMED = ("f1_f2", "f3", "f1_f3", "f2_f3", "f1_f2_f3", "f1_f2_own")
