"""Write prepared data for other programs. Nothing that exists is replaced.

  gnn-tax export what=features out=features.parquet         every sample, with its split, label and F1 to F4
  gnn-tax export what=tables out=DIR [format=csv]           the cleaned tables, which data=tables reads
  gnn-tax export what=graph out=graph.pt as_of=2020-01-01   for HeteroData.from_dict(torch.load(...))
  gnn-tax export what=neo4j out=DIR as_of=2020-01-01        files for neo4j-admin, and Cypher for F3

Choose the data as for train, as in data=tables data.path=DIR.
"""

from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from gnn_tax.api import hetero_data
from gnn_tax.cache import default_cache
from gnn_tax.commands.config import compose
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.export.neo4j import write_neo4j
from gnn_tax.graph.brands import with_brand_links
from gnn_tax.graph.days import UNDATED, to_date, to_day
from gnn_tax.inspection.counts import snapshot_on
from gnn_tax.output.files import new_output
from gnn_tax.runs.config import build_features, build_source, build_task_settings
from gnn_tax.runs.execute import print_samples
from gnn_tax.runs.job import Config
from gnn_tax.sources.base import load_unchanged
from gnn_tax.tables.write import mark_simulated, write_tables
from gnn_tax.tasks.task import load_timeline, prepare_for_export

_SETTINGS = {
    "what": Literal["features", "tables", "graph", "neo4j"],
    "out": str | None,
    "format": Literal["parquet", "csv"],
}


def main(arguments: list[str]) -> None:
    """Run `gnn-tax export` with the `arguments` that follow it on the command line."""
    config = compose("export", arguments, _SETTINGS)
    if not config["out"]:
        raise UserError("out is required. Add out=... to the command.")
    what, out = config["what"], Path(config["out"]).expanduser()
    _check_combination(config, out)
    with new_output(out, folder=what in ("tables", "neo4j")) as partial:
        simulated = _WRITERS[what](config, partial)
    echo(f"Wrote {out}." + (" Its data is simulated." if simulated else ""))


def _check_combination(config: Config, out: Path) -> None:
    what = config["what"]
    if config["as_of"] is not None and what in ("features", "tables"):
        raise UserError(f"as_of is for what=graph and what=neo4j. what={what} holds every date.")
    if config["format"] != "parquet" and what != "tables":
        raise UserError("format is for what=tables only.")
    if what == "features" and out.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls"):
        raise UserError(f"Features are written as Parquet. Use out={out.with_suffix('.parquet')}.")


def _features(config: Config, path: Path) -> bool:
    protocol = config["protocol"]["name"]
    task = prepare_for_export(
        build_source(config), build_features(config), build_task_settings(config), protocol, default_cache()
    )
    print_samples(task)
    table, simulated = pa.Table.from_pandas(task.frame(), preserve_index=False), task.inputs.timeline.simulated
    # A column of nothing but nulls would otherwise lose its type.
    table = table.set_column(table.column_names.index("as_of"), "as_of", table["as_of"].cast(pa.date32()))
    marks = {"simulated": simulated, "known_labels": task.inputs.features.known_labels}
    pq.write_table(
        table.replace_schema_metadata({mark: "true" for mark, holds in marks.items() if holds} or None), path
    )
    return simulated


def _tables(config: Config, folder: Path) -> bool:
    tables = load_unchanged(build_source(config))
    write_tables(tables, folder, config["format"])
    if (as_of := config["task"]["as_of"]) is not None:
        echo(f"The tables do not hold the task's settings. To train on them, add task.as_of={as_of}.")
    return tables.simulated


def _graph(config: Config, path: Path) -> bool:
    import torch

    day = _day(config)
    as_of = None if day == UNDATED else to_date(day)
    timeline, _ = load_timeline(build_source(config), default_cache())
    graph = hetero_data(
        timeline, as_of, build_features(config), build_task_settings(config), protocol=config["protocol"]["name"]
    )
    with path.open("wb") as stream:
        torch.save(graph.to_dict(), stream)  # torch.load refuses a pickled HeteroData
    return timeline.simulated


def _neo4j(config: Config, folder: Path) -> bool:
    day, features = _day(config), build_features(config)
    timeline, _ = load_timeline(build_source(config), default_cache())
    if features.f4:
        echo("F4 is not among these files. what=features has it.")
    timeline = with_brand_links(timeline) if features.brand_links else timeline
    write_neo4j(timeline, snapshot_on(timeline, day, features), folder)
    if timeline.simulated:
        mark_simulated(folder)
    return timeline.simulated


def _day(config: Config) -> int:
    day = build_task_settings(config).day("as_of") if config["as_of"] is None else to_day(config["as_of"])
    if day is None:
        echo("Without as_of the graph holds every event and every link, ended ones too. Do not train on it.")
    return UNDATED if day is None else day


# Each says whether its data is simulated.
_WRITERS = {"features": _features, "tables": _tables, "graph": _graph, "neo4j": _neo4j}
