"""The means that a table or a figure sets side by side, each cut down to what all of them share."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted, first_few
from seatau_harness.reports.names import PASS, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import mean_of
from seatau_harness.reports.scores.runs import Contestant, Run
from seatau_harness.results.means import Mean, Place, alike, by_domain

Key = TypeVar("Key", bound=Hashable)
MOST_NAMED = 4


def language_runs(group: ComparisonGroup) -> list[Run]:
    """The runs behind a language's mean: the baseline alone for its own, and no mixes."""
    spoken = (run for run in group.runs if not run.counts.unusable_user)
    source = group.source_language
    return [run for run in spoken if run.cell.is_baseline or run.cell.language != source]


def means_by(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, Mean]:
    return {name: mean_of(some) for name, some in grouped(runs, key).items()}


def beside_baselines(
    runs: Sequence[Run], key: Callable[[Run], Key], place: Place, metric: str = PASS
) -> dict[Key, Mean]:
    """Return second languages' means on the places that they share, and English on their tasks."""
    english = means_by((run for run in runs if run.cell.is_baseline), key)
    others = means_by((run for run in runs if not run.cell.is_baseline), key)
    return alike(english | alike(others, place, metric), by_domain, metric)


def by_language(group: ComparisonGroup, metric: str) -> dict[tuple[Contestant, str], Mean]:
    """Return each contestant's mean in each language, over the same scenarios and domains."""
    return beside_baselines(
        language_runs(group),
        lambda run: (run.contestant, run.cell.language),
        lambda cell: (cell.scenario, cell.domain),
        metric,
    )


def against_english(
    group: ComparisonGroup, metric: str
) -> dict[tuple[str, Contestant], tuple[Mean, Mean]]:
    """Return English and the second languages, with each domain's contestants on the same cells."""
    found = {}
    for domain, runs in sorted(grouped(language_runs(group), lambda r: r.cell.domain).items()):
        means = beside_baselines(
            runs, lambda run: (run.contestant, run.cell.is_baseline), lambda cell: cell, metric
        )
        for contestant in group.contestants:
            if (contestant, True) in means and (contestant, False) in means:
                found[domain, contestant] = means[contestant, True], means[contestant, False]
    return found


def contenders(group: ComparisonGroup) -> dict[Contestant, Mean]:
    """Return each contestant's mean in the main scenario, on the same cells and tasks."""
    runs = [run for run in group.main_runs if not run.counts.unusable_user]
    return alike(means_by(runs, lambda run: run.contestant))


def in_every_language(runs: Sequence[Run]) -> list[Run]:
    """Keep the contestants and domains that each language of a scenario has, to pool them."""
    kept = []
    for own in grouped(runs, lambda run: run.cell.scenario).values():
        languages = {run.cell.language for run in own}
        for some in grouped(own, lambda run: (run.contestant, run.cell.domain)).values():
            if {run.cell.language for run in some} == languages:
                kept += some
    return kept


def runs_behind(group: ComparisonGroup, contestant: Contestant, *means: Mean) -> list[Run]:
    cells = {cell for mean in means for cell in mean.cells}
    return [run for run in group.contestants[contestant] if run.cell in cells]


def rests_on(means: Mapping[Key, Mean], wanted: Collection[Key], name: Callable[[Key], str]) -> str:
    """Say what some means share, and which of those that were wanted are left out."""
    if not means:
        return ""
    scenarios = {cell.scenario: None for one in means.values() for cell in one.cells}
    titles = ", ".join(map(scenario_title, scenarios))
    text = f"All rest on the same {next(iter(means.values())).basis} ({titles})."
    if absent := [name(key) for key in wanted if key not in means]:
        named = "; ".join(first_few(absent, MOST_NAMED))
        text += f" Left out, with no score on those: {named} ({counted(len(absent), 'mean')})."
    return text


def languages_rest_on(group: ComparisonGroup) -> str:
    wanted = dict.fromkeys((run.contestant, run.cell.language) for run in language_runs(group))
    return rests_on(
        by_language(group, PASS), wanted, lambda key: f"{key[0]} in {group.variant_title(key[1])}"
    )
