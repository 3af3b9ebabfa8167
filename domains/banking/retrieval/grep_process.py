"""The program behind `grep.py`. It imports nothing of ours, so that it starts at once.

It reads lines of JSON: first the texts, whether case counts, and a time limit; then patterns. For
each pattern it writes the counts, or an error. At the limit, SIGPROF ends it.
"""

import json
import re
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

MEMORY_BYTES = 1024**3
# ASCII with no sets, flags or character codes. Lowering such a pattern keeps its meaning.
_PLAIN = re.compile(r"(?:[^\\\[(]|\\[bdsw\W]|\((?!\?)|\(\?:)*")
# The words that every match of a branch starts with.
_OPENING = re.compile(r"(?:\\b)?([\w ]{2,})(?![?*{])")


class Counter:
    """Ignoring case or trying branches makes `re` ten times slower than `str.find`.

    So a plain pattern searches lowered texts, and only at the places where it could start.
    """

    def __init__(self, texts: list[str], case_sensitive: bool) -> None:
        self._texts, self._flags = texts, 0 if case_sensitive else re.IGNORECASE
        foreign = (letter for letter in set("".join(texts)) if not letter.isascii())
        may_lower = not case_sensitive and all(c.lower() == c.upper() for c in foreign)
        self._lowered = [text.lower() for text in texts] if may_lower else None

    def counts(self, pattern: str) -> list[int]:
        try:
            compiled = re.compile(pattern, self._flags)
        except re.error:
            compiled = re.compile(pattern := re.escape(pattern), self._flags)
        if not (self._lowered and pattern.isascii() and _PLAIN.fullmatch(pattern)):
            return [len(compiled.findall(text)) for text in self._texts]
        compiled = re.compile(pattern := pattern.lower())
        openings = [_OPENING.match(branch) for branch in pattern.split("|")]
        if not all(openings):
            return [len(compiled.findall(text)) for text in self._lowered]
        starts: dict[int, list[int]] = {}
        for words in {opening[1] for opening in openings if opening}:
            for number, text in enumerate(self._lowered):
                if words in text:
                    starts.setdefault(number, []).extend(_places(words, text))
        counts = [0] * len(self._lowered)
        for number, places in starts.items():
            counts[number] = _matches_at(compiled, self._lowered[number], sorted(places))
        return counts


def _places(words: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(words, place + 1)) >= 0:
        yield place


def _matches_at(pattern: re.Pattern[str], text: str, places: list[int]) -> int:
    count = end = 0
    for place in places:
        if place >= end and (match := pattern.match(text, place)):
            count, end = count + 1, match.end()
    return count


def main() -> None:
    texts, case_sensitive, seconds = json.loads(sys.stdin.buffer.readline())
    counter = Counter(texts, case_sensitive)
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    for line in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer: list[int] | str
        try:
            answer = counter.counts(json.loads(line))
        except (MemoryError, OverflowError, RecursionError, ValueError) as error:
            answer = str(error) or "The search needs too much memory. Simplify the pattern."
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
