"""The bootstrap over tasks. Domains are resampled apart, and the draws are seeded."""

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from seatau_harness.metrics.stats.anytime import ALPHA

RESAMPLES = 2000
FEW_TASKS = 20  # resampling fewer covers the truth too seldom
_THREADS = ThreadpoolController()

Floats = NDArray[np.float64]
CellTerms = tuple[str, Mapping[str, tuple[float, float]], float]  # domain, terms by task, weight


def resampled_estimate(
    ratios: Sequence[CellTerms], least: float, seed: int
) -> tuple[float, float, float]:
    """Return the weighted mean of some cells' scores, and the ends of its interval."""
    domains = _by_domain(ratios)
    # Row 0 of each draw counts every task once, so it gives the score itself.
    total, weights = np.zeros(RESAMPLES + 1), np.zeros(RESAMPLES + 1)
    with _THREADS.limit(limits=1):  # on matrices this small, more threads only spin and wait
        for domain, (above, below, weight) in domains.items():
            counts = _resampled(domain, len(above), seed)
            numerators, denominators = counts @ above, counts @ below
            defined = denominators > 0
            total += (numerators / np.where(defined, denominators, 1)) @ weight
            weights += defined @ weight
    means = total[weights > 0] / weights[weights > 0]
    tasks = [int(below.any(axis=1).sum()) for _, below, _ in domains.values()]
    return float(means[0]), *_interval(means, tasks, least)


def _by_domain(ratios: Sequence[CellTerms]) -> dict[str, tuple[Floats, Floats, Floats]]:
    """Numerators and denominators as task × cell matrices, and the cells' weights."""
    members = defaultdict(list)
    for domain, by_task, weight in ratios:
        members[domain].append((by_task, weight))
    matrices = {}
    for domain, cells in members.items():
        tasks = sorted({task for cell, _ in cells for task in cell})
        terms = np.array([[cell.get(task, (0, 0)) for cell, _ in cells] for task in tasks], float)
        weights = np.array([weight for _, weight in cells])
        matrices[domain] = (terms[..., 0].copy(), terms[..., 1].copy(), weights)
    return matrices


@lru_cache(maxsize=8)
def _resampled(domain: str, tasks: int, seed: int) -> Floats:
    """How often each task is drawn in each resample, under a first row of ones."""
    generator = np.random.default_rng([seed, zlib.crc32(domain.encode(errors="replace"))])
    counts = generator.multinomial(tasks, np.full(tasks, 1 / tasks), RESAMPLES)
    return np.vstack([np.ones(tasks), counts])


def _interval(means: Floats, tasks: Sequence[int], least: float) -> tuple[float, float]:
    value, count = float(means[0]), sum(tasks)
    # A share this large of the tasks that were not run could be as different as can be, and still
    # not turn up in so few. Domains weigh the same, so a small one makes the whole count for less.
    effective = len(tasks) ** 2 / sum(1 / size for size in tasks)
    unseen = 1 - (ALPHA / 2) ** (1 / effective)
    bound = value - unseen * (value - least), value + unseen * (1 - value)
    if np.ptp(means) < 1e-12:  # all tasks agree, so resampling shows no spread
        return bound
    # Plain percentiles are too narrow for few tasks, as z is beside t. This widens them to match.
    freedom = max(count - len(tasks), 1)
    tail = NormalDist().cdf(-_student(freedom) * math.sqrt(count / freedom))
    low, high = np.quantile(means, [tail, 1 - tail])
    lowest, highest = bound if round(effective) < FEW_TASKS else (value, value)
    return min(float(low), lowest), max(float(high), highest)


def _student(freedom: int) -> float:
    """The quantile of Student's t for a 95% interval, by its series about the normal one."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
