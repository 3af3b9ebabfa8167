"""What was said against what was heard: the character errors, and the values that survive.

Texts are compared by sound, as far as a simple rule allows. Case, spaces, punctuation and the
spoken names of symbols are dropped, a digit's name is the digit, and Chinese is simplified.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task

INAUDIBLE = "[inaudible]"  # what the agent gets if no word was recognised
KINDS = ("ids", "names", "amounts")
_DIGIT_NAMES = (
    "zero one two three four five six seven eight nine",
    "nol satu dua tiga empat lima enam tujuh delapan sembilan",
    "sero isa dalawa tatlo apat lima anim pito walo siyam",
    "không một hai ba bốn năm sáu bảy tám chín",
    "ศูนย์ หนึ่ง สอง สาม สี่ ห้า หก เจ็ด แปด เก้า",
    "零 一 二 三 四 五 六 七 八 九",
    "〇 幺 两",
)
_SYMBOL_NAMES = (
    *("underscore", "hyphen", "dash", "hashtag", "hash", "dot", "at", "garis bawah", "titik"),
    *("tuldok", "gạch dưới", "gạch ngang", "chấm", "a còng", "ขีดล่าง", "จุด", "下划线", "井号", "点"),
)
_SPOKEN = dict.fromkeys(_SYMBOL_NAMES, "") | {
    name: str(digit) for names in _DIGIT_NAMES for digit, name in enumerate(names.split())
}
_LATIN = "[a-zà-ɏḀ-ỹ]"  # Thai and Chinese put no spaces round a word
_SPOKEN_WORD = "|".join(
    rf"(?<!{_LATIN}){name}(?!{_LATIN})" if name < "ก" else name for name in _SPOKEN
)
_WORD = f"(?is){_SPOKEN_WORD}|{_LATIN}+|.[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*"  # with Thai's marks
_WITH_A_DIGIT = re.compile(r"[\w@.,-]*\d[\w@.,-]*|[\w.-]+@[\w.-]+", re.ASCII)
_AMOUNT = re.compile(r"\d{1,4}(\.\d+)?|\d{1,3}(,\d{3})+(\.\d+)?")
_FULL_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]+\b")
SHORTEST_VALUE, SURELY_WHOLE = 2, 5  # characters
DOUBTFUL_ERRORS = 0.5  # the error rate; unrelated sentences have about 0.8
DOUBTFUL_END = 6  # characters missing at the end


class Hearing(NamedTuple):
    """Counts over some utterances. A value counts once for each utterance that has it."""

    characters_said: int = 0
    character_errors: int = 0
    ids_said: int = 0
    ids_heard: int = 0
    names_said: int = 0
    names_heard: int = 0
    amounts_said: int = 0
    amounts_heard: int = 0


class SpokenValue(NamedTuple):
    turn_idx: int
    kind: str
    value: str  # as the task writes it
    has_survived: bool


@cache
def _simplified(character: str) -> str:
    return str(_converter().convert(character)) if "㐀" <= character <= "鿿" else character


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Return the letters and digits by which a text is compared."""
    text = unicodedata.normalize("NFKC", text.replace(INAUDIBLE, "")).casefold()
    text = text if text.isascii() else "".join(map(_simplified, text))
    text = re.sub(_SPOKEN_WORD, lambda word: _SPOKEN[word[0]], text)
    return "".join(map(_sound, text))


