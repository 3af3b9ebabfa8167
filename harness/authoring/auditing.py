"""The audit of one language, for its translator and its reviewers."""

from collections.abc import Iterable
from pathlib import Path

from seatau_harness.common.terminal import say
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack, open_pack
from seatau_harness.metrics.audit.finding import Finding
from seatau_harness.metrics.audit.run import audit
from seatau_harness.metrics.language import LanguageDetector, find_detector_file
from seatau_harness.reports.terminal.audit import print_findings


def detector(given: Path | None) -> LanguageDetector | None:
    path = find_detector_file(given)
    return LanguageDetector(path) if path else None


def own_findings(
    pack: Pack,
    code: str,
    domains: Iterable[str],
    model: LanguageDetector | None,
    split: str = "base",
) -> list[Finding]:
    """What is wrong in English too is no fault of the translation."""
    languages = [ENGLISH, code]
    findings = audit(pack, domains=domains, languages=languages, detector=model, split=split)
    in_english = {_gist(finding) for finding in findings if finding.language == ENGLISH}
    return [finding for finding in findings if _gist(finding) not in in_english]


def print_audit(
    folder: Path, code: str, domains: Iterable[str], model: LanguageDetector | None
) -> None:
    say(f"\nThe audit of {code}, leaving out what it also finds in English:")
    print_findings(own_findings(open_pack(folder.absolute()), code, domains, model))


def _gist(finding: Finding) -> tuple[object, ...]:
    return finding.check, finding.domain, finding.task_ids, finding.message
