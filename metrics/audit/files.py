"""Whether a language folder's files still follow the English ones."""

import json
from collections.abc import Iterator

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import decode_text
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.translation.outdated import outdated_files
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.texts import Text, TranslatedTexts

MOST_CHANGES_LISTED = 20


def undecodable(pack: Pack, domain_folder: str, language: str) -> Iterator[Finding]:
    folder = layout.domain_file(domain_folder, "", language)
    for name in pack.files():
        if name.startswith(folder) and name.endswith((".json", ".md", ".toml")):
            try:
                decode_text(pack.read(name), name)
            except InputError as error:
                yield Finding("bad_encoding", "error", str(error), file=name)


def stale(translation: TranslatedTexts) -> Iterator[Finding]:
    reasons = outdated_files(translation.pack, translation.domain, translation.language)
    for name, reason in reasons.items():
        message = f"{name} may be out of date: {reason.rstrip('.')}."
        yield Finding("stale_file", "warning", message, file=translation.file(name))


def changed_data(translation: TranslatedTexts) -> Iterator[Finding]:
    """Numbers, structure, record ids, expected actions and initial states must stay as they are."""
    changes = [*translation.mismatches, *filter(_is_id, translation.records)]
    for text in changes[:MOST_CHANGES_LISTED]:
        english, translated = (
            excerpt(json.dumps(value, ensure_ascii=False, default=str).strip('"'))
            for value in (text.english, text.translated)
        )
        message = f"{text.address} is {english} in English, but {translated} here."
        yield text.finding("changed_data", "error", message)
    if rest := changes[MOST_CHANGES_LISTED:]:
        task_ids = tuple(dict.fromkeys(i for text in rest for i in text.task_ids))
        yield Finding("changed_data", "error", f"{len(rest):,} more values differ.", task_ids)


def _is_id(text: Text) -> bool:
    return text.address.endswith(("/id", "_id"))
