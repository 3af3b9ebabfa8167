"""A passage is a text on its way to a model and back: masked, restored and checked."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from seatau_harness.localization.translation import outline
from seatau_harness.localization.translation.protection import Span
from seatau_harness.localization.translation.slots import Kind

PLACEHOLDER = re.compile(r"__PH_\d+__")


@dataclass(frozen=True)
class Passage:
    source: str
    kind: Kind
    spans: tuple[Span, ...] = ()
    note: str = ""  # for the model: what was wrong with its last try
    is_piece: bool = False
    may_stay: bool = False  # it may be in the new language already

    @cached_property
    def masks(self) -> dict[str, Span]:
        """Spans that follow each other, as a first and a last name do, share a placeholder."""
        merged: list[Span] = []
        for span in self.spans:
            if merged and self.source[merged[-1].end : span.start] == " ":
                last = merged.pop()
                span = last._replace(end=span.end, value=f"{last.value} {span.value}")
            merged.append(span)
        return {f"__PH_{number}__": span for number, span in enumerate(merged)}

    @cached_property
    def masked(self) -> str:
        return self._with({span: placeholder for placeholder, span in self.masks.items()})

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, PLACEHOLDER.sub("", self.masked)))

    @property
    def untranslated(self) -> str:
        """The original, with the glossary's terms put in: all there is to do if it has no words."""
        return self._with({span: span.value for span in self.spans})

    def restore(self, reply: str) -> str:
        values = {placeholder: span.value for placeholder, span in self.masks.items()}
        text = unicodedata.normalize("NFC", reply.replace("\r\n", "\n")).strip()
        if self.kind == "tool" and text.count("\n") == self.masked.count("\n"):
            lines = zip(self.masked.split("\n"), text.split("\n"), strict=True)
            text = "\n".join(_indent(ours) + theirs.strip() for ours, theirs in lines)
        return PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), text)

    def pieces(self) -> dict[tuple[int, int], "Passage"]:
        """Its statements by place, without the marks that open them: a model cannot lose those."""
        found: dict[tuple[int, int], Passage] = {}
        for start, end in outline.statements(self.source):
            if any(s.start < start < s.end or s.start < end < s.end for s in self.spans):
                continue  # a block of code
            opening = outline.OPENING.match(self.source, start, end)
            start = opening.end() if opening else start
            for span in self.spans:
                if span.start == start and span.value.endswith(":"):  # a docstring's entry
                    start = end - len(self.source[span.end : end].lstrip())
            spans = tuple(
                span._replace(start=span.start - start, end=span.end - start)
                for span in self.spans
                if start <= span.start < end
            )
            found[start, end] = replace(
                self, source=self.source[start:end], spans=spans, note="", is_piece=True
            )
        return found

    def assembled(self, pieces: Mapping[tuple[int, int], str]) -> str:
        return self._with({Span(*place, "", False): text for place, text in pieces.items()})

    def noting(self, note: str) -> "Passage":
        return replace(self, note=note)

    def _with(self, replacements: Mapping[Span, str]) -> str:
        text = self.source
        for span in sorted(replacements, reverse=True):
            text = text[: span.start] + replacements[span] + text[span.end :]
        return text


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
