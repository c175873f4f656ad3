"""Short names for configs, made of the settings that tell them apart."""

import re
from collections import Counter
from collections.abc import Collection

from gnn_tax.report.runs import FlatConfig

GROUP_ORDER = ("model", "features", "data", "protocol", "task")


def name_configs(configs: list[FlatConfig], defaults: list[FlatConfig]) -> tuple[list[FlatConfig], list[str]]:
    """Return the settings that name each of `configs`, and the shared ones, as `key=value`, that the names omit.

    A group's option counts only among the configs that made the same choice for that group, since `model=sage`
    already implies its channels. A value that most of them share is left out of the names, unless it departs from
    that choice's `defaults`: a changed baseline must not pass under the plain one's name.
    """
    names: list[FlatConfig] = [{} for _ in configs]
    shared_settings = []
    for key in sorted({key for config in configs for key in config}, key=_key_order):
        # A choice is compared over all configs, and an option among those that made the same choice.
        choices = [None if _is_choice(key) else config.get(f"{key.partition('.')[0]}.name") for config in configs]
        for choice in dict.fromkeys(choices):
            peers = [index for index, own in enumerate(choices) if own == choice]
            if key == "device":  # that of a recorded run is unknown, which sets it apart from none
                peers = [index for index in peers if key in configs[index]]
            values = {index: configs[index].get(key, "null") for index in peers}
            counts = Counter(values.values())
            usual = _usual(counts) if not _is_choice(key) or len(counts) == 1 else None
            changed = key in configs[peers[0]] and usual != defaults[peers[0]].get(key, usual)
            if key == "model.name" or (changed and counts[usual or ""] < len(configs)):
                usual = None
            if usual is not None and (changed or (len(counts) > 1 and usual != "null")):
                shared_settings.append(f"{key}={usual}" + (f" for {choice}" if key.startswith("model.") else ""))
            for index, value in values.items():
                if value != usual:
                    names[index][key] = value
    return names, list(dict.fromkeys(shared_settings))


def format_name(name: FlatConfig, keys: Collection[str] = ()) -> str:
    """Write the settings in `name` as, for instance, `contagion, f1_f2_f3, links=[phone]`.

    An option keeps its group if `keys` has it under both `model` and `features`.
    """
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


def natural_sort_key(text: str) -> list[str | float]:
    """A key that sorts the numbers in `text` by size, so that `channels=8` comes before `channels=16`."""
    pieces = re.split(r"(\d+(?:\.\d+)?(?:e-\d+)?)", text)
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _is_choice(key: str) -> bool:
    return key.partition(".")[2] == "name"


def _usual(counts: Counter[str]) -> str | None:
    value, count = counts.most_common(1)[0]
    if "null" in counts:
        return "null"
    return value if count > counts.total() / 2 else None


def _key_order(key: str) -> tuple[int, bool, str]:
    group = key.partition(".")[0]
    return GROUP_ORDER.index(group) if group in GROUP_ORDER else len(GROUP_ORDER), not _is_choice(key), key
