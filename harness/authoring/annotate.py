"""Exports a language for review, and builds a reviewed pack from what comes back.

An import checks every row of every workbook first. It then writes a whole new pack, or nothing.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from seatau_harness.authoring.auditing import own_findings
from seatau_harness.authoring.workspace import Workspace
from seatau_harness.common.atomic import write_atomically
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.terminal import print_counts, say
from seatau_harness.common.wording import counted, listed
from seatau_harness.localization.cells.matrix import all_domains
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.translation.corpus import (
    GLOSSARY,
    domain_corpus,
    domains_by_folder,
    greeting_corpus,
)
from seatau_harness.localization.translation.manifest import coverage
from seatau_harness.localization.translation.memory import MemoryFile, load_memory, memory_file
from seatau_harness.localization.translation.slots import TERMS
from seatau_harness.localization.translation.translation import Translation
from seatau_harness.localization.workbook.listing import Flag, SheetRow, list_rows
from seatau_harness.localization.workbook.matching import Index, Reading, match
from seatau_harness.localization.workbook.merging import Verdicts, ambiguities, apply, settle
from seatau_harness.localization.workbook.reading import Book, read_workbook
from seatau_harness.localization.workbook.writing import write_workbook
from seatau_harness.metrics.audit.finding import SEVERITIES, Finding
from seatau_harness.metrics.languages.language import LanguageDetector


class Imported(NamedTuple):
    code: str
    domains: list[str]  # those that can be audited


def export_workbook(
    pack: Pack,
    name: str,
    domains: Sequence[str],
    split: str,
    reviewer: str,
    out: Path,
    model: LanguageDetector | None,
) -> None:
    language = pack.language(name)
    translations = _translations(pack, language.code, domains, load_memory(pack, language.code))
    if not any(translation.copies for translation in translations[1:]):
        raise InputError(f"The pack has no {language.display_name} texts. Run `translate` first.")
    rows: list[SheetRow] = []
    others, counts = [], []
    for translation in translations:
        domain = translation.corpus.domain
        findings = []
        if domain and _has_files(translation):
            findings = own_findings(pack, language.code, [domain], model, split)
        task_ids = set(pack.task_ids(domain, split) if domain else ())
        own, left = list_rows(translation, task_ids, [_flag(finding) for finding in findings])
        rows += own
        others += [f"{domain}, {flag.message}" for flag in left]
        counts.append((translation.corpus.name, len(own), sum(bool(row.flags) for row in own)))
    write_atomically(out, write_workbook(rows, language, reviewer, others))
    print_counts(("", "rows", "with findings"), counts)
    say(f"Wrote {counted(len(rows), 'row')} of {language.display_name} to {out}.")


def _flag(f: Finding) -> Flag:
    rank = SEVERITIES.index(f.severity)
    return Flag(f"{f.severity}: {f.message}", rank, f.file, f.address, f.source, f.task_ids)


def import_workbooks(
    pack: Pack,
    paths: Sequence[Path],
    reviewers: Sequence[str],
    preferred: Sequence[str],
    out: Path,
    *,
    domains: Sequence[str] = (),
    list_all: bool = False,
) -> Imported:
    workspace = Workspace(out)
    if workspace.exists:
        raise InputError(f"{out} is a pack already. A reviewed pack goes to a new folder.")
    books = [read_workbook(path) for path in paths]
    if len({book.language for book in books}) > 1:
        raise InputError("The workbooks are of different languages. Import one language at a time.")
    code = pack.language(books[0].language).code
    memory = load_memory(pack, code)
    translations = _translations(pack, code, domains or all_domains(pack), memory)

    reading, indexes = Reading(), [Index(translation) for translation in translations]
    names = _reviewers(books, reviewers)
    for book, reviewer in zip(books, names, strict=True):
        match(book, reviewer, indexes, reading)
    earlier = (r for s in memory.shelves.values() for e in s.entries.values() for r in e.reviews)
    known = dict.fromkeys(filter(None, [*names, *(review.reviewer for review in earlier)]))
    for name in (name for name in preferred if name not in known):
        raise unknown("reviewer", name, known)
    verdicts, conflicts = settle(reading.decisions, preferred)
    reading.problems += [problem for e in translations for problem in ambiguities(e, verdicts)]
    _report(reading, conflicts, list_all)

    changes = dict(
        change for translation in translations for change in apply(translation, verdicts)
    )
    if verdicts:
        changes[memory_file(code)] = memory.to_bytes()
    workspace.follow(pack)
    workspace.commit(changes, code)
    _print_coverage(translations, verdicts, out)
    return Imported(code, [d for e in translations if _has_files(e) and (d := e.corpus.domain)])


def _reviewers(books: Sequence[Book], given: Sequence[str]) -> list[str]:
    if len(given) not in (0, 1, len(books)):
        raise InputError(
            f"--reviewer takes one name, or one for each of the {len(books)} workbooks."
        )
    names = list(given) * (len(books) // len(given)) if given else [book.reviewer for book in books]
    for book, name in zip(books, names, strict=True):
        if not name.strip() and any(line.is_reviewed for line in book.lines):
            book.problems.append(
                f"{book.path}: it has reviewed rows, but names no reviewer. Fill in the name on "
                f"its first sheet, or pass --reviewer."
            )
    return [name.strip() for name in names]


def _report(reading: Reading, conflicts: Sequence[str], list_all: bool) -> None:
    """Raises if anything stands in the import's way."""
    say(f"Read {counted(reading.rows, 'row')}.")
    if found := reading.disagreements:
        total = counted(sum(map(len, found.values())), "row")
        title = f"Disagreements with the pack, which are reported and not applied: {total}."
        if list_all:
            say(listed(title, [f"{row}: {how}." for how in found for row in found[how]], None))
        else:
            lines = [f"{rows[0]}{_others(rows)}: {how}." for how, rows in found.items()]
            say(listed(f"{title} --list-all names each.", lines))
    obstacles = []
    if problems := reading.problems:
        obstacles.append(listed(f"{counted(len(problems), 'problem')}:", problems, None))
    if conflicts:
        title = (
            f"{counted(len(conflicts), 'conflict')}. Make the rows agree, or pass --prefer NAME:"
        )
        obstacles.append(listed(title, conflicts, None))
    if obstacles:
        raise InputError("\n".join(["Nothing was written.", *obstacles]))


