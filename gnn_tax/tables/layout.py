"""Layouts: YAML mappings from a user's files and columns onto our tables. docs/inputs.md describes them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import yaml

from gnn_tax.errors import UserError
from gnn_tax.paths import CONF
from gnn_tax.tables.headers import column_name, header_key
from gnn_tax.tables.parts import FIXED, NAME_OF, NEEDED, WITH_ATTRIBUTES, standard_headers
from gnn_tax.tables.settings import Settings

READY = CONF / "layout"
IN_FOLDER = "layout.yaml"
SETTINGS = [setting.name for setting in fields(Settings)]


@dataclass(frozen=True)
class Rule:
    """Where one of our columns comes from. Exactly one of the first four is given."""

    column: tuple[str, ...] = ()  # Headers; in each row the first that is filled counts.
    join: tuple[str, ...] = ()
    value: str | None = None
    file_name: str | None = None  # A pattern, whose match in the file's name is the value.
    title: str | None = None  # A pattern, whose match above the header is the value if no column is found.
    remove: str | None = None
    type: str | None = None

    @property
    def headers(self) -> tuple[str, ...]:
        return self.column + self.join


@dataclass(frozen=True)
class Entry:
    """Some files, and the table that they feed. Without `columns`, they use our own column names."""

    table: str
    files: tuple[str, ...]
    settings: Settings
    columns: dict[str, Rule] | None = None
    links: dict[str, list[Rule]] = field(default_factory=dict)
    where: dict[str, tuple[str, ...]] = field(default_factory=dict)
    recognise: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    header: bool = True
    likely: dict[str, dict[str, str]] = field(default_factory=dict)  # Patterns for a `header` and for `cells`.
    rename: dict[str, str] = field(default_factory=dict)
    unused: tuple[str, ...] = ()

    def expected(self) -> set[str]:
        """The keys of all the headers that this entry looks for."""
        rules = [*(self.columns or {}).values(), *(rule for some in self.links.values() for rule in some)]
        headers = [*(header for rule in rules for header in rule.headers), *self.where, *self.recognise, *self.rename]
        return {*map(header_key, headers), *(standard_headers(self.table) if self.columns is None else ())}


@dataclass(frozen=True)
class Layout:
    entries: tuple[Entry, ...] = ()
    ignore: tuple[str, ...] = ()


def load_layout(name: str | Path | None, folder: Path, settings: Settings) -> Layout:
    """`name` is a ready layout or a YAML file. By default it is the folder's own layout.yaml, if any."""
    if name is None:
        return _load(folder / IN_FOLDER, settings, ()) if (folder / IN_FOLDER).is_file() else Layout()
    return _load(_find(str(name), folder), settings, ())


def _find(name: str, folder: Path) -> Path:
    for path in (READY / f"{name}.yaml", Path(name).expanduser(), folder / name):
        if path.is_file():
            return path.resolve()
    ready = ", ".join(sorted(path.stem for path in READY.glob("*.yaml")))
    raise UserError(f"The layout {name!r} is neither a YAML file nor a ready layout ({ready}).")


def _load(path: Path, settings: Settings, within: tuple[Path, ...]) -> Layout:
    if path in within:
        raise UserError(f"The layout {path.name} includes itself.")
    try:
        # BaseLoader leaves every scalar as text, so that a status `08` or a header `no` is what was typed.
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
        content = _mapping(content, "the layout", ["include", "sources", "ignore", "rename", "unused", *SETTINGS])
        settings = _settings(content, settings)
        entries = [_entry(source, settings) for source in _list(content.get("sources", []))]
        included, ignore = _texts(content.get("include", [])), _globs(content.get("ignore", []))
        rename = {key: _text(header) for key, header in _mapping(content.get("rename", {}), "`rename`").items()}
        unused = _texts(content.get("unused", []))
    except (yaml.YAMLError, re.error, UserError) as error:
        raise UserError(f"Layout {path.name}: {error}") from None
    for name in reversed(included):
        other = _load(_find(name, path.parent), settings, (*within, path))
        entries, ignore = [*other.entries, *entries], other.ignore + ignore
    return Layout(tuple(replace(e, rename=e.rename | rename, unused=e.unused + unused) for e in entries), ignore)


