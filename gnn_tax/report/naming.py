"""Short names for configs, made of the settings that tell them apart."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

Settings = dict[str, str]

GROUP_ORDER = ("model", "features", "data", "protocol", "task")


def distinguishing(configs: Sequence[Settings], defaults: Sequence[Settings]) -> tuple[list[Settings], list[str]]:
    """Each config's name as settings, and the values that go without saying.

    A group's option counts only among the configs that made the same choice for that group, since `model=sage`
    already implies its channels. A value that most of them share is left out of the names, unless it departs from
    that choice's `defaults`: a changed baseline must not pass under the plain one's name.
    """
    names: list[Settings] = [{} for _ in configs]
    unsaid = []
    for key in sorted({key for config in configs for key in config}, key=_key_order):
        for choice, peers in _peers(configs, key).items():
            values = {index: configs[index].get(key, "null") for index in peers}
            counts = Counter(values.values())
            usual = _usual(counts) if not _is_choice(key) or len(counts) == 1 else None
            changed = key in configs[peers[0]] and usual != defaults[peers[0]].get(key, usual)
            if key == "model.name" or (changed and counts[usual or ""] < len(configs)):
                usual = None
            if usual is not None and (changed or (len(counts) > 1 and usual != "null")):
                unsaid.append(f"{key}={usual}" + (f" for {choice}" if key.startswith("model.") else ""))
            for index, value in values.items():
                if value != usual:
                    names[index][key] = value
    return names, list(dict.fromkeys(unsaid))


def spell(name: Settings, keys: Collection[str] = ()) -> str:
    """Such as `contagion, f1_f2_f3, links=[phone]`. An option keeps its group if `keys` has it in both."""
    words = []
    for key, value in name.items():
        group, _, option = key.partition(".")
        if group not in ("model", "features"):
            words.append(f"{group if _is_choice(key) else key}={value}")
        elif option == "name":
            words.append(value)
        else:
            clash = f"model.{option}" in keys and f"features.{option}" in keys
            words.append(f"{key if clash else option}={value}")
    return ", ".join(words)


def natural_order(text: str) -> list[str | float]:
    """Puts `channels=8` before `channels=16`."""
    pieces = re.split(r"(\d+(?:\.\d+)?(?:e-\d+)?)", text)
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _is_choice(key: str) -> bool:
    return key.partition(".")[2] == "name"


def _peers(configs: Sequence[Settings], key: str) -> dict[str | None, list[int]]:
    peers: dict[str | None, list[int]] = {}
    for index, config in enumerate(configs):
        choice = None if _is_choice(key) else config.get(f"{key.partition('.')[0]}.name")
        peers.setdefault(choice, []).append(index)
    return peers


def _usual(counts: Counter[str]) -> str | None:
    value, count = counts.most_common(1)[0]
    if "null" in counts:
        return "null"
    return value if count > counts.total() / 2 else None


def _key_order(key: str) -> tuple[int, bool, str]:
    group = key.partition(".")[0]
    return GROUP_ORDER.index(group) if group in GROUP_ORDER else len(GROUP_ORDER), not _is_choice(key), key
