"""What can be told of a translation without knowing its language: its numbers, and its length.

Models, reviewers and the audit are all held to these.
"""

import re
import unicodedata
from collections import Counter

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_SYLLABLE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(r"(?<!\S)[a-zà-ɏЀ-ӿ\u1e00-\u1eff]+(?=[\s.,;:!?]|$)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]|(?<=[\u0e00-\u0e7f]) (?=[\u0e00-\u0e7f])")
_LETTERS_A_SYLLABLE, _LETTERS_A_WORD = 3, 5
_WORDS_OF_A_TEXT, _WORDS_OF_A_SENTENCE = 4, 7  # fewer may be a name, or borrowed
_SHORTEST, _LONGEST, _LEEWAY = 0.45, 4, 60  # two ratios, and letters

_NUMBER = re.compile(r"\d{1,3}(?:[.,\u00a0\u202f]\d{3})+(?!\d)|\d+")
_AFTERNOON = re.compile(r"(?<!\d)(\d{1,2})(?::\d\d)? ?p\.?m\b", re.IGNORECASE)
# After the era's initials, or after a month's name, all of which end in one of three ways.
_THAI_YEAR = re.compile(r"(?:พ\.ศ\. ?|(?:(?<=าคม )|(?<=ายน )|(?<=ภาพันธ์ )))([2๒][4-6๔-๖]\d\d)(?!\d)")
_BUDDHIST_ERA = 543
_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_SPELT = re.compile(rf"\b(?:{'|'.join(_COUNTS.split()[1:])})\b")
_LARGER = re.compile(r"(?:teen|twenty|[rfxn]ty|ghty|nety|hundred|thousand|million|half)\b", re.I)
_MOST_IN_WORDS = 12  # a larger number has to be written in digits


def length(text: str) -> int:
    """Return the length in letters. A Chinese character says about as much as three."""
    return len(text) + (_LETTERS_A_SYLLABLE - 1) * len(_SYLLABLE.findall(text))


def wrong_length(source: str, text: str, fixed: int = 0) -> str | None:
    """Say whether a translation is cut or padded. `fixed` letters are the same in both."""
    ours, theirs = length(source) - fixed, length(text) - fixed
    if theirs < _SHORTEST * (ours - _LEEWAY / 2):
        return "it is much shorter than the original"
    return "it is much longer than the original" if theirs > _LONGEST * ours + _LEEWAY else None


def wrong_numbers(source: str, text: str) -> str | None:
    """Say which number a translation has changed or lost, in whatever digits and separators."""
    ours, theirs = _numbers(source), _numbers(text)
    lost, gained = ours - theirs, theirs - ours
    for hour in _AFTERNOON.findall(source):
        if gained.pop(str(int(hour) + 12), None):
            del lost[hour.lstrip("0")]
    for year, in_common_era in buddhist_years(source):
        if gained.pop(in_common_era, None):
            del lost[str(int(year[1]))]
    in_words = _in_words(source)
    spelt = [] if _LARGER.search(source) else _SPELT.findall(source.lower())
    gone = [*lost, *(word for word in spelt if str(_COUNTS.split().index(word) + 1) not in theirs)]
    if gone and (new := [number for number in gained if number not in in_words]):
        return f"it has the number {new[0]} where the original has {gone[0]}"
    for number in lost:
        if number not in theirs and (len(number) > 2 or int(number) > _MOST_IN_WORDS):
            return f"it lacks the number {number}, in digits"
    return None


def buddhist_years(text: str) -> list[tuple[re.Match[str], str]]:
    """Return each year that a Thai text gives in its own era, with that year in ours."""
    return [(year, str(int(year[1]) - _BUDDHIST_ERA)) for year in _THAI_YEAR.finditer(text)]


def is_prose(text: str) -> bool:
    """Whether a text has too many words to be the same in two languages."""
    return _words(text) >= _WORDS_OF_A_TEXT


def sentences_left(source: str, text: str) -> list[str]:
    """Return the original's sentences that stand in the translation as they were."""
    sentences = map(str.strip, _SENTENCE_END.split(source))
    return [one for one in sentences if one in text and _words(one) >= _WORDS_OF_A_SENTENCE]


def _words(text: str) -> int:
    return len(_WORD.findall(text)) + length("".join(_UNSPACED.findall(text))) // _LETTERS_A_WORD


def _numbers(text: str) -> Counter[str]:
    """A decimal, a date or a time counts as its parts, since their marks and order vary."""
    digits = (
        "".join(str(unicodedata.decimal(digit, "")) for digit in number).lstrip("0")
        for number in _NUMBER.findall(text)
    )
    return Counter(filter(None, digits))


def _in_words(text: str) -> set[str]:
    """The numbers that a text may hold as words, and its translation as digits."""
    if _UNSPACED.search(text):
        return set(map(str, range(1, _MOST_IN_WORDS + 1)))
    found = {"1"}  # "a week"
    for words in (_COUNTS, _ORDINALS, _MONTHS):
        for number, word in enumerate(words.split(), 1):
            if re.search(rf"\b{word}", text, re.IGNORECASE):
                found.add(str(number))
    return found
