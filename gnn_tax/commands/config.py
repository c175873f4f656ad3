"""From a command line to a plain config. `gnn_tax.runs.config` turns that into objects."""

import argparse
import difflib
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError, safe_dump

from gnn_tax.commands.quoting import quote_text
from gnn_tax.errors import UserError


def compose(name: str, arguments: Sequence[str]) -> dict[str, Any]:
    """`conf/NAME.yaml` under the command line's overrides, resolved, in plain dicts and lists."""
    line = CommandLine(name, arguments)
    config = line.compose(line.overrides)
    line.show_if_asked(config)
    return plain(config)


class CommandLine:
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
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path("pkg://gnn_tax.conf")
        for folder in self.flags.config_dir:
            if not folder.is_dir():
                raise UserError(f"--config-dir {folder} is not a folder.")
            search_path.prepend("command-line", f"file://{folder.resolve()}", SearchPathQuery(provider="schema"))
        self.loader = ConfigLoaderImpl(search_path)

    def compose(self, overrides: Sequence[str], sweep: bool = False) -> DictConfig:
        mode = RunMode.MULTIRUN if sweep else RunMode.RUN
        with short_errors(self.name):
            try:
                return self.loader.load_configuration(self.name, list(overrides), mode)
            except HydraException as error:
                if unknown := re.match(r"Could not override '([^']+)'", str(error)):
                    raise UserError(self._unknown_key(unknown[1], overrides)) from error
                raise

    def show_if_asked(self, config: DictConfig) -> None:
        if self.flags.cfg:
            whole = cast(dict, OmegaConf.to_container(config, enum_to_str=True))
            hydra = {"hydra": whole.pop("hydra")}
            job = plain(config) if self.flags.resolve else whole
            shown = {"job": job, "hydra": hydra, "all": hydra | job}[self.flags.cfg]
            print(safe_dump(shown, sort_keys=False, allow_unicode=True), end="")
            sys.exit(0)

    def _unknown_key(self, key: str, overrides: Sequence[str]) -> str:
        if self.name == "train" and key == "experiment":
            return "A study is chosen with a plus, as in +experiment=demo."
        if key == "data.path":
            return "data.path needs the kind of data that it holds, as in data=tables data.path=DIR."
        groups = [item for item in overrides if self.loader.repository.group_exists(item.lstrip("+").split("=")[0])]
        parent, _, last = key.rpartition(".")
        try:
            node = OmegaConf.select(self.loader.load_configuration(self.name, groups, RunMode.MULTIRUN), parent)
        except (HydraException, OmegaConfBaseException):
            node = None
        known = [str(name) for name in node if name not in ("hydra", "_target_")] if OmegaConf.is_dict(node) else []
        if close := difflib.get_close_matches(last, known, 1):
            return f"{key} is not a setting. Did you mean {key.removesuffix(last)}{close[0]}?"
        there = f"{parent or self.name} has: {', '.join(known)}." if known else f"See gnn-tax {self.name} --help."
        return f"{key} is not a setting. {there}"


def plain(config: DictConfig) -> dict[str, Any]:
    """Without Hydra's own settings."""
    job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    with short_errors():
        return cast(dict[str, Any], OmegaConf.to_container(job, resolve=True, throw_on_missing=True))


@contextmanager
def short_errors(command: str = "COMMAND") -> Iterator[None]:
    """Hydra's, OmegaConf's and YAML's complaints, as a user's mistakes."""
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
