"""What a race saves and how often it errs, in simulation and in one sweep with scripted models.

python benchmarks/race.py [--races 1000] [--data PACK]
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist, fmean

import numpy as np

import seatau_harness
from seatau_harness.metrics.stats.racing import Course, Verdict, judge_race
from seatau_harness.results.reader import Results
from seatau_harness.results.standings import standings

RATES = (0.70, 0.62, 0.60, 0.55, 0.48, 0.40)
TWO_LEADERS = (0.70, 0.70, *RATES[2:])
ONE_POOL, THREE_DOMAINS = (278,), (50, 114, 114)
LANGUAGES, TRIALS, MARGIN = 5, 3, 0.05
DIFFICULTY = 0.8  # the spread of the tasks, in probits


def simulate(
    rates: Sequence[float], domains: Sequence[int], aptitude: float, races: int
) -> list[tuple[Verdict, float]]:
    """Return each race's verdict and share of the episodes. The sweep's own code judges it.

    `aptitude` is the spread, in probits, of how well each task suits each contestant.
    """
    draws, tasks = np.random.default_rng(300), sum(domains)
    scale = np.sqrt(1 + DIFFICULTY**2 + aptitude**2)
    skill = scale * np.array([NormalDist().inv_cdf(rate) for rate in rates])[:, None]
    course = Course.of([[1 / size] * size for size in domains], laps=2)
    found = []
    for _ in range(races):
        ease = skill + draws.normal(0, DIFFICULTY, tasks)
        ease = ease + draws.normal(0, aptitude, ease.shape)
        passes = draws.normal(size=(*ease.shape, LANGUAGES, TRIALS)) < ease[..., None, None]
        laps = np.hstack([passes[..., 0].mean(axis=2), passes.mean(axis=(2, 3))])
        found.append(race(laps.tolist(), course))
    return found


def race(rates: list[list[float]], course: Course) -> tuple[Verdict, float]:
    labels, tasks = [str(at) for at in range(len(rates))], len(course.order)
    verdict = judge_race(labels, course, lambda who, at: (rates[int(who)][at],) * 2, MARGIN)
    # Whoever goes has still played its whole round.
    steps = [course.round_end(verdict.dropped.get(who, verdict.steps) - 1) for who in labels]
    trials = [min(own, tasks) + (TRIALS - 1) * max(0, own - tasks) for own in steps]
    return verdict, fmean(trials) / (tasks * TRIALS)


def real_sweep(data: Path) -> None:
    """Race four scripted models, then finish the sweep to see their full scores."""
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "race.db"
        for is_race in True, False:
            seatau_harness.sweep(
                agent_llm=[f"scripted/{name}" for name in ("gold", "drifting", "fallible", "idle")],
                user_llm="scripted/gold", judge_llm="scripted/gold", scenarios=["l2_interaction"],
                num_trials=TRIALS, data=data, store=store, race=is_race, report=False, quiet=True,
            )  # fmt: skip
            print("\nAfter the race" if is_race else "\nAfter the whole sweep")
            with Results(store) as results:
                (sweep,) = results.sweeps()
                rows = [one.to_json(sweep.race) for one in standings(results.tallies(sweep))]
            for row in rows:
                interval = " to ".join(f"{end:.1%}" for end in row["stopped_interval"] or ())
                fate = "dropped" if row["dropped"] else ""
                print(f"{row['label']:18} {row['pass_1']:6.1%} {interval:16} {fate}")
            scored, planned = (sum(row[name] for row in rows) for name in ("scored", "planned"))
            print(f"{scored:,} of {planned:,} episodes ({scored / planned:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", type=int, default=1000, help="of each kind (default: 1000)")
    parser.add_argument("--data", type=Path, help="a pack, for the sweep with scripted models")
    options = parser.parse_args()
    print("tasks            aptitude  episodes  best dropped  one winner of two equal leaders")
    for domains in (ONE_POOL, THREE_DOMAINS) if options.races else ():
        for aptitude in 0.3, 0.5:
            clear, tied = (
                simulate(rates, domains, aptitude, options.races) for rates in (RATES, TWO_LEADERS)
            )
            share = fmean(share for _, share in clear)
            lost = fmean("0" in verdict.dropped for verdict, _ in clear)
            named = fmean(verdict.ending == "winner" for verdict, _ in tied)
            print(
                f"{domains!s:16} {aptitude:8} {share:9.1%} {lost:13.1%} {named:11.1%}", flush=True
            )
    if options.data:
        real_sweep(options.data)


if __name__ == "__main__":
    main()
