"""Writes a report's folder."""

import base64
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.output.csv import records_csv
from gnn_tax.output.files import save_files
from gnn_tax.report.baselines import additions
from gnn_tax.report.comparison import Comparison, compare
from gnn_tax.report.contents import appendix_tables, main_tables
from gnn_tax.report.figures import draw_figures
from gnn_tax.report.formats import to_csv, to_latex, to_markdown
from gnn_tax.report.options import Options, as_list
from gnn_tax.report.terminal import print_tables, table_notes

# Lists a report's files, so that the next report replaces these and nothing else.
MANIFEST = ".report.json"


def write_report(roots: Sequence[Path | str] | Path | str, out: Path | str, options: Options) -> Comparison:
    """Compare runs, print the main tables, and write all tables and figures, as `gnn-tax report` does.

    Args:
        roots: The folder, or several, to search for runs at any depth.
        out: The folder to write to. The files of an earlier report there are replaced, and no others.
        options: What to compare, and how to show it.

    Returns:
        The results behind the report.
    """
    comparison, out = compare(as_list(roots), options), Path(out).expanduser()
    tables, appendix = main_tables(comparison), appendix_tables(comparison)
    notes = table_notes(tables[0], comparison.shared_settings) + _comparison_notes(comparison)
    counted, excluded = sum(len(row.runs) for row in comparison.rows), comparison.excluded
    print_tables(tables, notes, excluded)
    drawings = draw_figures(comparison)
    page = _template().render(
        tables=tables, appendix=appendix, drawings=drawings, notes=notes, excluded=excluded, counted=counted
    )
    written = {"report.html": page.encode()}
    for table in tables:
        written[f"{table.name}.md"] = to_markdown(table, notes).encode()
        written[f"{table.name}.tex"] = to_latex(table, notes).encode()
    written |= {f"{table.name}.csv": to_csv(table) for table in tables + appendix}
    if excluded:
        written["not_counted.csv"] = records_csv({"folder": str(run.path), "reason": run.reason} for run in excluded)
    written |= {f"figures/{one.name}.{name}": one.files[name] for one in drawings for name in options.figures}
    _replace_report(out, written)
    echo(f"Open {out / 'report.html'}. The tables and figures are beside it.")
    return comparison


def _comparison_notes(comparison: Comparison) -> list[str]:
    notes = []
    if comparison.options.split == "validation":
        notes.append("These are validation rows. Stopping and calibration used them, so figures run high.")
    if len(comparison.groups) > 1:
        notes.append("Each heading stands for other samples. Rows are paired only under the same one.")
    notes += [f"No row matches the reference under {one.title}." for one in comparison.groups if not one.reference]
    for group in (group for group in comparison.groups if not all(map(additions, group.rows))):
        paired = [gain.row for gain in group.gains]
        if alone := [row.name for row in group.rows if additions(row) and row not in paired]:
            lacking = "no row has the same settings, data and code without F4"
            notes.append(f"No gain is given, since {lacking}: {'; '.join(alone)}.")
    if comparison.excluded:
        notes.append(f"Runs not counted (failed, unfinished or repeated): {len(comparison.excluded)}.")
    return notes


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.from_string(files("gnn_tax.report").joinpath("page.html.j2").read_text("utf-8"))


def _replace_report(out: Path, written: dict[str, bytes]) -> None:
    manifest = out / MANIFEST
    earlier = set(json.loads(manifest.read_bytes())) if manifest.is_file() else set()
    for name in written.keys() - earlier:
        if (out / name).exists():
            raise UserError(f"{out / name} exists and no report wrote it. Move it, or choose another out=.")
    # Only what is found in the folder is removed, wherever an edited manifest may point.
    present = {path.relative_to(out).as_posix() for path in [*out.glob("*"), *out.glob("figures/*")]}
    save_files(dict.fromkeys(earlier & present), out, quiet=True)
    save_files({MANIFEST: json.dumps(sorted(written)).encode(), **written}, out, quiet=True)
    if earlier:
        echo(f"Replaced the earlier report in {out}.")