def _others(rows: Sequence[str]) -> str:
    return f" (and {len(rows) - 1:,} more)" if rows[1:] else ""


def _print_coverage(translations: Iterable[Translation], verdicts: Verdicts, out: Path) -> None:
    rows = []
    for translation in translations:
        held = (entry for copy in translation.copies.values() for _, entry in copy.pairs())
        counts = coverage(translation.memory.entries.get(entry.id, entry) for entry in held)
        numbers = (counts[key] for key in ("texts", "approved", "edited", "unreviewed"))
        rows.append((translation.corpus.name, *numbers, ", ".join(counts["reviewers"])))
    print_counts(("", "distinct texts", "approved", "edited", "unreviewed", "by"), rows)
    decisions = {id(agreed[0]): agreed[0] for agreed in verdicts.values()}.values()
    changed = [d.places[0] for d in decisions if any(p.entry.text != d.text for p in d.places)]
    say(f"Wrote {out}, with {counted(len(changed), 'text')} changed.")
    if any(p.segment.kind in TERMS[1:] and p.copy.document.component == GLOSSARY for p in changed):
        say("Terms have changed: `translate` carries them into the texts that use them.")


def _translations(
    pack: Pack, code: str, domains: Sequence[str], memory: MemoryFile
) -> list[Translation]:
    """The greeting's first."""
    corpora = [
        domain_corpus(pack, d, code) for d in domains_by_folder(pack, code, domains).values()
    ]
    return [
        Translation(pack, code, corpus, memory.of(corpus.name))
        for corpus in (greeting_corpus(pack, code), *corpora)
    ]


def _has_files(translation: Translation) -> bool:
    """Beyond its glossary."""
    return any(copy.document.component != GLOSSARY for copy in translation.copies.values())
