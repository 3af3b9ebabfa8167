"""Gets a checked translation of each passage of a batch, or says why there is none.

Every request is a pure function of the batch and of the replies so far, so a resumed run asks the
same questions and finds their answers in the journal. To keep it so, a poor reply is taken as it is
and followed by a smaller question. Only the smallest question has its reply drawn again.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from seatau_harness.common.asking import Ask, NoAnswer, UnusableReply
from seatau_harness.localization.translation.checks import doubts, dropped, slips
from seatau_harness.localization.translation.passage import Passage
from seatau_harness.localization.translation.prompts import Brief, messages, read_reply

BATCH_CHARACTERS = 6000  # about 6,000 tokens of reply in the scripts that take the most
_MISSING = "the reply held no entry for it"


@dataclass
class Translations:
    """Both by English text."""

    translations: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def batches(passages: Iterable[Passage], size: int) -> Iterator[list[Passage]]:
    """Each holds one kind of text. Neighbours stay together, since they explain each other."""
    filling: dict[str, list[Passage]] = {}
    for passage in passages:
        batch = filling.setdefault(passage.kind, [])
        length = sum(len(one.source) for one in (*batch, passage))
        if batch and (len(batch) == size or length > BATCH_CHARACTERS):
            yield batch
            batch = filling[passage.kind] = []
        batch.append(passage)
    yield from filling.values()


async def translate(
    ask: Ask, brief: Brief, batch: Sequence[Passage], outcome: Translations
) -> None:
    try:
        replies = await ask(messages(brief, batch), read_reply)
    except NoAnswer:  # too long, filtered or empty
        replies = {}
    refused = []
    for number, passage in enumerate(batch, 1):
        text, problem = _judge(passage, replies.get(str(number)))
        if problem:
            refused.append(passage.noting(problem))
        else:
            outcome.translations[passage.source] = text

    if len(batch) == 1 and refused:
        await _insist(ask, brief, refused[0], outcome)
    elif len(refused) == len(batch):
        await translate(ask, brief, refused[: len(batch) // 2], outcome)
        await translate(ask, brief, refused[len(batch) // 2 :], outcome)
    elif refused:
        await translate(ask, brief, refused, outcome)


async def _insist(ask: Ask, brief: Brief, passage: Passage, outcome: Translations) -> None:
    """Line by line if it has several, and otherwise until the draws run out."""
    pieces = passage.pieces()
    if not passage.is_piece and [piece.source for piece in pieces.values()] != [passage.source]:
        await _piece_by_piece(ask, brief, passage, outcome)
        return

    def read(reply: str) -> str:
        text, problem = _judge(passage, read_reply(reply).get("1"))
        if problem:
            raise UnusableReply(problem)
        return text

    try:
        last_try = passage.noting(f"{passage.note}. Take care: this is the last try")
        outcome.translations[passage.source] = await ask(messages(brief, [last_try]), read)
    except NoAnswer as error:
        outcome.failures[passage.source] = str(error)


async def _piece_by_piece(ask: Ask, brief: Brief, passage: Passage, outcome: Translations) -> None:
    pieces, parts = passage.pieces(), Translations()
    worded = {piece.source: piece for piece in pieces.values() if piece.has_words}
    for batch in batches(worded.values(), len(worded)):
        await translate(ask, brief, batch, parts)
    text = passage.assembled(
        {
            place: parts.translations.get(piece.source, piece.untranslated)
            for place, piece in pieces.items()
        }
    )
    if problem := next(chain(parts.failures.values(), slips(passage, text)), None):
        outcome.failures[passage.source] = problem
    else:
        outcome.translations[passage.source] = text


def _judge(passage: Passage, reply: str | None) -> tuple[str, str]:
    """The translation, and what is wrong with it."""
    if reply is None:
        return "", _MISSING
    text = passage.restore(reply)
    problems = list(dropped(passage, reply)) or list(slips(passage, text))
    if passage.is_piece and "\n" in text and "\n" not in passage.source:
        problems.append("it should be one line")
    if passage.note in ("", _MISSING):
        problems += doubts(passage, text)
    return text, "; ".join(problems[:5])


def clashes(
    new: Mapping[str, str], settled: Mapping[str, str], english: Collection[str]
) -> dict[str, str]:
    """The new terms that could be taken for another, each with that other's English.

    The first to have a translation keeps it. `english` is all the terms, which tools also accept.
    """
    owners = {term: term for term in english} | {text: term for term, text in settled.items()}
    return {
        term: owners[text] for term, text in new.items() if owners.setdefault(text, term) != term
    }
