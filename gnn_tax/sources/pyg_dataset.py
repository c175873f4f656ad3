"""A data set of PyG as a source."""

import hashlib
import inspect
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import torch
import torch_geometric
from torch_geometric.data import Dataset

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.paths import locate_class
from gnn_tax.settings import Whole, validate_arguments
from gnn_tax.sources.base import Source, file_stamps
from gnn_tax.sources.pyg import from_pyg
from gnn_tax.tables.schema import Tables


@dataclass(frozen=True)
class PyGDataset(Source):
    """A PyG data set of one graph with two classes of node, which `from_pyg` turns into tables.

    Missing raw files are fetched by the class's own `download`. They are processed in a temporary folder, so `path`
    may be read-only, and a stale `processed` folder is never read. The fingerprint covers the raw files, the settings
    and the file that defines the class. A data set without raw files is built as PyG builds it, and known by its
    tables. What a class draws at random is drawn from seed 0.

    Args:
        dataset: A class of `torch_geometric.datasets`, or the dotted path of any subclass of PyG's `Dataset`.
        path: Its `root`, or its own folder within that. None is for a class that takes no root.
        args: Its other arguments, such as `name`.
        split: Which of its official splits to take, counted from 0.
        ignore_time: Whether to accept a graph that has times, although they are not read and the future may leak.
    """

    dataset: str
    path: str | Path | None = None
    args: dict[str, Any] = field(default_factory=dict)
    split: Whole = 0
    ignore_time: bool = False

    def load(self) -> Tables:
        root, files = self._find_raw_files()
        if not files:
            return self._built_tables
        with tempfile.TemporaryDirectory(prefix="gnn_tax-") as scratch:
            return self._read(self._subclass(processed_dir=scratch), root)

    def fingerprint(self) -> str:
        files, code = self._find_raw_files()[1], _source_files(self._class)
        if not (files and code):
            return digest({name: _table_digest(table) for name, table in self.load().present().items()})
        settings = (self._class.__qualname__, sorted(self.args.items()), self.split, self.ignore_time)
        return digest(settings, torch_geometric.__version__, files=[*files, *code])

    def stamp(self) -> object:
        return file_stamps(self._find_raw_files()[1])

    @cached_property
    def _class(self) -> Any:
        if "." not in self.dataset and not hasattr(torch_geometric.datasets, self.dataset):
            raise UserError(
                f"data.dataset={self.dataset} is not in torch_geometric.datasets. Name a class of it, such as "
                "HeterophilousGraphDataset, or your own, as in my_module.MyDataset."
            )
        target = self.dataset if "." in self.dataset else f"torch_geometric.datasets.{self.dataset}"
        return locate_class(target, Dataset, "data.dataset")

    @cached_property
    def _built_tables(self) -> Tables:
        """Of a data set without raw files. They are kept, so that they are the ones that the fingerprint describes."""
        return self._read(self._class, self._root)

    @property
    def _root(self) -> Path | None:
        return None if self.path is None else Path(self.path).expanduser().absolute()

    def _subclass(self, **members: Any) -> Any:
        """It keeps the name, from which some classes make their folder's."""
        return type(self._class)(self._class.__name__, (self._class,), members)

    def _arguments(self, root: Path | None) -> dict[str, Any]:
        parameters = inspect.signature(self._class).parameters
        if "root" in self.args or (root is None and "root" in parameters):
            raise UserError(f"{self.dataset} needs its folder as data.path=ROOT.")
        if root is not None and not any(
            one.name == "root" or one.kind is one.VAR_KEYWORD for one in parameters.values()
        ):
            raise UserError(f"{self.dataset} takes no `root`. Leave data.path out.")
        return validate_arguments(self._class, self.args | ({"root": str(root)} if root else {}), "data.args")

    def _read(self, kind: Any, root: Path | None) -> Tables:
        with self._report_failure(), _fixed_seed():
            dataset = kind(**self._arguments(root))
            if len(dataset) != 1:
                raise UserError(
                    f"{self.dataset} has {len(dataset):,} graphs, and only a data set of one graph, whose nodes are "
                    "classified, is read."
                )
            graph = dataset[0]
        return from_pyg(graph, self.split, ignore_time=self.ignore_time)

    def _find_raw_files(self) -> tuple[Path | None, list[Path]]:
        """The root, and all the raw files or else none. They are fetched if need be, but not parsed."""
        if (root := self._root) is None:
            return None, []
        with self._report_failure():
            dataset, paths = self._locate(root)
            if not all(map(Path.exists, paths)):
                # Many classes add their name to the root, and a user may well give the folder of that name.
                above = self._locate(root.parent)[1]
                if all(path.exists() and path.is_relative_to(root) for path in above):
                    root, paths = root.parent, above
                elif self._class.download is not Dataset.download:
                    _download(dataset, [path for path in paths if not path.exists()])
        if not all(map(Path.exists, paths)):
            return root, []
        return root, [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]

    def _locate(self, root: Path) -> tuple[Dataset, list[Path]]:
        """A data set that knows its raw files and has read none: PyG asks `has_download` before it does any work."""

        def stop(dataset: Dataset) -> NoReturn:
            raise _Interrupted(dataset)

        try:
            dataset = self._subclass(has_download=property(stop))(**self._arguments(root))
        except _Interrupted as interrupted:
            dataset = interrupted.args[0]
        with suppress(NotImplementedError, FileNotFoundError):
            return dataset, list(map(Path, dataset.raw_paths))
        return dataset, []

    @contextmanager
    def _report_failure(self) -> Iterator[None]:
        """Each class has errors of its own, and often a bare `assert` for an unknown name."""
        try:
            yield
        except (UserError, MemoryError):
            raise
        except Exception as error:
            raise UserError(
                f"{self.dataset} could not be read with data.path={self.path} and data.args={self.args} "
                f"({_describe(error)}). Check both, and delete any file there that is damaged."
            ) from error


class _Interrupted(Exception):
    """Carries a data set out of its constructor."""


def _download(dataset: Dataset, missing: list[Path]) -> None:
    try:
        Path(dataset.raw_dir).mkdir(parents=True, exist_ok=True)
        dataset.download()
    except BaseException as error:
        for path in filter(Path.is_file, missing):  # PyG would take half a file for the whole
            path.unlink()
        if not isinstance(error, Exception):
            raise
        raise UserError(
            f"{missing[0]} is missing, and fetching it failed ({_describe(error)}). Put the file there, or set "
            "data.path to another folder."
        ) from error


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:300]}".rstrip(": ")


def _source_files(kind: type) -> list[Path]:
    """The files that define `kind` and its bases, or none if one has no file, as in a notebook."""
    with suppress(TypeError, OSError):
        files = [Path(inspect.getfile(base)) for base in kind.__mro__ if issubclass(base, Dataset)]
        return files if all(map(Path.is_file, files)) else []
    return []


def _table_digest(table: pa.Table) -> str:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return hashlib.sha256(sink.getvalue()).hexdigest()


@contextmanager
def _fixed_seed() -> Iterator[None]:
    """Some classes draw their masks from the global generators, and every job must get the same ones."""
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    try:
        for seed in (random.seed, np.random.seed, torch.default_generator.manual_seed):
            seed(0)
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        torch.set_rng_state(states[2])
