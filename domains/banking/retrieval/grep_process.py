"""The program behind `grep.py`. It imports nothing of ours, so that it starts at once.

It reads lines of JSON: first the texts, whether case counts, and a time limit; then patterns. For
each pattern it writes the counts, or an error. At the limit, SIGPROF ends it.
"""

import json
import re
import resource
import signal
import sys
from contextlib import suppress

MEMORY_BYTES = 1024**3
# ASCII with no sets, flags or character codes. Lowering such a pattern keeps its meaning.
_PLAIN = re.compile(r"(?:[^\\\[(]|\\[bdsw\W]|\((?!\?)|\(\?:)*")
_WORDS = re.compile(r"(?:\\b)?([\w ]+)(?![?*{])")


class Counter:
    """Ignoring case makes `re` ten times slower, so plain patterns search lowered texts instead."""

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
        find = re.compile(pattern := pattern.lower()).findall
        # Without alternatives, a text that lacks the pattern's first words cannot match.
        opening = "|" not in pattern and _WORDS.match(pattern)
        needed = opening[1] if opening else ""
        return [len(find(text)) if needed in text else 0 for text in self._lowered]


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
