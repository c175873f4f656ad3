"""Every model in conf/model, small enough to fit on toy data in a moment."""

from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.utils import instantiate
from omegaconf import OmegaConf

FOLDER = Path(__file__).parents[2] / "conf" / "model"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))

_SEQUENCE = {"max_steps": 60, "batch_size": 128, "learning_rate": 0.01}
_STANDARD_GNN = {"max_steps": 50, "batch_size": 128, "learning_rate": 0.02, "channels": 16}
_OURS = {"steps": 60, "members": 2, "channels": 16}
SMALL = {
    "cnn": _SEQUENCE | {"channels": [8, 8], "dense": [32, 16]},
    "resnet": _SEQUENCE | {"channels": [8, 8, 8, 8], "dense": [16]},
    "lstm": _SEQUENCE | {"recurrent": [16, 16], "dense": [16]},
    "seq2seq": _SEQUENCE | {"encoder_size": 16, "decoder_size": 8, "dense": [16]},
    **dict.fromkeys(["gnn", "gatv2", "transformer", "gine", "sage", "gat", "rgcn", "hgt"], _STANDARD_GNN),
    "han": _STANDARD_GNN | {"max_steps": 80, "dropout": 0.0, "patience": 10},  # it is slow to pick up neighbours
    **dict.fromkeys(["contagion", "mlp"], _OURS),
    "lightgbm": {"trees": 20},
    "lightgbm_weighted": {"trees": 5, "num_leaves": 4},
    "lightgbm_strong": {"max_trees": 60, "members": 2},
    "random_forest": {"trees": 30},
}
NETWORKS = [name for name in NAMES if "batch_size" in SMALL.get(name, {}) or name in ("contagion", "mlp")]
_LENGTHS = ("max_steps", "steps", "trees", "max_trees")


def config(name):
    """The constructor's arguments with `_target_`, and the search space."""
    with initialize_config_dir(str(FOLDER), version_base=None):
        settings = OmegaConf.to_container(compose(name))
    assert settings.pop("name") == name
    return settings, settings.pop("search", None) or {}


def build(name, brief=False, **overrides):
    """`brief` is for checks that need a fitted model, but not a good one."""
    small = SMALL.get(name, {})
    if brief:
        small = small | {key: 3 for key in _LENGTHS if key in small}
    return instantiate(config(name)[0] | small | overrides, _convert_="all")
