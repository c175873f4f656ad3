"""`hydra.job.env_set`: the environment variables that a job asks for."""

import contextlib
import copy
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from omegaconf import DictConfig, flag_override

from gnn_tax.commands.config import plain, short_errors
from gnn_tax.commands.quoting import escaped
from gnn_tax.errors import UserError
from gnn_tax.runs.job import Config


def env_set(
    config: DictConfig, number: int = 0, job_id: str | None = None, folder: Path | None = None
) -> dict[str, str]:
    """Resolved against a job's own config, number, id and folder."""
    if not config.hydra.job.env_set:
        return {}
    config, before = copy.deepcopy(config), HydraConfig.instance().cfg
    with flag_override(config.hydra, "readonly", False):
        config.hydra.job.num, config.hydra.job.id = number, job_id or str(number)
        if folder:
            config.hydra.runtime.output_dir = escaped(str(folder.resolve()))
    HydraConfig.instance().set_config(config)  # what ${hydra:job.num} reads
    try:
        with short_errors():
            return {name: str(config.hydra.job.env_set[name]) for name in config.hydra.job.env_set}
    except UserError as error:
        raise UserError(f"hydra.job.env_set cannot be resolved: {error}") from error
    finally:
        HydraConfig.instance().cfg = before


def job_settings(config: DictConfig, number: int = 0) -> Config:
    """A job's plain config. As in any Hydra job, `${oc.env:NAME}` sees what `env_set` sets."""
    environment = {}
    with contextlib.suppress(UserError):  # it may read what only the job's node has, and is resolved again there
        environment = env_set(config, number)
    with env_override(environment):
        settings = plain(config)
    del settings["variants"]
    return settings
