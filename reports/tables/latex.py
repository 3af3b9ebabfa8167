"""Tables as LaTeX, for templates of one column or two.

A grid is a plain `tabular` in one column of the page. Any other table takes the page's width.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from seatau_harness.reports.tables.table import FLAG, Grid, ReportTable, Shown

MOST_ROWS = 24  # of a float, whose rows may wrap. A longer table runs over pages.
PAGE_WIDTH = 105  # in digits of the script size
PADDING = 1.5  # digits, between columns
LONGEST_WORD = 20  # digits. A longer one has to be hyphenated.
GRID_COLUMNS = 6  # of numbers, that fit beside the names in one column of a page

_BREAKS = re.compile(r"(?<=[/_.+])(?=[^\W\d])")
_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or a row's end would take it for an argument
    "*": "{*}",
    "`": "",
    "−": "$-$",
    "–": "--",
    "“": "``",
    "”": "''",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "²": "$^2$",
    "ρ": r"$\rho$",
    "³": "$^3$",
    FLAG: r"$^\dagger$",
    "\n": " ",
}


def latex(table: ReportTable, caveats: Iterable[str] = ()) -> str:
    caption = _escaped(" ".join([f"{table.title}.", table.note, *caveats]))
    caption = rf"\caption{{{caption}}}\label{{tab:{table.name}}}"
    lines = _grid(table, caption) if isinstance(table, Grid) else _wide(table, caption)
    return "\n".join(lines) + "\n"


def _grid(table: Grid, caption: str) -> Iterator[str]:
    """The first column's values head groups of rows, and the second's name the rows."""
    headings, rows = [column.heading for column in table.visible], table.shown()
    yield r"% Needs \usepackage{booktabs}."
    yield r"\begin{table}[tp]\centering\scriptsize\setlength{\tabcolsep}{2.5pt}"
    for start in range(2, len(headings), GRID_COLUMNS):
        numbers = slice(start, start + GRID_COLUMNS)
        count = len(headings[numbers])
        ems = sum(max(_width(heading), _width("100.0")) for heading in headings[numbers]) / 2
        names = rf"p{{\dimexpr\linewidth-{ems:.1f}em-{2 * count + 1}\tabcolsep}}"
        yield rf"\begin{{tabular}}{{@{{}}{names}{'r' * count}}}\toprule"
        yield _line(["", *map(_escaped, headings[numbers])])
        for at, row in enumerate(rows):
            if not at or row[0] != rows[at - 1][0]:
                group = rf"\emph{{{_escaped(row[0].text)}}}"
                yield rf"\midrule\multicolumn{{{count + 1}}}{{@{{}}l}}{{{group}}} \\"
            yield _line([rf"\raggedright {_breakable(row[1].text)}", *map(_number, row[numbers])])
        yield r"\bottomrule\end{tabular}\par\smallskip"
    yield caption
    yield r"\end{table}"


def _number(shown: Shown) -> str:
    flag = rf"\rlap{{{_SPECIAL[FLAG]}}}" if shown.warning else ""
    return _escaped(shown.text.removesuffix(FLAG)) + flag


def _wide(table: ReportTable, caption: str) -> Iterator[str]:
    columns = table.visible
    rows = [[Shown(column.heading) for column in columns], *table.shown()]
    widths = _widths(rows)
    size = r"\tiny" if sum(widths) > PAGE_WIDTH + 1 else r"\scriptsize"
    shares = [0.99 * width / sum(widths) for width in widths]
    if widths:
        layout = "".join(rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}" for share in shares)
        sides = [r"\raggedleft " if column.numeric else r"\raggedright " for column in columns]
    else:
        layout = "".join("r" if column.numeric else "l" for column in columns)
        sides = [""] * len(columns)
    header, *body = (
        _line(
            side + _cell(shown, r"\par" if widths else " ")
            for side, shown in zip(sides, row, strict=True)
        )
        for row in rows
    )
    small = size + r"\setlength{\tabcolsep}{3pt}"
    if len(body) <= MOST_ROWS:
        yield r"% Needs \usepackage{booktabs}."
        yield rf"\begin{{table*}}[tp]\centering{small}\begin{{tabular}}{{{layout}}}"
        yield from (r"\toprule", header, r"\midrule", *body, r"\bottomrule\end{tabular}")
        yield from (caption, r"\end{table*}")
        return
    yield r"% Needs \usepackage{booktabs,longtable}. In two columns it gets pages of its own."
    yield r"\csname if@twocolumn\endcsname\onecolumn\let\aftertable\twocolumn"
    yield r"\else\let\aftertable\relax\fi"
    yield rf"{{{small}\begin{{longtable}}{{{layout}}}"
    yield from (rf"{caption} \\", r"\toprule", header, r"\midrule\endfirsthead")
    yield from (r"\toprule", header, r"\midrule\endhead", *body)
    yield r"\bottomrule\end{longtable}}\aftertable"


def _widths(rows: Sequence[Sequence[Shown]]) -> list[float]:
    """The columns', to fill the page or just exceed it. None if the table fits with no wrapping."""
    columns = list(zip(*rows, strict=True))
    whole = [PADDING + max(_width(str(shown)) for shown in column) for column in columns]
    if sum(whole) <= PAGE_WIDTH:
        return []
    least = [PADDING + max(map(_narrowest, column)) for column in columns]
    given = max(PAGE_WIDTH - sum(least), 0) / max(sum(whole) - sum(least), 1)
    return [low + given * (high - low) for low, high in zip(least, whole, strict=True)]


def _narrowest(shown: Shown) -> float:
    pieces = (piece for word in shown.text.split() for piece in _BREAKS.split(word))
    longest = min(max(map(_width, pieces), default=0), LONGEST_WORD)
    return max(longest, 0.85 * _width(shown.interval))


def _width(text: str) -> float:
    """About how many digits wide it is."""
    return sum(
        0.6
        if character in " .,[]ijlt"
        else 1.6
        if character.isupper() or character in "mw+−%<#"
        else 1.05
        for character in text
    )


def _cell(shown: Shown, before_interval: str) -> str:
    interval = rf"{before_interval}{{\tiny {_escaped(shown.interval)}}}" if shown.interval else ""
    return _breakable(shown.text) + interval


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \tabularnewline"


def _breakable(text: str) -> str:
    """Names of models and tools are long, and have no spaces."""
    return r"\allowbreak{}".join(map(_escaped, _BREAKS.split(text)))


def _escaped(text: str) -> str:
    escaped = "".join(_SPECIAL.get(character, character) for character in text)
    return re.sub(r"pass\\textasciicircum\{\}(\d)", r"pass$^\1$", escaped)
