"""The audit of one language, for its translator and its reviewers."""

from collections.abc import Iterable
from pathlib import Path

from seatau_harness.common.terminal import say
from seatau_harness.localization.cells.matrix import all_domains, baseline_cell
from seatau_harness.localization.packs.pack import Pack, open_pack
from seatau_harness.metrics.audit.finding import SEVERITIES, Finding
from seatau_harness.metrics.audit.run import audit
from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file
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
    """What is wrong in the original too is no fault of the translation."""
    own = []
    for domain in list(domains) or all_domains(pack):
        source = baseline_cell(pack, domain).language
        found = audit(pack, domains=[domain], languages=[source, code], detector=model, split=split)
        in_source = {_gist(finding) for finding in found if finding.language == source}
        own += [finding for finding in found if _gist(finding) not in in_source]
    return sorted(own, key=lambda finding: SEVERITIES.index(finding.severity))


def print_audit(
    folder: Path, code: str, domains: Iterable[str], model: LanguageDetector | None
) -> None:
    say(f"\nThe audit of {code}, leaving out what it also finds in the original:")
    print_findings(own_findings(open_pack(folder.absolute()), code, domains, model))


def _gist(finding: Finding) -> tuple[object, ...]:
    return finding.check, finding.domain, finding.task_ids, finding.message
