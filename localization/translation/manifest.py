"""A language folder's manifest, in the reference's format, with what was reviewed added.

A file is model-translated. Review is claimed text by text, and only under a reviewer's name.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from seatau_harness.common.files import clean
from seatau_harness.common.jsontext import Json, json_bytes
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import Language, validate
from seatau_harness.localization.translation.documents import Document
from seatau_harness.localization.translation.memory import MemoryEntry

MODEL_TRANSLATED = "model-translated"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def coverage(entries: Iterable[MemoryEntry]) -> Json:
    """Counts of distinct texts. One counts as reviewed only if each of its translations is."""
    by_source: dict[str, dict[str, MemoryEntry]] = {}
    for entry in entries:
        by_source.setdefault(entry.source, {})[entry.text] = entry
    counts = Counter(approved=0, edited=0, unreviewed=0)
    reviewers: dict[str, Counter[str]] = {}
    for variants in (list(texts.values()) for texts in by_source.values()):
        given = {(r.reviewer, r.status) for entry in variants for r in entry.reviews}
        for reviewer, status in sorted(given):
            reviewers.setdefault(reviewer, Counter(approved=0, edited=0))[status] += 1
        is_reviewed = all(entry.reviews for entry in variants)
        is_edited = any(status == "edited" for _, status in given)
        counts[("edited" if is_edited else "approved") if is_reviewed else "unreviewed"] += 1
    names = {name: dict(reviewers[name]) for name in sorted(reviewers)}
    return {"texts": len(by_source), **counts, "reviewers": names}


class Manifest:
    def __init__(self, pack: Pack, folder: str, code: str, source: Language) -> None:
        self._source = source.display_name
        self.path = layout.domain_file(folder, layout.MANIFEST, code)
        self._pack, self._language = pack, pack.languages[code].display_name
        held = pack.parse(self.path) if pack.exists(self.path) else {}
        self._rest = validate(dict[str, Any], held, self.path)
        self._assets = validate(dict[str, Json], self._rest.pop("assets", {}), self.path)
        self.is_changed = False

    def model(self, name: str) -> str | None:
        model = self._assets.get(name, {}).get("model")
        return model if isinstance(model, str) else None

    def has_sources(self, name: str) -> bool:
        asset = self._assets.get(name, {})
        return bool(asset.get("source_files") or asset.get("from_code"))

    def translated(self, document: Document, entries: Iterable[MemoryEntry]) -> None:
        """The file has just been brought up to date with its original."""
        if document.source is None:
            return
        entries = list(entries)
        origin: Json = {"from_code": document.digest}
        if self._pack.exists(document.source):
            digest = hashlib.sha256(clean(self._pack.read(document.source))).hexdigest()
            origin = origin if digest != document.digest else {}
            origin["source_files"] = [{"path": document.source, "sha256": digest}]
        models = sorted({entry.model for entry in entries if entry.model})
        self._assets[document.name] = {
            "component": document.component,
            "output_file": document.name,
            "pipeline": MODEL_TRANSLATED if models else "no-model",
            "model": ", ".join(models) or None,
            "source_language": self._source,
            "target_language": self._language,
            "translated_at": now(),
            **origin,
        }
        self.is_changed = True
        self.reviewed(document, entries)

    def reviewed(self, document: Document, entries: Iterable[MemoryEntry]) -> None:
        """Bring the count of reviewed texts up to date."""
        counts = coverage(entries)
        claim = counts if counts["reviewers"] else None
        if document.source and claim != self._assets.get(document.name, {}).get("review"):
            asset = self._assets.setdefault(document.name, {"output_file": document.name})
            if asset.get("model"):
                asset.setdefault("pipeline", MODEL_TRANSLATED)
            asset.pop("review", None)
            asset.update({"review": claim} if claim else {})
            self.is_changed = True

    def to_bytes(self) -> bytes:
        return json_bytes(self._rest | {"assets": self._assets, "generated_at": now()})
