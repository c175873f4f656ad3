"""Say why an enterprise got its score, in words, tables and figures.

  gnn-tax explain run=runs/mine enterprise=ID
  gnn-tax explain run=runs/mine enterprise=ID as_of=2022-01-01 data.path=NEW_DIR
  gnn-tax explain run=runs/mine      only how a shared contact's weight changes with its number of holders

Trees give SHAP values, other flat and sequence models SHAP and LIME, and graph models the ties, related enterprises
and events that moved the score.
"""

import hashlib
from pathlib import Path

from scipy.special import expit

from gnn_tax.cache import default_cache
from gnn_tax.commands.config import compose
from gnn_tax.errors import UserError
from gnn_tax.explain.contact_weight import contact_weights
from gnn_tax.explain.explanation import Explanation, explain
from gnn_tax.explain.figures import FORMATS, draw_columns, draw_contact_weights, draw_subgraph
from gnn_tax.explain.text import cause_records, contact_weight_text, explanation_lines
from gnn_tax.features.feature_set import KNOWN_LABELS_NOTE
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED, to_date
from gnn_tax.models.fitted import Fitted
from gnn_tax.output.csv import records_csv
from gnn_tax.output.files import save_files
from gnn_tax.runs.folder import EXPLAIN, Run, open_run
from gnn_tax.runs.job import slug
from gnn_tax.runs.stored_scores import TOLERANCE, require_stored_scores, stored_score
from gnn_tax.settings import Count, Whole

_SETTINGS = {
    "run": str,
    "enterprise": str | None,
    "out": str | None,
    "top": Count,
    "candidates": Count,
    "background": Count,
    "contact_weight": bool,
    "seed": Whole,
    "device": str,
}


def main(arguments: list[str]) -> None:
    """Run `gnn-tax explain` with the `arguments` that follow it on the command line."""
    config = compose("explain", arguments, _SETTINGS)
    if config["enterprise"] is None and not config["contact_weight"]:
        raise UserError("Nothing is left to explain. Add enterprise=ID.")
    run = open_run(config["run"])
    out = run.path / EXPLAIN if config["out"] is None else Path(config["out"]).expanduser()
    as_of = run.last_date() if config["as_of"] is None else config["as_of"]
    fitted = run.fitted(config["device"])
    day, inputs = fitted.day(as_of), fitted.inputs(run.source(config["data"]), default_cache())
    own_data = all(value is None for value in config["data"].values())
    if own_data:
        require_stored_scores(run, fitted, inputs)
    if config["as_of"] is not None or not own_data:
        fitted.require_current(inputs, day, config["task"]["observed_until"])
    notes = _notes(run, fitted, inputs, day)
    files: dict[str, bytes | None] = {}
    if config["enterprise"] is not None:
        settings = {key: config[key] for key in ("candidates", "background", "seed")}
        explanation = explain(fitted, inputs, config["enterprise"], as_of, **settings)
        stored = stored_score(run, inputs.timeline.ids[explanation.enterprise].as_py(), day)
        if stored is not None and abs(stored - expit(explanation.log_odds)) > TOLERANCE:
            notes.append(f"This data differs from the run's own, on which the score was {stored:.2%}.")
        text = "\n".join(explanation_lines(explanation, config["top"]))
        print(text, end="\n\n", flush=True)
        files |= _files(explanation, text, config["top"], notes)
    if config["contact_weight"]:
        weights = contact_weights(fitted, inputs, day, config["seed"])
        print(contact_weight_text(weights))
        files["contact_weight.csv"] = records_csv(weights.to_dict("records")) if len(weights) else None
        files |= _figure_files("contact_weight", draw_contact_weights(weights, notes) if len(weights) else {})
    for note in notes:
        print(note)
    save_files(files, out)


def _notes(run: Run, fitted: Fitted, inputs: Inputs, day: int) -> list[str]:
    notes = {
        "The model was fitted on outcomes after this date, so the score is no forecast.": fitted.is_in_sample(day),
        "The enterprises are simulated.": inputs.timeline.simulated and not run.record["simulated"],
        "The model was fitted on simulated data.": run.record["simulated"],
        "protocol=paper: the split was random, and scores run high.": run.record["protocol"] == "paper",
        "features.shuffle_links=true: these ties are random, not real.": fitted.features.shuffle_links,
        KNOWN_LABELS_NOTE: fitted.features.known_labels,
        "F4 is explained as columns, and keeps its values while ties and events are changed.": fitted.f4 is not None,
    }
    return [note for note, applies in notes.items() if applies]


def _files(explanation: Explanation, text: str, top: int, notes: list[str]) -> dict[str, bytes | None]:
    causes, columns = cause_records(explanation), explanation.columns.table.to_dict("records")
    files = {
        "explanation.txt": "\n".join([text, *notes, ""]).encode(),
        "causes.csv": records_csv(causes) if causes else None,
        **_figure_files("subgraph", draw_subgraph(explanation, top, notes) if causes else {}),
        "columns.csv": records_csv(columns) if columns else None,
        **_figure_files("columns", draw_columns(explanation, top, notes) if columns else {}),
    }
    identifier = explanation.inputs.timeline.ids[explanation.enterprise].as_py()
    # An id may hold anything, and two ids must not share a name.
    safe = slug(identifier)
    safe += "" if safe == identifier else f"-{hashlib.sha256(identifier.encode()).hexdigest()[:6]}"
    stem = safe if explanation.day == UNDATED else f"{safe}-{to_date(explanation.day)}"
    return {f"{stem}-{name}": content for name, content in files.items()}


def _figure_files(stem: str, figure: dict[str, bytes]) -> dict[str, bytes | None]:
    return {f"{stem}.{suffix}": figure.get(suffix) for suffix in FORMATS}