@cache
def _sound(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    return character if unicodedata.category(character)[0] in "LMN" else ""


def character_errors(said: str, heard: str) -> int:
    from rapidfuzz.distance import Levenshtein  # which a text sweep does without

    return Levenshtein.distance(folded(said), folded(heard))


def error_rate(said: str, heard: str) -> float:
    return character_errors(said, heard) / max(1, len(folded(said)))


def is_doubtful(said: str, heard: str) -> bool:
    """Say whether a transcript is mostly wrong or lacks its end, as a broken engine's would be."""
    from rapidfuzz.distance import Levenshtein

    whole, got = folded(said), folded(heard)
    lost = len(whole) - len(got)
    in_the_end = character_errors(said, heard) - Levenshtein.distance(whole[: len(got)], got)
    is_cut_short = lost >= DOUBTFUL_END and in_the_end > lost / 2
    return is_cut_short or error_rate(said, heard) > DOUBTFUL_ERRORS


def marked_differences(said: str, heard: str) -> list[list[str]]:
    """Return both texts in stretches, of which every second one is not in the other text."""
    from rapidfuzz.distance import Levenshtein

    words = [re.findall(_WORD, text) for text in (said, heard)]
    sounds = [
        [(at, sound) for at, word in enumerate(some) for sound in folded(word)] for some in words
    ]
    changed: list[set[int]] = [set(), set()]
    for one in Levenshtein.opcodes(*([sound for _, sound in some] for some in sounds)):
        if one.tag != "equal":
            changed[0].update(at for at, _ in sounds[0][one.src_start : one.src_end])
            changed[1].update(at for at, _ in sounds[1][one.dest_start : one.dest_end])
    return [_stretches(*pair) for pair in zip(words, changed, strict=True)]


def _stretches(words: list[str], changed: set[int]) -> list[str]:
    stretches = [""]
    for at, word in enumerate(words):
        is_marked = len(stretches) % 2 == 0
        if is_marked != (at in changed or (is_marked and word == " " and at + 1 in changed)):
            stretches.append("")
        stretches[-1] += word
    return stretches


def hearing_of(task: Task, messages: Sequence[Message]) -> Hearing:
    pairs = [(one.content or "", one.heard) for one in messages if one.heard is not None]
    counts = [
        sum(len(folded(said)) for said, _ in pairs),
        sum(character_errors(*pair) for pair in pairs),
    ]
    values = list(spoken_values(task, messages))
    for kind in KINDS:
        survived = [one.has_survived for one in values if one.kind == kind]
        counts += len(survived), sum(survived)
    return Hearing(*counts)


def spoken_values(task: Task, messages: Sequence[Message]) -> Iterator[SpokenValue]:
    """Yield the task's ids, names and amounts wherever the user said one rightly."""
    values = values_of(task)
    for turn, message in enumerate(messages):
        if message.heard is None:
            continue
        said, heard = folded(message.content or ""), folded(message.heard)
        for sound, (kind, value) in values.items():
            runs = _runs(sound, said)
            if sound in runs or (runs and len(sound) >= SURELY_WHOLE):
                yield SpokenValue(turn, kind, value, bool(_runs(sound, heard) & {sound, *runs}))
                said = said.replace(sound, " ")  # so that no part of it counts again


def _runs(sound: str, text: str) -> set[str]:
    """Return each place of a value in a text, with any digits that run on from its own."""
    if sound not in text:
        return set()
    before, after = (r"\d*" * edge.isdigit() for edge in (sound[0], sound[-1]))
    return set(re.findall(before + re.escape(sound) + after, text))


def values_of(task: Task) -> dict[str, tuple[str, str]]:
    """Return the kind and the spelling of each value, by its sound. The longest come first."""
    given = task.user_scenario.instructions
    texts = [given] if isinstance(given, str) else list(filter(None, vars(given).values()))
    arguments = [one for action in task.actions for one in leaves(action.arguments)]
    known = texts[0] if isinstance(given, str) else given.known_info or ""
    names = [*_FULL_NAME.findall(known), *(text for key, text in arguments if key.endswith("name"))]
    found = [("names", name) for name in names]
    for word in _WITH_A_DIGIT.findall(" ".join([*texts, *(text for _, text in arguments)])):
        word = word.strip(".,-").removesuffix(".0")
        found.append(("amounts" if _AMOUNT.fullmatch(word) else "ids", word))
    values = {folded(value): (kind, value) for kind, value in found}
    sounds = (one for one in values if len(one) >= SHORTEST_VALUE or not one.isascii())
    return {sound: values[sound] for sound in sorted(sounds, key=len, reverse=True)}


def leaves(value: Any, key: str = "") -> Iterable[tuple[str, str]]:
    """Yield each value within some arguments as text, with the name that it is under."""
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else ((key, one) for one in value)
        for name, member in members:
            yield from leaves(member, name)
    elif value is not None:
        yield key, str(value)
