"""From a command line to a plain config. `gnn_tax.runs.config` turns that into objects."""

import argparse
import copy
import difflib
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override, setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, flag_override
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError, safe_dump

from gnn_tax.commands.quoting import escape_interpolation, quote_text
from gnn_tax.errors import UserError
from gnn_tax.settings import validate


def compose(name: str, arguments: Sequence[str], hints: dict[str, Any] | None = None) -> dict[str, Any]:
    """A command's config under the overrides of its command line, resolved into plain dictionaries and lists.

    Args:
        name: The command, whose defaults are in `conf/NAME.yaml`.
        arguments: What followed its name on the command line.
        hints: The annotations against which its own settings are checked.
    """
    line = CommandLine(name, arguments)
    composed = line.compose(line.overrides)
    line.show_if_asked(composed)
    config = resolve_config(composed)
    return config | {key: validate(key, config[key], hint) for key, hint in (hints or {}).items()}


class CommandLine:
    """One command's flags and overrides, and the loader that composes its config.

    Args:
        name: The command, whose config is `conf/NAME.yaml`.
        arguments: What follows it on the command line.
    """

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        parser = _Parser(prog=f"gnn-tax {name}", add_help=False, allow_abbrev=False)
        parser.add_argument("overrides", nargs="*")
        parser.add_argument("-m", "--multirun", action="store_true")
        parser.add_argument("-cd", "--config-dir", action="append", default=[], type=Path)
        parser.add_argument("-c", "--cfg", choices=("job", "hydra", "all"))
        parser.add_argument("--resolve", action="store_true")
        self.name, self.flags = name, parser.parse_intermixed_args(arguments)
        if self.flags.multirun and name != "train":
            raise UserError(f"Only train sweeps. Run gnn-tax {name} once for each value, without -m.")
        if name != "train" and any("hydra.job.env_set" in item.partition("=")[0] for item in self.flags.overrides):
            raise UserError(f"Only train reads hydra.job.env_set. Set the variable in the shell for gnn-tax {name}.")
        self.overrides = [quote_text(override, self.flags.multirun) for override in self.flags.overrides]
        # The public `hydra.compose` refuses a sweep's overrides, and a folder that is added through `hydra.searchpath`
        # is hidden from `glob(*)`. So the loader is built as `hydra.main` builds it.
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path("pkg://gnn_tax.conf")
        for folder in self.flags.config_dir:
            if not folder.is_dir():
                raise UserError(f"--config-dir {folder} is not a folder.")
            search_path.prepend("command-line", f"file://{folder.resolve()}", SearchPathQuery(provider="schema"))
        self.loader = ConfigLoaderImpl(search_path)

    def compose(self, overrides: Sequence[str], sweep: bool = False) -> DictConfig:
        """The command's config under `overrides`, which may hold several values for a key if `sweep` is true."""
        mode = RunMode.MULTIRUN if sweep else RunMode.RUN
        with short_errors(self.name):
            try:
                return self.loader.load_configuration(self.name, list(overrides), mode)
            except HydraException as error:
                if unknown := re.match(r"Could not override '([^']+)'", str(error)):
                    raise UserError(self._unknown_key(unknown[1], overrides)) from error
                raise

    def show_if_asked(self, config: DictConfig) -> None:
        """Print `config` and exit, if the command line has `--cfg`."""
        if self.flags.cfg:
            whole = cast(dict, OmegaConf.to_container(config, enum_to_str=True))
            hydra = {"hydra": whole.pop("hydra")}
            job = resolve_config(config) if self.flags.resolve else whole
            shown = {"job": job, "hydra": hydra, "all": hydra | job}[self.flags.cfg]
            print(safe_dump(shown, sort_keys=False, allow_unicode=True), end="")
            sys.exit(0)

    def _unknown_key(self, key: str, overrides: Sequence[str]) -> str:
        if self.name == "train" and key == "experiment":
            return "A study is chosen with a plus, as in +experiment=demo."
        if key == "data.path":
            return "data.path needs the kind of data that it holds, as in data=tables data.path=DIR."
        groups = [item for item in overrides if self.loader.get_group_options(item.lstrip("+").split("=")[0])]
        parent, _, last = key.rpartition(".")
        try:
            node = OmegaConf.select(self.loader.load_configuration(self.name, groups, RunMode.MULTIRUN), parent)
        except (HydraException, OmegaConfBaseException):
            node = None
        if parent.endswith(("_args", ".args")):  # these are passed on to somebody else's class
            return f"{key} is not set yet. Add it with a plus, as in +{key}=VALUE."
        known = [str(name) for name in node if name not in ("hydra", "_target_")] if OmegaConf.is_dict(node) else []
        if close := difflib.get_close_matches(last, known, 1):
            return f"{key} is not a setting. Did you mean {key.removesuffix(last)}{close[0]}?"
        there = f"{parent or self.name} has: {', '.join(known)}." if known else f"See gnn-tax {self.name} --help."
        return f"{key} is not a setting. {there}"


