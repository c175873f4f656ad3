"""Layouts: YAML files that map a user's files and columns onto our tables."""

import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, InstanceOf, ValidationError, model_validator

from gnn_tax.errors import UserError
from gnn_tax.paths import CONF
from gnn_tax.settings import format_error, must_be
from gnn_tax.tables.headers import column_name, header_key
from gnn_tax.tables.parts import FIXED, NEEDED, WITH_ATTRIBUTES, missing_columns, standard_headers
from gnn_tax.tables.settings import ReaderSettings

READY = CONF / "layout"
IN_FOLDER = "layout.yaml"


def _check_regex(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except re.error as error:
        raise ValueError(f"must be a regular expression ({error})") from None


def _is_glob(pattern: str) -> bool:
    return bool(pattern) and not Path(pattern).is_absolute() and not re.search(r"[^/]\*\*|\*\*[^/]", pattern)


T = TypeVar("T")
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
Regex = Annotated[str, AfterValidator(_check_regex)]
Glob = Annotated[str, must_be("a glob within the data's folder, such as notices/*.csv", _is_glob)]
ColumnName = Annotated[str, AfterValidator(column_name)]


class _Section(BaseModel, defer_build=True):
    """A mapping in a layout file. One that allows extra keys takes the fields of `ReaderSettings` as those."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, content: Any) -> Any:
        # pydantic's own check would not say which keys there are.
        keys = [key for key in cls.model_fields if key != "settings"]
        if cls.model_config.get("extra"):
            keys += [setting.name for setting in fields(ReaderSettings)]
        if isinstance(content, dict) and (unknown := [key for key in content if key not in keys]):
            raise ValueError(f"has no key `{unknown[0]}`; its keys are {', '.join(keys)}")
        return content


class ColumnRule(_Section):
    """Where one of our columns comes from. Exactly one of the first four fields is given.

    Attributes:
        column: Headers, of which in each row the first that is filled counts.
        join: Headers whose cells are put end to end.
        value: A constant.
        file_name: A pattern, whose match in the file's name is the value.
        title: A pattern, whose match above the header is the value if the file lacks the column.
        remove: A pattern, whose matches are deleted from the value.
        type: The type of an attribute, whatever its cells look like.
    """

    column: OneOrMore[str] = ()
    join: OneOrMore[str] = ()
    value: str | None = None
    file_name: Regex | None = None
    title: Regex | None = None
    remove: Regex | None = None
    type: Literal["text", "number"] | None = None

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if len({"column", "join", "value", "file_name"} & self.model_fields_set) != 1:
            raise ValueError("must have exactly one of `column`, `join`, `value` and `file_name`")
        return self

    @property
    def headers(self) -> tuple[str, ...]:
        """The headers that the rule reads."""
        return self.column + self.join


RuleOrHeaders = Annotated[
    ColumnRule, BeforeValidator(lambda given: given if isinstance(given, dict) else {"column": given})
]


class _Signs(_Section):
    """Patterns for the header and for the cells of a column. One that is not given matches nothing."""

    header: Regex = "(?!)"
    cells: Regex = "(?!)"


class LayoutEntry(_Section, extra="allow"):
    """One of a layout's `sources`: some files, and the table that they feed.

    Attributes:
        table: One of the seven tables, or `notices`.
        files: Globs within the data's folder.
        columns: Where each of our columns comes from. Without it, the files use our own column names.
        links: For `enterprises`, the columns that hold each kind of link, all of which count.
        where: By header, the values of the rows to keep.
        recognise: Headers, one of which a file must have. Such a file may lack optional columns.
        categories: Attributes that are categories although they are digits.
        header: Whether the files have a header. Without one, the columns are 1, 2, 3 and so on.
        likely: By column or kind of link, the signs of a column that is refused if it is not read.
        rename: By header, the known header as which it is read.
        unused: Globs of headers that `likely` lets pass.
        settings: The reader's settings, overridden by those of the layout and then of this source.
    """

    table: Annotated[str, must_be(f"one of {', '.join(NEEDED)}", lambda name: name in NEEDED)]
    files: OneOrMore[Glob]
    columns: dict[ColumnName, RuleOrHeaders] | None = None
    links: dict[str, OneOrMore[RuleOrHeaders]] = {}
    where: dict[str, OneOrMore[str]] = {}
    recognise: OneOrMore[str] = ()
    categories: OneOrMore[ColumnName] = ()
    header: bool = True
    likely: dict[str, _Signs] = {}
    rename: dict[str, str] = {}
    unused: OneOrMore[str] = ()
    settings: InstanceOf[ReaderSettings] = ReaderSettings()

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        if self.links and self.table != "enterprises":
            raise ValueError("must have no `links`, which belongs to `enterprises`; elsewhere use `table: links`")
        unknown = [key for key in self.columns or () if key not in FIXED[self.table]]
        if unknown and self.table not in WITH_ATTRIBUTES:
            raise ValueError(f"must have no column `{unknown[0]}`; its columns are {', '.join(FIXED[self.table])}")
        if self.columns is not None and (missing := missing_columns(self.table, self.columns)):
            raise ValueError(f"must include `{missing[0]}` in its `columns`")
        return self

    def header_keys(self) -> set[str]:
        """The keys of all the headers that this entry looks for."""
        rules = [*(self.columns or {}).values(), *(rule for some in self.links.values() for rule in some)]
        headers = [*(header for rule in rules for header in rule.headers), *self.where, *self.recognise, *self.rename]
        return {*map(header_key, headers), *(standard_headers(self.table) if self.columns is None else ())}


class Layout(_Section, extra="allow"):
    """A layout file.

    Attributes:
        include: Other layouts to start from.
        sources: The files to read. Of those that recognise a file, the first wins.
        ignore: Globs of files to leave alone.
        rename: Added to the `rename` of every source, those of included layouts too.
        unused: Added to the `unused` of every source likewise.
    """

    include: OneOrMore[str] = ()
    sources: OneOrMore[LayoutEntry] = ()
    ignore: OneOrMore[Glob] = ()
    rename: dict[str, str] = {}
    unused: OneOrMore[str] = ()


def load_layout(name: str | Path | None, folder: Path, settings: ReaderSettings) -> Layout:
    """Read a layout, with the sources and ignored files of those that it includes.

    Args:
        name: A ready layout or a YAML file. None stands for the folder's own `layout.yaml`, if it has one.
        folder: The data's folder, in which the file is also looked for.
        settings: The reader's settings, where the layout states no others.
    """
    if name is None:
        return _load(folder / IN_FOLDER, settings, ()) if (folder / IN_FOLDER).is_file() else Layout()
    return _load(_find(str(name), folder), settings, ())


def _find(name: str, folder: Path) -> Path:
    for path in (READY / f"{name}.yaml", Path(name).expanduser(), folder / name):
        if path.is_file():
            return path.resolve()
    ready = ", ".join(sorted(path.stem for path in READY.glob("*.yaml")))
    raise UserError(f"The layout {name!r} is neither a YAML file nor a ready layout ({ready}).")


def _load(path: Path, settings: ReaderSettings, within: tuple[Path, ...]) -> Layout:
    if path in within:
        raise UserError(f"The layout {path.name} includes itself.")
    try:
        # BaseLoader leaves every scalar as text, so that a status `08` or a header `no` is what was typed.
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
        layout = Layout.model_validate(content)
        settings = replace(settings, **layout.model_extra or {})
        for entry in layout.sources:
            entry.settings = replace(settings, **entry.model_extra or {})
    except ValidationError as error:
        raise UserError(f"Layout {path.name}: {format_error(error, content)}") from None
    except (yaml.YAMLError, UserError) as error:
        raise UserError(f"Layout {path.name}: {error}") from None
    for name in reversed(layout.include):
        other = _load(_find(name, path.parent), settings, (*within, path))
        layout.sources, layout.ignore = other.sources + layout.sources, other.ignore + layout.ignore
    for entry in layout.sources:
        entry.rename, entry.unused = entry.rename | layout.rename, entry.unused + layout.unused
    return layout