def _settings(content: dict[str, Any], inherited: Settings) -> Settings:
    given: dict[str, Any] = {key: _text(content[key]) for key in SETTINGS if key in content}
    if re.fullmatch(r"\d*\.?\d+", given.get("max_unknown", "")):
        given["max_unknown"] = float(given["max_unknown"])
    return replace(inherited, **given)


def _entry(content: Any, settings: Settings) -> Entry:
    content = _mapping(
        content, "a source", [f.name for f in fields(Entry) if f.name not in ("settings", "rename")] + SETTINGS
    )
    table = _text(content.get("table", ""))
    if table not in NEEDED or "files" not in content:
        raise UserError(f"each source needs `files`, and a `table` from {', '.join(NEEDED)} (not {table!r}).")
    links = _mapping(content.get("links", {}), "`links`")
    if links and table != "enterprises":
        raise UserError("`links` belongs to a source of `enterprises`; elsewhere use `table: links`.")
    header = _text(content.get("header", "true")).lower()
    if header not in ("true", "false"):
        raise UserError(f"`header` is true or false, not {header!r}.")
    return Entry(
        table=table,
        files=_globs(content["files"]),
        settings=_settings(content, settings),
        columns=_columns(table, content["columns"]) if "columns" in content else None,
        links={kind: [_rule(rule) for rule in _list(rules)] for kind, rules in links.items()},
        where={key: _texts(some) for key, some in _mapping(content.get("where", {}), "`where`").items()},
        recognise=_texts(content.get("recognise", [])),
        categories=tuple(map(column_name, _texts(content.get("categories", [])))),
        header=header == "true",
        unused=_texts(content.get("unused", [])),
        likely={key: _signs(signs) for key, signs in _mapping(content.get("likely", {}), "`likely`").items()},
    )


def _signs(content: Any) -> dict[str, str]:
    return {
        key: re.compile(_text(sign)).pattern for key, sign in _mapping(content, "`likely`", ["header", "cells"]).items()
    }


def _columns(table: str, content: Any) -> dict[str, Rule]:
    allowed = None if table in WITH_ATTRIBUTES else FIXED[table]
    columns = {column_name(key): _rule(rule) for key, rule in _mapping(content, f"`{table}`", allowed).items()}
    for key in NEEDED[table]:
        if not {key, NAME_OF.get(key)} & set(columns):
            raise UserError(f"the `columns` of `{table}` must include `{key}`.")
    return columns


def _rule(content: Any) -> Rule:
    if not isinstance(content, dict):
        return Rule(column=_texts(content))
    content = _mapping(content, "a column", [option.name for option in fields(Rule)])
    if len({"column", "join", "value", "file_name"} & set(content)) != 1:
        raise UserError(f"{content} needs exactly one of `column`, `join`, `value` and `file_name`.")
    if content.get("type", "text") not in ("text", "number"):
        raise UserError(f"`type` is text or number, not {content['type']!r}.")
    given: dict[str, Any] = {
        key: _texts(item) if key in ("column", "join") else _text(item) for key, item in content.items()
    }
    for key in ("file_name", "title", "remove"):
        re.compile(given.get(key, ""))
    return Rule(**given)


def _mapping(content: Any, what: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise UserError(f"{what} must be a mapping of names to values, not {content!r}.")
    if keys is not None and (unknown := [key for key in content if key not in keys]):
        raise UserError(f"{what} has no key `{unknown[0]}`; its keys are {', '.join(keys)}.")
    return content


def _list(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _text(content: Any) -> str:
    if not isinstance(content, str):
        raise UserError(f"expected one value, not {content!r}.")
    return content


def _texts(content: Any) -> tuple[str, ...]:
    return tuple(map(_text, _list(content)))


def _globs(content: Any) -> tuple[str, ...]:
    for pattern in (patterns := _texts(content)):
        if not pattern or Path(pattern).is_absolute() or re.search(r"[^/]\*\*|\*\*[^/]", pattern):
            raise UserError(f"{pattern!r} must be a glob within the data's folder, such as notices/*.csv.")
    return patterns
