"""What `gnn-tax inspect` finds, as plain frames and sentences."""

from dataclasses import dataclass

import pandas as pd

from gnn_tax.errors import UserError
from gnn_tax.features.f4.fitting import check_f4
from gnn_tax.features.f4.store import graph_view
from gnn_tax.features.feature_set import KNOWN_LABELS_NOTE, FeatureSet
from gnn_tax.features.schema import Schema
from gnn_tax.graph.brands import with_brand_links
from gnn_tax.graph.days import UNDATED, DateLike, format_day, to_date, to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.inspection import counts, leaks
from gnn_tax.inspection.neighbourhood import Neighbourhood, find_neighbourhood
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.settings import Count, validate
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.schema import Tables, attribute_columns
from gnn_tax.tasks.task import prepare


@dataclass(frozen=True)
class Summary:
    """What is in a data set, and what may leak.

    Args:
        when: The date of the graph in words, such as `as known before 2020-01-01`.
        tables: Each table's number of rows, and which of its attributes are numbers and which categories.
        findings: What was merged or set aside as the tables were read, and why.
        sizes: The numbers of nodes and edges of each kind.
        derived: For each kind of tie, the number of ordered pairs of an enterprise and a related enterprise, or one of
            its events. They are counted exactly and never built. None if F3 refuses the data, as `caveats` then says.
        hubs: The most widely shared contacts, and the enterprises with the most relations.
        samples: The numbers of samples and positives, by split and date.
        obstacle: Why the data cannot be trained on, or None if it can.
        caveats: Sentences on what may leak.
        neighbourhood: The ties of the enterprise that was asked for, if one was.
    """

    when: str
    tables: pd.DataFrame
    findings: pd.DataFrame
    sizes: pd.DataFrame
    derived: pd.DataFrame | None
    hubs: pd.DataFrame
    samples: pd.DataFrame
    obstacle: str | None
    caveats: list[str]
    neighbourhood: Neighbourhood | None


def summarise(
    tables: Tables,
    features: FeatureSet | None = None,
    task: TaskSettings | None = None,
    protocol: Protocol = "temporal",
    as_of: DateLike | None = None,
    enterprise: str | None = None,
    top: int = 5,
) -> Summary:
    """Inspect a data set before training on it. Data that cannot be trained on is summarised too.

    Args:
        tables: The data.
        features: What a model may see, which decides the kinds that are counted and the caveats. None is everything.
        task: The settings of the samples. None is the defaults.
        protocol: `temporal` or `paper`, which decides how samples are made and split.
        as_of: The graph is counted as known before this date, such as `"2020-01-01"`. None is all time, which includes
            links that have ended. Samples and caveats do not depend on it.
        enterprise: The id or name of an enterprise whose neighbourhood is wanted.
        top: The number of hubs of each kind, and of enterprises for each tie; 1 or more.
    """
    enterprise, top = validate("enterprise", enterprise, str | None), validate("top", top, Count)
    protocol = validate("protocol", protocol, Protocol)
    features, task = features or FeatureSet(), task or TaskSettings()
    # What F4 reads is counted, and none of it is computed.
    asked, features = features, graph_view(features) if features.f4 else features
    day = UNDATED if as_of is None else to_day(as_of)
    timeline = Timeline.from_tables(tables)
    timeline = with_brand_links(timeline) if features.brand_links else timeline
    snapshot = counts.snapshot_on(timeline, day, features)
    neighbourhood = None if enterprise is None else find_neighbourhood(timeline, snapshot, enterprise, top)
    caveats = [KNOWN_LABELS_NOTE] * asked.known_labels
    caveats += leaks.undated_caveats(timeline, Schema.of(timeline, features, task))
    obstacle = None
    try:
        derived = counts.derived_relations(timeline, snapshot)
    except UserError as error:
        derived, caveats = None, [str(error), *caveats]
    try:
        check_f4(asked, timeline)
        prepared = prepare(timeline, features, task, protocol)
    except UserError as error:
        # Data that cannot be trained on is the data that most needs inspecting.
        windows, obstacle = [], str(error)
    else:
        windows = prepared.splits.windows()
        caveats += leaks.suspect_columns(prepared)
    return Summary(
        when="over all time" if day == UNDATED else f"as known before {to_date(day)}",
        tables=_contents(tables),
        findings=(tables.findings or Findings().table()).to_pandas(),
        sizes=counts.sizes(snapshot),
        derived=derived,
        hubs=counts.hubs(timeline, snapshot, top),
        samples=_samples(windows),
        obstacle=obstacle,
        caveats=caveats,
        neighbourhood=neighbourhood,
    )


def _contents(tables: Tables) -> pd.DataFrame:
    rows = []
    for name, table in tables.present().items():
        columns = attribute_columns(name, table)
        numbers = [column for column in columns if table[column].type == "double"]
        categories = [column for column in columns if column not in numbers]
        rows.append((name, len(table), ", ".join(numbers), ", ".join(categories)))
    return pd.DataFrame(rows, columns=["table", "rows", "numeric attributes", "categorical attributes"])


def _samples(windows: list[tuple[str, int, int, int]]) -> pd.DataFrame:
    rows = [(split, format_day(day), *sizes) for split, day, *sizes in windows]
    return pd.DataFrame(rows, columns=["split", "as_of", "samples", "positives"])
