"""Prints what `data check` found."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from textwrap import fill
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from seatau_harness.common.text import printable
from seatau_harness.datasets.check import Checked
from seatau_harness.localization.pack import Pack
from seatau_harness.localization.release import release

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
MOST_FILES_LISTED = 30


def describe(pack: Pack) -> list[str]:
    languages = (pack.languages[code] for code in ("en", *pack.second_languages))
    facts = {
        "Pack": pack.location,
        "Fingerprint": pack.fingerprint[:16],
        "Release": _release_status(pack),
        "Domains": ", ".join(
            f if f in pack.domains else f"{f} (not installed)" for f in pack.domain_folders
        ),
        "Languages": ", ".join(f"{entry.code} ({entry.display_name})" for entry in languages),
        "Tool mixes": ", ".join(pack.mixes) or "none",
    }
    if pack.borrowed:
        facts["Borrowed"] = f"from the starter pack: {', '.join(pack.borrowed)}"
    return [f"{title:<13}{fact}" for title, fact in facts.items()]


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_check(checked: Checked) -> None:
    print_lines([*describe(checked.pack), ""])
    Console().print(_cell_table(checked))
    print(f"{len(checked.tasks)} of {len(checked.cells)} cells can run.")
    if checked.problems:
        print("\nCells that cannot run:")
        for reason, cells in _grouped((r, str(c)) for c, r in checked.problems.items()).items():
            names = fill(
                ", ".join(cells),
                100,
                initial_indent=" " * 4,
                subsequent_indent=" " * 4,
                break_on_hyphens=False,
            )
            print_lines([f"  {reason}", names])
    if differences := _differences(checked.pack):
        print_lines(["\nFiles that differ from the release:", *differences])
    stale = _grouped(((d, name, why), code) for (d, code, name), why in checked.stale.items())
    print("\nStale translations (they still run):" if stale else "\nNo translation is stale.")
    print_lines(
        f"  {d} {name} ({', '.join(codes)}): {why}" for (d, name, why), codes in stale.items()
    )


def _cell_table(checked: Checked) -> Table:
    table = Table("Scenario", "Domain", "Tasks", "Can run", "Cannot run", box=None, pad_edge=False)
    for (scenario, domain), cells in _grouped((cell[:2], cell) for cell in checked.cells).items():
        counts = {checked.tasks[cell] for cell in cells if cell in checked.tasks}
        able, unable = (
            " ".join(
                cell.tool_mix.partition("_")[0] if cell.tool_mix else cell.language
                for cell in cells
                if cell in group
            )
            for group in (checked.tasks, checked.problems)
        )
        words = (scenario, domain, str(max(counts, default="")), able)
        table.add_row(*(Text(printable(word)) for word in words), Text(printable(unable), "red"))
    return table


def _release_status(pack: Pack) -> str:
    name = f"{release().repository}@{release().commit[:7]}"
    if pack.is_release:
        return f"yes: {name}"
    if not _is_derived(pack):
        return f"no: it shares no task or database with {name}"
    count = len(pack.release_differences)
    return f"no: {count} {'file differs' if count == 1 else 'files differ'} from {name}"


def _is_derived(pack: Pack) -> bool:
    data = (name for name in release().copied if name.startswith("tau2/domains/"))
    return any(name not in pack.release_differences for name in data)


def _differences(pack: Pack) -> list[str]:
    if not _is_derived(pack):
        return []
    lines = [f"  {how:<9}{name}" for name, how in pack.release_differences.items()]
    lines.sort(key=lambda line: not line.startswith("  changed"))
    more = len(lines) - MOST_FILES_LISTED
    return lines[:MOST_FILES_LISTED] + [f"  and {more} more"] * (more > 0)


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
