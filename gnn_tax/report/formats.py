"""A table as CSV, Markdown and LaTeX. Each stands alone, notes included, and users' text stays text."""

import re
import textwrap
from collections.abc import Sequence

from gnn_tax.output.csv import records_csv
from gnn_tax.report.table import Cell, ReportTable

# In characters: about what a page holds in a small font.
LATEX_WIDTH = 125
LATEX_SYMBOLS = str.maketrans(
    {
        **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
        # Braced, because after a line break they would be read as its argument.
        **{symbol: "{" + symbol + "}" for symbol in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "−": "$-$",
        "–": "--",
        "Δ": r"$\Delta$",
        "·": r"$\cdot$",
        "×": r"$\times$",
    }
)


def to_csv(table: ReportTable) -> bytes:
    """The unrounded numbers of `table`, each line with what identifies its row and with its warnings."""
    records = (
        {
            "name": row.name,
            **{group: row.settings.get(f"{group}.name") for group in ("model", "features", "data")},
            "simulated": row.runs[0].record["simulated"],
            "protocol": row.runs[0].record["protocol"],
            "samples": subtable.group.name,
            **subtable.data,
            **{key: value for cell in cells.values() for key, value in cell.data.items()},
            "notes": " ".join(row.warnings),
        }
        for subtable in table.subtables
        for row, cells in subtable.lines
    )
    return records_csv(records, last="notes")


def to_markdown(table: ReportTable, notes: Sequence[str]) -> str:
    """A Markdown table for each heading of `table`, with `notes` as a list below."""
    columns = table.columns
    lines = [f"## {table.title}", "", _markdown(table.caption)]
    for subtable in table.subtables:
        lines += ["", f"**{_markdown(subtable.heading)}**", ""]
        lines += [_markdown_line([Cell("Model"), *map(Cell, columns)]), "|:--|" + "--:|" * len(columns)]
        lines += map(_markdown_line, table.grid(subtable, columns))
    return "\n".join([*lines, "", *(f"- {_markdown(note)}" for note in notes)]).rstrip() + "\n"


def _markdown_line(cells: Sequence[Cell]) -> str:
    texts = (f"**{_markdown(cell.text)}**" if cell.strong else _markdown(cell.text) for cell in cells)
    return f"| {' | '.join(texts)} |"


def _markdown(text: str) -> str:
    # An underscore inside a word, and a bracket that opens no link, are already plain.
    return re.sub(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|^#", r"\\\g<0>", " ".join(text.split()))


def to_latex(table: ReportTable, notes: Sequence[str]) -> str:
    """A booktabs float of `table`, split into panels that fit a page, with `notes` in small print."""
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}. For Chinese text, add ctex and compile with XeLaTeX.",
        r"\begin{table*}",
        r"\centering\footnotesize",
        rf"\caption{{{_latex(table.title)}. {_latex(table.caption)}}}\label{{tab:{table.name}}}",
    ]
    for columns in table.panels(LATEX_WIDTH):
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule"]
        lines += [_latex_line([Cell("Model"), *map(Cell, columns)])]
        for subtable in table.subtables:
            # One long heading would shrink the whole table.
            heading = textwrap.wrap(subtable.heading, LATEX_WIDTH * 3 // 4)
            lines += [r"\midrule"]
            lines += [rf"\multicolumn{{{len(columns) + 1}}}{{l}}{{\itshape {_latex(part)}}} \\" for part in heading]
            lines += map(_latex_line, table.grid(subtable, columns))
        lines += [r"\bottomrule", r"\end{tabular}}\par\medskip"]
    lines += [rf"\parbox{{\linewidth}}{{\scriptsize {_latex(' '.join(notes))}}}", r"\end{table*}"]
    return "\n".join(lines) + "\n"


def _latex_line(cells: Sequence[Cell]) -> str:
    texts = (rf"{{\bfseries\boldmath {_latex(c.text)}}}" if c.strong else _latex(c.text) for c in cells)
    return " & ".join(texts) + r" \\"


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_SYMBOLS)
