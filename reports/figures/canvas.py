"""What all figures share: size, type, colours, and the footer that says what the numbers are.

Figures leave the report and travel alone, so each carries its own caveats.
"""

import logging
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from seatau_harness.common.text import printable
from seatau_harness.metrics.stats.statistics import Estimate
from seatau_harness.reports.scores.cautions import about_scripts
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.runs import Contestant

WIDTH = 7.0  # inches: a page's two columns
DPI = 220
BLUE, RED, AMBER, INK, GREY, RULE = "#0042a6", "#d92638", "#e09f00", "#1b1f27", "#6b7280", "#e3e6ea"
COLOURS = (BLUE, RED, AMBER, "#00896f", "#8b4fbf", "#3fa7dc", "#8a5a2b", "#d86fae", "#5c6670")
MARKERS = "osD^vPX"
LONGEST_NAME = 44
_LINE = 0.12  # inches, of the footer
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "text.color": INK,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "boxplot.medianprops.color": INK,
    **{f"boxplot.{part}props.linewidth": 0.7 for part in ("box", "whisker", "cap")},
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.size": 2 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
}


class Chart(NamedTuple):
    figure: Figure
    caption: str
    basis: str = ""  # the cells and tasks that it rests on, for its footer and its caption


def _fonts(group: ComparisonGroup) -> tuple[list[str], list[str]]:
    """Return the installed fonts that the group's names need, and the names that none can draw."""
    names = [
        *(contestant.name for contestant in group.contestants),
        *map(group.variant_title, group.languages),
        *group.domains,
    ]
    lacking = {ord(one) for name in names for one in label(name) if not one.isascii()}
    fonts = ["DejaVu Sans"]
    others = sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
    for font in sorted(others, key=lambda font: font.name != fonts[0]):
        if lacking and font.style == "normal" and not _is_stand_in(font.name):
            with suppress(OSError, RuntimeError):  # a bitmap font, or one that was removed
                if drawn := lacking & get_font(font.fname).get_charmap().keys():
                    lacking -= drawn
                    fonts.append(font.name)
    undrawn = [name for name in names if not lacking.isdisjoint(map(ord, label(name)))]
    return list(dict.fromkeys(fonts)), undrawn


def _is_stand_in(font: str) -> bool:
    """Such a font claims every character, and draws a box for it."""
    return font.replace(" ", "").lstrip(".").startswith("LastResort")


def font_notice(group: ComparisonGroup) -> str:
    if not (undrawn := _fonts(group)[1]):
        return ""
    return (
        f"No installed font can draw {', '.join(undrawn)}, so figures show boxes there. Install "
        "one, such as Noto Sans for that script, clear Matplotlib's font cache and report again."
    )


@contextmanager
def house_style(group: ComparisonGroup) -> Iterator[None]:
    fonts, _ = _fonts(group)
    subsetter = logging.getLogger("fontTools")
    level = subsetter.level
    subsetter.setLevel(logging.ERROR)
    try:
        with matplotlib.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
            yield
    finally:
        subsetter.setLevel(level)


def panels(
    rows: int, columns: int, height: float, *, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[list[Axes]]]:
    figure = Figure(figsize=(width, height), dpi=DPI)
    FigureCanvasAgg(figure)
    return figure, figure.subplots(rows, columns, squeeze=False, **options).tolist()


def label(text: str) -> str:
    line = " ".join(printable(text).split())
    half = LONGEST_NAME // 2
    return line if len(line) <= LONGEST_NAME else f"{line[: half - 1]}…{line[-half:]}"


def look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def looks(group: ComparisonGroup) -> dict[Contestant, dict[str, Any]]:
    """A contestant has the same colour and marker in every figure."""
    return {contestant: look(number) for number, contestant in enumerate(group.contestants)}


def contestant_keys(group: ComparisonGroup) -> dict[str, Line2D]:
    return {str(contestant): Line2D([], [], **style) for contestant, style in looks(group).items()}


def legend(figure: Figure, keys: dict[str, Any]) -> None:
    names = [label(name) for name in keys]
    width, height = figure.get_size_inches()
    columns = max(1, min(len(names), int(width / (0.55 + 0.06 * max(map(len, names))))))
    figure.set_size_inches(width, height + 0.16 * -(-len(names) // columns))
    figure.legend(list(keys.values()), names, loc="outside upper center", ncols=columns)


def offset(number: int, count: int, spread: float = 0.3) -> float:
    """Sets several marks at one position side by side."""
    return (number - (count - 1) / 2) * spread / max(count, 2)


def marks(
    axes: Axes,
    at: Sequence[float],
    found: Sequence[Estimate | None],
    *,
    across: bool = False,
    **style: Any,
) -> None:
    """Estimates in percent, with their intervals as thin lines. A line breaks where one lacks."""
    known = [(position, one) for position, one in zip(at, found, strict=True) if one]
    if not known:
        return
    positions, values = list(at), [100 * one.value if one else math.nan for one in found]
    spans = [
        (p, 100 * low, 100 * high)
        for p, (_, low, high) in known
        if low is not None and high is not None
    ]
    if spans:
        draw = axes.hlines if across else axes.vlines
        draw(*zip(*spans, strict=True), color=style["color"], linewidth=0.8, alpha=0.5)
    axes.plot(*((values, positions) if across else (positions, values)), clip_on=False, **style)


def coloured_matrix(
    axes: Axes,
    matrix: Any,
    rows: Sequence[str],
    columns: Sequence[str],
    form: str,
    *,
    limits: tuple[float, float],
    colours: str,
) -> None:
    mesh = axes.pcolormesh(
        matrix, cmap=colours, vmin=limits[0], vmax=limits[1], edgecolors="white", linewidth=1.5
    )
    for (y, x), number in np.ndenumerate(matrix):
        if not np.isnan(number):
            is_dark = np.dot(mesh.cmap(mesh.norm(number))[:3], (0.3, 0.59, 0.11)) < 0.55
            text = form.format(number).replace("-", "−")
            axes.text(
                x + 0.5, y + 0.5, text, ha="center", va="center", color="w" if is_dark else INK
            )
    Colorbar(axes.inset_axes((1.03, 0, 0.04, 1)), mesh).outline.set_visible(False)
    axes.set_xticks(
        np.arange(len(columns)) + 0.5, columns, rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def save(
    figure: Figure, group: ComparisonGroup, path: Path, basis: str = "", *, with_footer: bool = True
) -> None:
    """As `path`.png and `path`.pdf. Without a footer, only the mark of scripted models stays."""
    width, height = figure.get_size_inches()
    texts = [(caveat, RED) for caveat in about_scripts(group.runs)]
    if with_footer:
        texts = [(caveat, RED) for caveat in group.caveats]
        texts.append((f"{basis} {'. '.join(group.conditions)}.".lstrip(), GREY))
    if _fonts(group)[1]:
        texts.append(("Boxes stand for letters that no installed font has.", RED))
    lines = [
        (line, colour)
        for text, colour in texts
        for line in textwrap.wrap(printable(text), int(width * 19))
    ]
    footer = _LINE * len(lines) + 0.06
    height += footer
    figure.set_size_inches(width, height)
    for number, (line, colour) in enumerate(lines, 1):
        figure.text(0.05 / width, (footer - _LINE * number) / height, line, size=6, color=colour)
    # Laid out once, for both files.
    above_footer = (0, footer / height, 1, 1 - footer / height)
    ConstrainedLayoutEngine(rect=above_footer, wspace=0.04).execute(figure)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path.with_suffix(".png"), dpi=DPI, pil_kwargs={"compress_level": 3})
    figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
