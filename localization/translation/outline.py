"""The shape of a text: its Markdown sections, its sentences, and the marks that open its lines."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator

HEADING = re.compile(r"#{1,6}(?=\s)")
# What opens a line and is no part of its sentence: a heading's, an item's or a docstring's mark.
OPENING = re.compile(r"[ \t]*(?:(?:#{1,6}|[-*+>]|\d{1,3}[.)])[ \t]+)*")
ENTRY = re.compile(r"^[ \t]*([\w.]+(?:\[.*?\])?(?: \(.*?\))?:)(?=\s|$)", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t]", re.MULTILINE)
_FENCE = re.compile(r"[ \t]*(?:```|~~~)")
_FINISHED = re.compile(r"[.:!?|][\"')*]*$")


def sections(markdown: str) -> list[str]:
    """Each starts at a heading outside a code fence. Joined, they are the text again."""
    found, is_code = [""], False
    for line in re.findall(r".*\n|.+", markdown):
        is_code ^= bool(_FENCE.match(line))
        if HEADING.match(line) and not is_code and found[-1].strip():
            found.append("")
        found[-1] += line
    return found


def section_ids(texts: list[str]) -> list[str]:
    """Such as `002_domain-basic_1`, as the reference's workbooks name them."""
    seen: Counter[str] = Counter()
    ids = []
    for position, text in enumerate(texts, 1):
        title = text.strip().partition("\n")[0]
        slug = re.sub("[^a-z0-9]+", "-", title.lower()).strip("-") or "section"
        slug = slug if HEADING.match(title) else "preamble"
        seen[slug] += 1
        ids.append(f"{position:03}_{slug}_{seen[slug]}")
    return ids


def heading_levels(markdown: str) -> list[int]:
    headings = (HEADING.match(section.lstrip("\n")) for section in sections(markdown))
    return [len(heading[0]) for heading in headings if heading]


def count_items(text: str) -> int:
    return len(_ITEM.findall(text))


def statements(text: str) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends. The lines of a wrapped sentence count as one."""
    start = end = None
    for line in re.finditer(r"^.*\S", text, re.MULTILINE):
        if start is None or end is None:
            start = line.start()
        elif not _runs_on(text[start:end], text[end : line.start()], line[0]):
            yield start, end
            start = line.start()
        end = line.end()
    if start is not None and end is not None:
        yield start, end


def _runs_on(before: str, gap: str, line: str) -> bool:
    opening = OPENING.match(line)
    is_marked = ENTRY.match(line) or (opening and opening[0].strip()) or _FENCE.match(line)
    is_over = _FINISHED.search(before) or HEADING.match(before) or gap.count("\n") > 1
    return not is_marked and not is_over


def unwrapped(docstring: str) -> str:
    """Dedented, and with no line break inside a sentence.

    A schema's description is built from the first line and the rest, which would cut it in two.
    """
    text = inspect.cleandoc(docstring)
    for start, end in reversed(list(statements(text))):
        text = text[:start] + re.sub(r"\s*\n\s*", " ", text[start:end]) + text[end:]
    return text
