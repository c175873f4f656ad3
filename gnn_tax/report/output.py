"""Writes a report's folder."""

import base64
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.output.csv import records_csv
from gnn_tax.report.comparison import Comparison, compare
from gnn_tax.report.contents import Contents
from gnn_tax.report.figures import draw_figures
from gnn_tax.report.formats import as_csv, as_latex, as_markdown
from gnn_tax.report.options import Options
from gnn_tax.report.terminal import print_tables, unsaid_note

# Lists a report's files, so that the next report replaces these and nothing else.
MANIFEST = ".report.json"


def write_report(roots: Sequence[Path], out: Path, options: Options) -> Comparison:
    """Compare the runs under `roots`, print the main tables, and write everything to `out`."""
    comparison = compare(roots, options)
    contents = Contents(comparison)
    tables, appendix = contents.tables(), contents.appendix()
    notes = _notes(comparison, tables[0].footnotes.lines)
    print_tables(tables, notes, comparison.left_out)
    drawings = draw_figures(comparison)
    page = _template().render(
        tables=tables,
        appendix=appendix,
        drawings=drawings,
        notes=notes,
        left_out=comparison.left_out,
        counted=sum(len(row.runs) for row in comparison.rows),
    )
    written = {"report.html": page.encode()}
    for table in tables:
        written[f"{table.name}.md"] = as_markdown(table, notes).encode()
        written[f"{table.name}.tex"] = as_latex(table, notes).encode()
    written |= {f"{table.name}.csv": as_csv(table) for table in tables + appendix}
    if comparison.left_out:
        records = ({"folder": str(run.path), "reason": run.reason} for run in comparison.left_out)
        written["not_counted.csv"] = records_csv(records)
    written |= {f"figures/{one.name}.{name}": one.files[name] for one in drawings for name in options.figures}
    _replace(out, written)
    echo(f"Open {out / 'report.html'}. The tables and figures are beside it.")
    return comparison


def _notes(comparison: Comparison, footnotes: list[str]) -> list[str]:
    notes = [*footnotes, *unsaid_note(comparison.unsaid)]
    if comparison.options.split == "validation":
        notes.append("These are validation rows. Stopping and calibration used them, so figures run high.")
    if len(comparison.contests) > 1:
        notes.append("Each heading stands for other samples. Rows are paired only under the same one.")
    for contest in comparison.contests:
        if contest.reference is None:
            notes.append(f"No row matches the reference under {contest.section.title}.")
    if comparison.left_out:
        notes.append(f"Runs not counted (failed, unfinished or repeated): {len(comparison.left_out)}.")
    return notes


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.from_string(files("gnn_tax.report").joinpath("page.html.j2").read_text("utf-8"))


def _replace(out: Path, written: Mapping[str, bytes]) -> None:
    manifest = out / MANIFEST
    earlier = set(json.loads(manifest.read_bytes())) if manifest.is_file() else set()
    for name in written.keys() - earlier:
        if (out / name).exists():
            raise UserError(f"{out / name} exists and no report wrote it. Move it, or choose another out=.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        for path in [*out.glob("*"), *out.glob("figures/*")]:
            if path.relative_to(out).as_posix() in earlier:
                path.unlink()
        manifest.write_text(json.dumps(sorted(written)))
        for name, content in written.items():
            (out / name).parent.mkdir(exist_ok=True)
            (out / name).write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write the report to {out}: {error.strerror}. Choose another out=.") from error
    if earlier:
        echo(f"Replaced the earlier report in {out}.")
