"""The look of the figures: type, colours, and the marks that every figure carries."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from rich.cells import cell_len

from gnn_tax.console import echo

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes take over past them.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.7, "linestyle": (0, (2, 2)), "zorder": 1}
CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC"),
    *("Hiragino Sans GB", "SimHei", "WenQuanYi Micro Hei", "Arial Unicode MS", "Noto Sans CJK JP"),
)
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "0.92",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    # Text is measured once for all formats, and hinting at a low resolution would make it too narrow.
    "figure.dpi": 300,
    "text.hinting": "no_hinting",
    # A dollar sign in a user's name is not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    # Outlines need no font on the reader's machine.
    "svg.fonttype": "path",
    "svg.hashsalt": "gnn-tax",
}


@contextmanager
def paper_style(text: str) -> Iterator[None]:
    """Set the style of the figures drawn inside, with a font for `text`, the users' words that they will show."""
    wide = cell_len(text) > len(text)
    fallback = _chinese_font() if wide else []
    # Publishers ask for embedded TrueType, which the outlines of most Chinese fonts are not.
    fonts: dict[Any, Any] = {"font.family": ["DejaVu Sans", *fallback], "pdf.fonttype": 3 if fallback else 42}
    with matplotlib.rc_context(STYLE | fonts), warnings.catch_warnings():
        if wide and not fallback:
            echo("No Chinese font is installed, so figures show boxes. Install Noto Sans CJK (fonts-noto-cjk).")
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _chinese_font() -> list[str]:
    manager = font_manager.fontManager
    if not {font.name for font in manager.ttflist} & set(CHINESE_FONTS):
        # Matplotlib lists the fonts once, and never notices those installed later.
        manager.ttflist = font_manager.FontManager().ttflist
    installed = {font.name for font in manager.ttflist}
    return [name for name in CHINESE_FONTS if name in installed][:1]


def line_style(index: int) -> dict[str, Any]:
    """The colour and dashes of the line numbered `index`, as Matplotlib's keywords."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def render(figure: Figure, heading: str, notes: Sequence[str], formats: Sequence[str]) -> dict[str, bytes]:
    """Draw a heading and notes into a figure, so that they travel with it, and return its file in each format.

    Args:
        figure: The finished plot, which is changed in place.
        heading: The text above it.
        notes: The small print below it, a paragraph each.
        formats: Suffixes such as `pdf`, `svg` and `png`.
    """
    box = figure.get_tightbbox()
    width, height = figure.get_size_inches()
    title = textwrap.fill(heading, int(box.width * 15))
    figure.text(box.x0 / width, (box.y1 + 0.08) / height, title, va="bottom", fontsize=8)
    footer = "\n".join(textwrap.fill(note, int(box.width * 21)) for note in notes)
    figure.text(box.x0 / width, (box.y0 - 0.08) / height, footer, va="top", fontsize=6, color="0.3")
    box = figure.get_tightbbox().padded(0.06)
    files = {}
    for name in formats:
        buffer = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(name)
        figure.savefig(buffer, format=name, bbox_inches=box, metadata=undated)
        files[name] = buffer.getvalue()
    return files
