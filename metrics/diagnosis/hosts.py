"""Whether cells were served by different hosts, which may differ in quantisation or version."""

from collections import Counter
from collections.abc import Collection

ADVICE = (
    "Cells were served by different hosts, so a gap between them may be the hosts': pin one "
    "provider, or run all the cells against the same servers."
)
RARE = 3.09  # standard deviations that chance passes once in a thousand times
SMALLEST_EFFECT = 0.3  # Cramér's V


def served_unevenly(cells: Collection[Counter[str]]) -> bool:
    """Each counter holds a cell's episodes by host. Replicas that share all cells are even."""
    hosts = sum(cells, Counter[str]())
    if len(hosts) < 2 or len(cells) < 2:
        return False
    if all(len(cell) == 1 and cell.total() > 1 for cell in cells):
        return True
    total = hosts.total()
    pairs = (
        (cell[host], cell.total() * count / total)
        for cell in cells
        for host, count in hosts.items()
    )
    chi_square = sum((seen - expected) ** 2 / expected for seen, expected in pairs)
    freedom = (len(hosts) - 1) * (len(cells) - 1)
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's approximation
    is_rare = chi_square > freedom * (1 - spread + RARE * spread**0.5) ** 3
    effect = (chi_square / total / (min(len(hosts), len(cells)) - 1)) ** 0.5
    return bool(is_rare and effect >= SMALLEST_EFFECT)
