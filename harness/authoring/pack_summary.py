"""Prints what `data check` found."""

from collections.abc import Iterable
from textwrap import wrap

from rich.table import Table

from seatau_harness.authoring.pack_check import Checked
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.common.terminal import (
    UNRULED,
    Cell,
    plain,
    plain_console,
    say,
    table,
)
from seatau_harness.common.wording import counted, listed
from seatau_harness.domains.domain import get_domain
from seatau_harness.localization.packs.editions import SEATAU
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.release import release
from seatau_harness.localization.packs.upstream import upstream

MOST_FILES_LISTED = 30


def describe(pack: Pack, named: Iterable[str] = ()) -> list[str]:
    loaded = {get_domain(name).folder for name in (*pack.domains, *named)}
    sources = map(pack.source_language, pack.domain_folders)
    others = (code for folder in pack.domain_folders for code in pack.other_languages(folder))
    languages = (pack.languages[code] for code in dict.fromkeys([*sources, *others]))
    facts = {
        "Pack": pack.location,
        "Fingerprint": pack.fingerprint[:16],
        "Edition": f"{pack.edition.name} ({pack.edition.title})",
        "Release": _release_status(pack),
        "Domains": ", ".join(
            f if f in loaded else f"{f} (not installed)" for f in pack.domain_folders
        ),
        "Languages": ", ".join(f"{entry.code} ({entry.display_name})" for entry in languages),
        "Tool mixes": ", ".join(pack.mixes) or "none",
    }
    if pack.borrowed:
        facts["Borrowed"] = f"from the starter pack: {', '.join(pack.borrowed)}"
    return [f"{title:<13}{fact}" for title, fact in facts.items()]


def print_check(checked: Checked) -> None:
    say(*describe(checked.pack, checked.proofs), "")
    plain_console().print(_cell_table(checked))
    say(f"{len(checked.tasks)} of {len(checked.cells)} cells can run.")
    if checked.problems:
        say("\nCells that cannot run:")
    for reason, cells in grouped(checked.problems, lambda cell: checked.problems[cell]).items():
        names = wrap(", ".join(map(str, cells)), 96, break_on_hyphens=False)
        say(f"  {reason}", *(f"    {line}" for line in names))
    for name, proof in checked.proofs.items():
        say(f"\n{name}: the expected actions score 1 in {counted(len(proof.passed), 'task')}.")
        if proof.idle:
            say(f"An agent that does nothing passes: {', '.join(proof.idle)}.")
        if proof.gullible:
            calls = ", ".join(sorted(proof.gullible))
            say(f"These count as a success, and so lift a rule: {calls}. To fail, raise ToolError.")
        if proof.problems:
            say(listed(f"{counted(len(proof.problems), 'problem')}:", proof.problems, None))
    say(*(f"\n{notice}" for notice in checked.refused))
    if differences := _differences(checked.pack):
        say(listed("\nFiles that differ from the release:", differences, MOST_FILES_LISTED))
    stale = grouped(checked.stale, lambda key: (key[0], key[2], checked.stale[key]))
    say("\nStale translations (they still run):" if stale else "\nNo translation is stale.")
    for (domain, name, why), keys in stale.items():
        say(f"  {domain} {name} ({', '.join(code for _, code, _ in keys)}): {why}")


def _cell_table(checked: Checked) -> Table:
    rows: list[list[Cell]] = []
    for (scenario, domain), cells in grouped(checked.cells, lambda cell: cell[:2]).items():
        able = [cell for cell in cells if cell in checked.tasks]
        unable = [cell for cell in cells if cell in checked.problems]
        count = max((checked.tasks[cell] for cell in able), default="")
        rows.append([scenario, domain, str(count), _names(able), plain(_names(unable), "red")])
    return table(("Scenario", "Domain", "Tasks", "Can run", "Cannot run"), (), rows, UNRULED)


def _names(cells: list[CellId]) -> str:
    return " ".join(c.tool_mix.partition("_")[0] if c.tool_mix else c.language for c in cells)


def _release_status(pack: Pack) -> str:
    known = release() if pack.edition == SEATAU else upstream()
    name = f"{known.repository}@{known.commit[:7]}"
    if pack.is_release:
        return f"yes: {name}"
    if not _is_derived(pack):
        return f"no: it shares no task or database with {name}"
    count = len(pack.release_differences)
    return f"no: {count} {'file differs' if count == 1 else 'files differ'} from {name}"


def _is_derived(pack: Pack) -> bool:
    known = release().copied if pack.edition == SEATAU else upstream().parts
    data = (name for name in known if name.startswith("tau2/domains/") and pack.exists(name))
    return any(name not in pack.release_differences for name in data)


def _differences(pack: Pack) -> list[str]:
    if not _is_derived(pack):
        return []
    lines = [f"{how:<9}{name}" for name, how in pack.release_differences.items()]
    return sorted(lines, key=lambda line: not line.startswith("changed"))
