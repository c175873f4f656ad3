"""The names under which run folders of format 1 hold things that are called otherwise today."""

import re
from typing import Any

# By the class that is read: the dotted path of a key in its JSON file, and that key's name today.
_STATE_KEYS: dict[str, dict[str, str]] = {
    "EnsembleState": {
        "prior": "base_logit",
        "design.codebook": "ordinal",
        "design.lifts": "target_encodings",
        "features.attributes.lifts": "target_encodings",
    },
    "SeriesEncoder": {"moving": "dynamic"},
}
# A pattern for a key of a state dictionary, and what replaces it.
_WEIGHT_KEYS: dict[str, str] = {
    r"^prior$": "base_logit",
    r"^layout\.": "embedding.",
    r"^profile$": "ridge_pca",
    r"^rates$": "target_encoding",
    r"\battributes\.bends$": "attributes.bin_weight",
    r"\battributes\.steps$": "attributes.bin_edges",
}
# In the names of the columns of `lightgbm_strong`.
_DECAYED_COLUMN = r"_faded(?=(45|90|180|360|720|1440)(_share)?( \(\d+\))?$)"


def migrate_state(kind: str, state: dict[str, Any]) -> dict[str, Any]:
    """The stored `state` of an instance of the class named `kind`, under today's keys."""
    if kind == "GNNState" and "encoder" not in state:  # it was the encoder alone, and scoring read every edge
        return {"encoder": state, "fanouts": [], "label_fanouts": []}
    has_old_columns = kind == "EnsembleState" and "prior" in state
    for path, new in _STATE_KEYS.get(kind, {}).items():
        *parents, old = path.split(".")
        section = state
        for parent in parents:
            section = section[parent]
        if old in section:
            section[new] = section.pop(old)
    if has_old_columns:
        encoder = state["design"]["ordinal"]
        encoder["columns"] = [re.sub(_DECAYED_COLUMN, "_decay", name) for name in encoder["columns"]]
    return state


def migrate_weights(weights: dict[str, Any]) -> dict[str, Any]:
    """A stored state dictionary of `weights`, which may hold others, under today's keys."""
    for old, new in _WEIGHT_KEYS.items():
        weights = {re.sub(old, new, key): value for key, value in weights.items()}
    return {key: migrate_weights(value) if isinstance(value, dict) else value for key, value in weights.items()}
