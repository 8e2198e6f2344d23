"""What the plots share: colours, a grid of panels, and the way to a PNG."""

import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from sysid.arrays import Array
from sysid.tables import printable

WIDTH = 10.0  # inches
FIT, DESCRIPTION, TRUTH, DATA, ALARM = "#1f5fa8", "#d9822b", "#1b1b1b", "#8a8f98", "#b3261e"
LEFT_OUT = "#d9a5a1"
SMALL = 8.5  # points
_NEARLY_ALL = 0.99  # of a log, which is what thinning its samples leaves


def grid(
    title: str, rows: int, columns: int, height: float, *, below: float = 0.3, **options: Any
) -> tuple[Figure, Any]:
    """Panels, (rows, columns), of `height` inches with `below` between them, under a title and room for a legend.

    The margins are fixed in inches, since a layout engine takes seconds over dozens of panels.
    """
    top, bottom = 0.95, max(0.55, below)
    total = top + rows * height + (rows - 1) * below + bottom
    figure = Figure(figsize=(WIDTH, total))
    margins = {"left": 0.085, "right": 0.985, "top": 1 - top / total, "bottom": bottom / total}
    spacing = {"hspace": below / height, "wspace": 0.72 * columns / (0.9 * WIDTH - 0.72 * (columns - 1))}
    figure.subplots_adjust(**margins, **spacing)
    panels = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in panels.flat:
        tidy(axes)
    figure.text(0.012, 1 - 0.12 / total, printable(title), va="top", fontsize=12, weight="bold", parse_math=False)
    return figure, panels


def joint_grid(title: str, names: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """A titled panel for each joint, up to four abreast."""
    columns = len(names) if len(names) <= 4 else 3 if len(names) in (5, 6, 9) else 4
    figure, panels = grid(title, -(-len(names) // columns), columns, 2.5 if columns < 3 else 1.7, below=0.75)
    for axes in panels.flat[len(names) :]:
        axes.remove()
    for axes, name in zip(panels.flat, names, strict=False):
        heading(axes, name)
    return figure, list(panels.flat[: len(names)])


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=SMALL - 0.5, length=2.5, pad=2)
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.yaxis.get_offset_text().set_fontsize(SMALL - 1)


def short(name: str, most: int = 28) -> str:
    """A user's name, which keeps both its ends."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def stretch_words(shown: Array, whole: Array) -> str:
    """Which part of a log a plot shows, from the times of both, as in "12.0 to 18.5 s of 60.0 s"."""
    if shown[-1] - shown[0] > _NEARLY_ALL * (whole[-1] - whole[0]):
        return f"the whole log, {whole[0]:z.1f} to {whole[-1]:.1f} s"
    return f"{shown[0]:z.1f} to {shown[-1]:.1f} s of {whole[-1]:.1f} s"


def shade(axes: Axes, spans: Iterable[tuple[float, float]], colour: str, name: str) -> None:
    """Over the panel's whole height, from each start to its end."""
    if bars := [(start, end - start) for start, end in spans]:
        style: dict[str, Any] = {"color": colour, "alpha": 0.35, "linewidth": 0, "zorder": 0, "label": name}
        axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), **style)


def heading(axes: Axes, text: str, most: int = 28) -> None:
    axes.set_title(short(text, most), loc="left", fontsize=SMALL + 0.5, pad=3, y=1, parse_math=False)


def label(axes: Axes, x: str = "", y: str = "") -> None:
    axes.set_xlabel(x, fontsize=SMALL, labelpad=2)
    axes.set_ylabel(y, fontsize=SMALL, labelpad=2)


def legend(figure: Figure, panels: Sequence[Axes]) -> None:
    """One line under the title, with each label of the panels once."""
    entries: dict[str, Artist] = {}
    for axes in panels:
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(text, handle)
    anchor = (0.004, 1 - 0.32 / figure.get_figheight())
    style: dict[str, Any] = {"frameon": False, "fontsize": SMALL, "columnspacing": 1.4, "handletextpad": 0.5}
    figure.legend(entries.values(), entries, loc="upper left", bbox_to_anchor=anchor, ncols=len(entries) or 1, **style)


def png(figure: Figure, dpi: int = 130) -> bytes:
    """With a palette, which makes it a third of the size."""
    figure.set_dpi(dpi)
    canvas, file = FigureCanvasAgg(figure), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())[:, :, :3])
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(file, "PNG")
    return file.getvalue()
