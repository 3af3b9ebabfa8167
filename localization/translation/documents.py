"""A document is one translated file and the original that it is made from.

Only the strings in its slots are ever replaced, so a translation has the structure of its source.
"""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import tomlkit

from seatau_harness.common.files import clean, decode_text, parse_json, parse_toml, parse_yaml
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.localization.packs import layout
from seatau_harness.localization.translation import outline
from seatau_harness.localization.translation.slots import Kind, Slot, at, joined

_LETTER = re.compile(r"[^\W\d_]")
_PYTHON_SOURCED = (layout.TOOLS, layout.USER_TOOLS, *layout.SCHEMA_FILES)


class Segment(NamedTuple):
    key: str
    address: str  # as the reference's workbooks write it
    text: str
    kind: Kind
    task_id: str | None


@dataclass(frozen=True, eq=False)
class Document:
    path: str  # of the translation, in the pack
    component: str
    slots: Callable[[Any], Iterator[Slot]]
    original: bytes
    source: str | None = None  # the pack's file that a manifest names
    is_whole: bool = False  # Markdown that is taken as one text

    @property
    def name(self) -> str:
        """Return its path within the language's folder, as a manifest has it."""
        is_of_domain = self.path.startswith(layout.DOMAINS)
        return self.path.split("/", 4)[-1] if is_of_domain else self.path.rpartition("/")[2]

    @property
    def is_markdown(self) -> bool:
        return not self.path.endswith((".json", ".toml", ".yaml"))

    def whole(self) -> Self:
        return replace(self, is_whole=True)

    @cached_property
    def digest(self) -> str:
        """Of the original."""
        texts = ascii([segment.text for segment in self.segments.values()]).encode()
        return hashlib.sha256(clean(self.original) if self.source else texts).hexdigest()

    @cached_property
    def segments(self) -> dict[str, Segment]:
        tree = self._parse(self.original, self.source or self.path)
        ids = outline.section_ids(tree) if self.is_markdown else []
        origin = self.name.replace(".json", ".py") if self.name in _PYTHON_SOURCED else self.name
        found = {}
        for slot in self.slots(tree):
            text = at(tree, slot.steps)
            text = outline.unwrapped(text) if slot.kind == "tool" else text
            place = ids[int(slot.key)] if ids else joined(slot.steps)
            if _LETTER.search(text):
                address = f"{origin}::{'all' if self.is_whole else place}"
                found[slot.key] = Segment(slot.key, address, text.strip(), slot.kind, slot.task_id)
        return found

    def read(self, data: bytes) -> dict[str, str]:
        """The texts of a translation, by key. A blank one counts as missing."""
        tree = self._parse(data, self.path)
        texts = ((slot.key, _plain(at(tree, slot.steps), slot.kind)) for slot in self.slots(tree))
        return {key: text for key, text in texts if text}

    def write(self, texts: Mapping[str, str], base: bytes) -> bytes:
        """`base`, which is the original file or a translation, with these texts put in."""
        tree, is_changed = self._parse(base, self.path), False
        if self.path.endswith(".toml"):  # again, keeping its comments and its layout
            tree = tomlkit.parse(decode_text(base, self.path))
        for slot in list(self.slots(tree)):
            old, new = at(tree, slot.steps), texts.get(slot.key)
            if new is not None and new != _plain(old, slot.kind):
                is_bare = slot.kind == "tool" or not old.strip()
                padded = new if is_bare else old.replace(old.strip(), new, 1)
                at(tree, slot.steps[:-1])[slot.steps[-1]] = padded
                is_changed = True
        if not is_changed:
            return base
        if self.path.endswith(".toml"):
            return tomlkit.dumps(tree).encode()
        return "".join(tree).encode() if self.is_markdown else json_bytes(tree)

    def _parse(self, data: bytes, name: str) -> Any:
        if self.is_markdown:
            text = decode_text(data, name)
            return [text] if self.is_whole else outline.sections(text)
        if self.path.endswith(".yaml"):  # which is written as JSON, a part of YAML
            return parse_yaml(data, name)
        return parse_toml(data, name) if self.path.endswith(".toml") else parse_json(data, name)


def _plain(text: str, kind: Kind) -> str:
    return (inspect.cleandoc(text) if kind == "tool" else str(text)).strip()
