"""The `gnn-tax` script. It imports nothing heavy until a command has been chosen.

A command is a module here with `main(arguments)`, whose docstring is its help, and a `conf/NAME.yaml`.
"""

import importlib
import os
import sys
from collections.abc import Sequence

import gnn_tax
from gnn_tax.commands.help import COMMANDS, command_help, overview
from gnn_tax.errors import UserError, describe_error
from gnn_tax.runs.collector import reduce_garbage_collection


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, or in `sys.argv` for None, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        reduce_garbage_collection()
    name, *rest = arguments or ["--help"]
    try:
        _dispatch(name, rest)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"Error: {describe_error(error)}", file=sys.stderr)
        return 1
    return 0


def _dispatch(name: str, arguments: list[str]) -> None:
    if name in ("--help", "-h", "help"):
        print(overview())
    elif name == "--version":
        print(f"gnn-tax {gnn_tax.__version__}")
    elif name not in COMMANDS:
        raise UserError(f"{name} is not a command. Choose from {', '.join(COMMANDS)}.")
    elif {"--help", "-h"} & set(arguments):
        print(command_help(name))
    else:
        importlib.import_module(f"gnn_tax.commands.{name}").main(arguments)