def resolve_config(config: DictConfig) -> dict[str, Any]:
    """`config` resolved into plain dicts and lists, without Hydra's own settings."""
    job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    with short_errors():
        return cast(dict[str, Any], OmegaConf.to_container(job, resolve=True, throw_on_missing=True))


def resolve_job(config: DictConfig, number: int = 0) -> dict[str, Any]:
    """The resolved `config` of the job with this `number`. As in Hydra, `${oc.env:NAME}` sees its `env_set`."""
    environment = {}
    with suppress(UserError):  # it may read what only the job's node has, and is resolved again there
        environment = resolve_env_set(config, number)
    with env_override(environment):
        settings = resolve_config(config)
    del settings["variants"]
    return settings


def resolve_env_set(
    config: DictConfig, number: int = 0, job_id: str | None = None, folder: Path | None = None
) -> dict[str, str]:
    """The environment variables that a job asks for in `hydra.job.env_set`.

    Args:
        config: The job's composed config, against which they are resolved.
        number: What `${hydra.job.num}` gives.
        job_id: What `${hydra.job.id}` gives, if not the number.
        folder: What `${hydra.runtime.output_dir}` gives.
    """
    if not config.hydra.job.env_set:
        return {}
    config, before = copy.deepcopy(config), HydraConfig.instance().cfg
    with flag_override(config.hydra, "readonly", False):
        config.hydra.job.num, config.hydra.job.id = number, job_id or str(number)
        if folder:
            config.hydra.runtime.output_dir = escape_interpolation(str(folder.resolve()))
    HydraConfig.instance().set_config(config)  # what ${hydra:job.num} reads
    try:
        with short_errors():
            return {name: str(value) for name, value in config.hydra.job.env_set.items()}
    except UserError as error:
        raise UserError(f"hydra.job.env_set cannot be resolved: {error}") from error
    finally:
        HydraConfig.instance().cfg = before


@contextmanager
def short_errors(command: str = "COMMAND") -> Iterator[None]:
    """Raise the errors of Hydra, OmegaConf and YAML as `UserError`, pointing to the help of `command`."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is required. Add {error.full_key}=... to the command.") from error
    except MissingConfigException as error:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        options = f" Choose from {', '.join(error.options)}." if error.options else ""
        raise UserError(f"{group or 'config'}={choice} is unknown.{options}") from error
    except OverrideParseException as error:
        raise UserError(
            f"Cannot read {error.override}. Write KEY=VALUE, a list as KEY=[a,b], and text with punctuation "
            f"as \"KEY='a, b'\". See gnn-tax {command} --help."
        ) from error
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        causes = [
            re.split(r"\n\s*(?:full_key|Config search path)", str(part))[0] for part in (error, error.__cause__) if part
        ]
        raise UserError(" ".join(" ".join(dict.fromkeys(causes)).split())) from error


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. Settings are written KEY=VALUE; see {self.prog} --help.")
