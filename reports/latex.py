"""Tables as LaTeX, for templates of one column or two.

A grid is a plain `tabular` in one column of the page. Any other table takes the page's width.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from seatau_harness.reports.table import FLAG, Grid, Shown, Table

MOST_ROWS = 24  # of a float, whose rows may wrap. A longer table runs over pages.
PAGE_WIDTH = 112  # characters, in the script size
LONGEST_WORD = 12  # characters that a name's column has at least
GRID_COLUMNS = 6  # of numbers, that fit beside the names in one column of a page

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


def latex(table: Table, caveats: Iterable[str] = ()) -> str:
    caption = _escaped(" ".join([f"{table.title}.", table.note, *caveats]))
    caption = rf"\caption{{{caption}}}\label{{tab:{table.name}}}"
    lines = _grid(table, caption) if isinstance(table, Grid) else _wide(table, caption)
    return "\n".join(lines) + "\n"


def _grid(table: Grid, caption: str) -> Iterator[str]:
    """The first column's values head groups of rows, and the second's name the rows."""
    headings, rows = [column.heading for column in table.visible], table.shown()
    yield r"% Needs \usepackage{booktabs}."
    yield r"\begin{table}[tp]\centering\footnotesize\setlength{\tabcolsep}{2.5pt}"
    for start in range(2, len(headings), GRID_COLUMNS):
        numbers = slice(start, start + GRID_COLUMNS)
        count = len(headings[numbers])
        names = rf"p{{\dimexpr\linewidth-{count}\dimexpr2.75em+2\tabcolsep\relax}}"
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


def _wide(table: Table, caption: str) -> Iterator[str]:
    columns = table.visible
    rows = [[Shown(column.heading) for column in columns], *table.shown()]
    widths = _shares(rows)
    if widths:
        layout = "".join(rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}" for share in widths)
        sides = [r"\raggedleft " if column.numeric else r"\raggedright " for column in columns]
    else:
        layout = "".join("r" if column.numeric else "l" for column in columns)
        sides = [""] * len(columns)
    header, *body = (
        _line(side + _cell(shown) for side, shown in zip(sides, row, strict=True)) for row in rows
    )
    small = r"\scriptsize\setlength{\tabcolsep}{3pt}"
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


def _shares(rows: Sequence[Sequence[Shown]]) -> list[float] | None:
    """Each column's share of the page's width. None if the table fits with no wrapping."""
    columns = list(zip(*rows, strict=True))
    whole = [2 + max(len(str(shown)) for shown in column) for column in columns]
    if sum(whole) <= PAGE_WIDTH:
        return None
    least = [2 + max(map(_narrowest, column)) for column in columns]
    given = max(PAGE_WIDTH - sum(least), 0) / max(sum(whole) - sum(least), 1)
    widths = [low + given * (high - low) for low, high in zip(least, whole, strict=True)]
    return [0.99 * width / sum(widths) for width in widths]


def _narrowest(shown: Shown) -> float:
    word = min(max(map(len, shown.text.split()), default=0), LONGEST_WORD)
    return max(word, 0.75 * len(shown.interval))


def _cell(shown: Shown) -> str:
    interval = rf" \mbox{{\tiny {_escaped(shown.interval)}}}" if shown.interval else ""
    return _breakable(shown.text) + interval


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \tabularnewline"


def _breakable(text: str) -> str:
    """Names of models and tools are long, and have no spaces."""
    return r"\allowbreak{}".join(map(_escaped, re.split(r"(?<=[/_.])(?=[^\W\d])", text)))


def _escaped(text: str) -> str:
    escaped = "".join(_SPECIAL.get(character, character) for character in text)
    return re.sub(r"pass\\textasciicircum\{\}(\d)", r"pass$^\1$", escaped)
