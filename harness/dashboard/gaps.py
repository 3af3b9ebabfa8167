"""The closing screen's gaps to the baseline, paired by task and corrected as the report's are."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from seatau_harness.common.grouping import grouped
from seatau_harness.common.terminal import UNRULED, one_line, print_whole, table
from seatau_harness.metrics.stats.statistics import ALPHA, Ratio, holm, paired, paired_test
from seatau_harness.results.means import Mean
from seatau_harness.results.standings import Standing
from seatau_harness.results.tallies import has_unusable_user

MOST_ROWS = 8


class LanguageGap(NamedTuple):
    points: float
    is_significant: bool
    basis: frozenset[tuple[str, str]]  # its domains and tasks


def print_gaps(console: Console, contestants: Sequence[tuple[Standing, Mean]]) -> None:
    """Print a row for each contestant and scenario. Of too many, those with a real gap stay."""
    users = {standing.user for standing, _ in contestants}
    has_splits = len({standing.split for standing, _ in contestants}) > 1
    rows: list[tuple[str, str, dict[str, LanguageGap]]] = []
    for standing, mean in contestants:
        name = standing.user.beside(standing.label, users) + f", {standing.split}" * has_splits
        rows += [(name, *found) for found in language_gaps(standing, mean).items()]
    if not rows:
        return

    def weight(at: int) -> float:
        return -sum(abs(gap.points) for gap in rows[at][2].values() if gap.is_significant)

    kept = [rows[at] for at in sorted(sorted(range(len(rows)), key=weight)[:MOST_ROWS])]
    languages = list(dict.fromkeys(language for *_, gaps in kept for language in gaps))
    headings = [f"{language} " for language in languages]
    sources = {c.language for _, mean in contestants for c in mean.cells if c.is_baseline}
    title = "English" if sources == {"en"} else " or ".join(sorted(sources))
    shown = table([f"gap to {title}", ""], headings, look=UNRULED | {"header_style": "dim"})
    shown.columns[0].max_width = max(20, console.width - 16 - 8 * len(languages))
    shown.columns[0].overflow = "fold"
    for name, own in grouped(kept, lambda row: row[0]).items():
        for at, (_, scenario, gaps) in enumerate(own):
            cells = (_shown(gaps.get(language)) for language in languages)
            shown.add_row(Text("" if at else one_line(name).plain), one_line(scenario), *cells)
    console.print()
    print_whole(console, shown)
    notes = ["In points of pass^1, on the same tasks. ! More than chance would explain."]
    if len({gap.basis for *_, gaps in kept for gap in gaps.values()}) > 1:
        notes.append("These gaps rest on different tasks, so do not compare one with another.")
    if any(standing.is_stopped for standing, _ in contestants):
        notes.append("The race stopped these early, so a real gap may not show yet.")
    if len(rows) > len(kept):
        notes.append(f"The report has the other {len(rows) - len(kept):,} rows.")
    console.print(*notes, style="dim", sep="\n", end="\n\n", soft_wrap=True)


def language_gaps(standing: Standing, mean: Mean) -> dict[str, dict[str, LanguageGap]]:
    """Return a contestant's gaps by scenario and language. Mixes count only in the correction."""
    parts = [part for part in mean.parts if not has_unusable_user(standing.cells[part.cell])]
    english = {part.cell.domain: part.pass_1 for part in parts if part.cell.is_baseline}
    family: dict[tuple[str, str, str | None], list[Ratio]] = {}
    for part in parts:
        scenario, domain, language, mix = part.cell
        if part.cell.is_baseline or domain not in english:
            continue
        if (difference := paired(part.pass_1, english[domain])).terms:
            family.setdefault((scenario, language, mix), []).append(difference)
    found: dict[str, dict[str, LanguageGap]] = {}
    p_values = holm([paired_test(differences) for differences in family.values()])
    for ((scenario, language, mix), cells), p in zip(family.items(), p_values, strict=True):
        if not mix:
            points = 100 * fmean(fmean(gap for gap, _ in cell.terms.values()) for cell in cells)
            basis = frozenset((cell.domain, task) for cell in cells for task in cell.terms)
            found.setdefault(scenario, {})[language] = LanguageGap(points, p < ALPHA, basis)
    return found


def _shown(gap: LanguageGap | None) -> Text:
    if gap is None:
        return Text("- ")
    points = f"{gap.points:+.1f}" if round(gap.points, 1) else "0.0"
    return Text(f"{points}!", "bold yellow") if gap.is_significant else Text(f"{points} ")
