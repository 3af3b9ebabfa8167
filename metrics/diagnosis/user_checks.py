"""Checks of the simulated user, with no model call. None changes a reward.

Each is a small function of the transcript and the task. They run on every episode of a sweep, so
each starts with a quick search that a sound user passes. The phrases are model-written.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from seatau_harness.common.wording import first_few
from seatau_harness.domains.messages import STOP_TOKENS, Message, Termination, ToolCall, stop_token
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.languages.turn_kinds import kind_of
from seatau_harness.metrics.languages.vocabularies import WORDS

CHECKS = {
    "wrong_language": "spoke the wrong language",
    "role_swap": "took the agent's role",
    "echo": "echoed the agent",
    "no_request": "never stated its request",
    "invented_value": "gave an id or amount that it had no way to know",
    "leaked_instructions": "leaked its instructions",
    "unknown_tool": "called a tool that it lacks",
    "misspelt_stop": "misspelt a stop token",
    "runaway": "sent a runaway message",
}
MOST_OFF_LANGUAGE = 0.25  # of a cell's episodes: from there on it does not measure the language
MOST_SPOILED = 0.5  # the same, of episodes that the user's faults have cost their reward
TOO_LONG = "The user's message is too long for the agent."  # how such a fault's message starts

SHORTEST_ECHO = 20  # characters, as are the next three
LONGEST_MESSAGE = 6000
SHORTEST_RUNAWAY = 500  # that is one because it repeats itself
QUOTED = 80
STEM = 4  # letters by which a word is known again
ENOUGH_TURNS = 3

_AGENT_PHRASES = (
    *("can i help you", "can i assist you", "may i help you", "may i assist you"),
    *("i can help you with", "i can assist you", "happy to help you", "happy to assist you"),
    *("here to help you", "here to assist", "i'm here to help", "thank you for contacting"),
    *("thank you for reaching out", "provide your user id", "provide your order"),
    *("provide me with your", "provide your email", "as an ai ", "as a customer service"),
    *("giúp gì cho bạn", "giúp gì cho quý khách", "cảm ơn quý khách"),
    *("bisa saya bantu", "dapat saya bantu", "terima kasih telah menghubungi"),
    *("maitutulong ko", "kita matutulungan", "ko kayo matutulungan", "ko po kayo matutulungan"),
    *("มีอะไรให้ช่วย", "มีอะไรให้ฉันช่วย", "มีอะไรให้ดิฉันช่วย", "ยินดีให้บริการ", "ขอบคุณที่ติดต่อ"),
    *("可以帮您", "能帮您", "为您服务", "请提供您的"),
)
_ASCII_PHRASES = tuple(filter(str.isascii, _AGENT_PHRASES))
_PROMPT_PHRASES = (
    *("<scenario>", "</scenario>", "reason for call:", "known info:", "task instructions:"),
    *("user simulation guidelines", "playing the role of a customer", "scenario instructions"),
    *("my instructions say", "my scenario"),
)
_TOKEN = r"(?:stop|transfer|out.?of.?scope)"
_NEAR_TOKEN = re.compile(
    rf"(?i:##\s*{_TOKEN}\s*(?:#|$)|{_TOKEN}\s*##|#{_TOKEN}#)|###[^#\s]{{1,20}}###"
    r"|(?:^|[.!?]\s)\s*[*\[<]*(?:STOP|TRANSFER|OUT.OF.SCOPE)[*\]>]*\s*$"
)
_DIGIT = re.compile(r"[0-9]")
_VALUE = re.compile(r"\$ ?[0-9][0-9,.]*|[A-Za-z0-9_]{5,}")
_ORDINARY = re.compile(
    r"(?i:[0-9]+[a-z]{1,6}|[0-9]+x[0-9]+)"  # 256GB, 1080p, 10x12
    r"|5+|6+|23+|[A-Za-z][a-z]+2[a-z]*"  # chat spelling: laughter, and barang2 for barang-barang
)
_LONG_WORD = re.compile(rf"[^\W_]{{{STEM},}}")
_NO_SUCH_TOOL = re.compile(r"Tool '(.*)' not found|User tools not available")
_NOT_BROKEN_OFF = ("user_stop", "agent_stop", "max_steps", "too_many_errors")
# Any customer might say these, whatever it wants.
_SMALL_TALK = WORDS[ENGLISH] - {
    *("book", "booking", "cancel", "change", "exchange", "flight", "item", "items", "order"),
    *("payment", "phone", "refund", "reservation", "return"),
}


class UserSlip(NamedTuple):
    check: str
    turn_idx: int  # where it first shows
    is_decisive: bool  # it ended the episode, or would plainly cause a failure


class UserEvidence:
    """What the checks look at. `accepted` are the labels of the user's language."""

    def __init__(
        self,
        task: Task,
        messages: Sequence[Message],
        termination: Termination | None,
        labels: Sequence[TurnLabel] = (),
        accepted: Sequence[str] = (ENGLISH,),
        *,
        reads_its_language: bool = True,  # its scenario is in the language that it speaks
        is_imported: bool = False,  # so that the task may not be the one that was played
    ) -> None:
        self.task, self.messages, self.termination = task, messages, termination
        self.labels, self.accepted, self.reads_its_language = labels, accepted, reads_its_language
        self.is_imported = is_imported
        self.opening = opening = len(task.history)
        self.said = {
            turn: message.content
            for turn, message in enumerate(messages)
            if message.role == "user" and message.content and not message.tool_calls
            if turn >= opening
        }
        self.text = "\n".join(self.said.values()).lower().replace("’", "'")

    @cached_property
    def scenario(self) -> str:
        given = self.task.user_scenario
        parts = [given.instructions] if isinstance(given.instructions, str) else []
        parts = parts or list(vars(given.instructions).values())
        return "\n".join(filter(None, [given.persona, *parts])).lower()

    @cached_property
    def invented(self) -> list[tuple[int, str]]:
        return _invented(self)

    def holding(self, phrases: Sequence[str]) -> list[int]:
        """Return the user's turns that hold any of these phrases."""
        found = [phrase for phrase in phrases if phrase in self.text]
        texts = self.said.items() if found else ()
        return [t for t, text in texts if any(p in text.lower().replace("’", "'") for p in found)]


_Found = dict[str, list[int]]  # the turns of each check


def check_user(evidence: UserEvidence) -> list[UserSlip]:
    """Return what the user did wrong, in the order of `CHECKS`."""
    found = {check: turns for check, find in _FINDERS.items() if (turns := list(find(evidence)))}
    if _has_no_request(evidence, found):
        found["no_request"] = [next(iter(evidence.said))]
    return [
        UserSlip(check, found[check][0], _is_decisive(check, evidence, found))
        for check in CHECKS
        if check in found
    ]


def about_off_language(cells: Iterable[str]) -> str:
    """Return why these cells are left out of comparisons. Each may name its user."""
    named = "; ".join(first_few(list(dict.fromkeys(cells)), 6))
    return (
        f"No gap, rank or gate for {named}: the simulated user spoke the wrong language in a "
        "quarter or more of the episodes, or spoiled half or more. `show --failed --each` names "
        "its slips. Choose another --user-llm."
    )


def _wrong_language(evidence: UserEvidence) -> list[int]:
    """Most of the turns that have a language are wrong, or the last three are."""
    said, accepted = evidence.said, evidence.accepted
    labels = [one for one in evidence.labels if one[0] in said]
    if all(label in accepted for _, label, _ in labels):
        return []
    kinds = {
        turn: "right" if label in accepted else kind_of(said[turn], label, sure, accepted)
        for turn, label, sure in labels
    }
    told = [turn for turn, kind in kinds.items() if kind != "undetermined"]
    wrong = [turn for turn in told if kinds[turn] == "wrong"]
    has_left = len(wrong) >= ENOUGH_TURNS and wrong[-ENOUGH_TURNS:] == told[-ENOUGH_TURNS:]
    return wrong if has_left or 2 * len(wrong) > len(told) else []


def _role_swap(evidence: UserEvidence) -> list[int]:
    return evidence.holding(_ASCII_PHRASES if evidence.text.isascii() else _AGENT_PHRASES)


def _echo(evidence: UserEvidence) -> Iterator[int]:
    """It repeats the agent's last message, or its start.

    Returning a goodbye is no echo, and nor is saying again what the agent parroted.
    """
    own: set[str] = set()
    for turn, text in evidence.said.items():
        before = evidence.messages[turn - 1]
        heard = (before.content or "").strip() if turn and before.role == "assistant" else ""
        is_long = len(heard) >= SHORTEST_ECHO or (turn == 1 and heard)
        is_start = len(text) >= SHORTEST_ECHO and heard.startswith(text.rstrip("\ufffd"))
        if not (is_start or (is_long and heard in text)):
            own.add(text.strip())
        elif not (stop_token(evidence.messages[turn]) or own & {heard, text.strip()}):
            yield turn


def _invented_value(evidence: UserEvidence) -> Iterator[int]:
    return (turn for turn, _ in evidence.invented)


def _invented(evidence: UserEvidence) -> list[tuple[int, str]]:
    """Return the ids and amounts that the user made up, each with its turn.

    Some files have wrong task ids. There a scenario counts only if the user gave one of its ids,
    and no real id from elsewhere, which nobody could guess.
    """
    unknown = list(_unknown_values(evidence))
    if not (unknown and evidence.is_imported):
        return unknown
    ids = [one for one in _VALUE.findall(evidence.scenario) if _is_value(one) and one[0] != "$"]
    results = _results(evidence.messages)
    looked_up = [call for call, error in results if not error and call.name.startswith("get_")]
    real = {str(one).lower() for call in looked_up for one in call.arguments.values()}
    fits = any(one in evidence.text for one in ids) and real.isdisjoint(v for _, v in unknown)
    return unknown if fits else []


def _is_value(word: str) -> bool:
    return not word.isalpha() and bool(_DIGIT.search(word)) and not _ORDINARY.fullmatch(word)


def _unknown_values(evidence: UserEvidence) -> Iterator[tuple[int, str]]:
    """Yield each id or amount that is in neither the scenario nor what the user has seen."""
    for turn, text in evidence.said.items():
        if len(text) > LONGEST_MESSAGE or not _DIGIT.search(text):  # a long one is a runaway
            continue
        values = filter(_is_value, filterfalse(str.isalpha, _VALUE.findall(text)))
        bare = (one.lower().lstrip("$ ").rstrip(".,").removesuffix(".00") for one in values)
        if new := [one for one in dict.fromkeys(bare) if one not in evidence.scenario]:
            seen = _seen_before(turn, evidence)
            yield from ((turn, one) for one in new if _unseparated(one) not in seen)


def _seen_before(turn: int, evidence: UserEvidence) -> str:
    seen = [
        message.content or ""
        for at, message in enumerate(evidence.messages[:turn])
        if at < evidence.opening or message.role == "assistant" or message.requestor == "user"
    ]
    return _unseparated("\n".join([evidence.scenario, *seen]).lower())


def _unseparated(text: str) -> str:
    """Return the text without what may stand within an amount or a phone number."""
    for separator in ",.-() ":
        text = text.replace(separator, "")
    return text


def _leaked_instructions(evidence: UserEvidence) -> list[int]:
    given = evidence.task.user_scenario.instructions
    start = (given if isinstance(given, str) else given.task_instructions)[:QUOTED].lower()
    return evidence.holding([*_PROMPT_PHRASES, start] if len(start) == QUOTED else _PROMPT_PHRASES)


def _unknown_tool(evidence: UserEvidence) -> Iterator[int]:
    """A tool that the agent told it to call is the agent's invention."""
    for turn, message in enumerate(evidence.messages):
        is_refused = message.error and message.requestor == "user"
        if is_refused and (found := _NO_SUCH_TOOL.search(message.content or "")):
            told = (m.content or "" for m in evidence.messages[:turn] if m.role == "assistant")
            if not (found[1] and any(found[1] in text for text in told)):
                yield turn - 1


def _misspelt_stop(evidence: UserEvidence) -> Iterator[int]:
    for turn, text in evidence.said.items():
        may_be = "#" in text or text.rstrip("*]> \n")[-4:].isupper()
        if may_be and not any(one in text for one in STOP_TOKENS) and _NEAR_TOKEN.search(text):
            yield turn


def _runaway(evidence: UserEvidence) -> Iterator[int]:
    """It is far too long for a chat, or it ends in one passage over and over."""
    for turn, text in evidence.said.items():
        is_looping = len(text) >= SHORTEST_RUNAWAY and text.count(text[-QUOTED:]) >= ENOUGH_TURNS
        if is_looping or len(text) > LONGEST_MESSAGE:
            yield turn


_FINDERS: dict[str, Callable[[UserEvidence], Iterator[int] | list[int]]] = {
    "wrong_language": _wrong_language,
    "role_swap": _role_swap,
    "echo": _echo,
    "invented_value": _invented_value,
    "leaked_instructions": _leaked_instructions,
    "unknown_tool": _unknown_tool,
    "misspelt_stop": _misspelt_stop,
    "runaway": _runaway,
}


def _has_no_request(evidence: UserEvidence, found: _Found) -> bool:
    """Every turn is out of its role, or none has a word of the scenario and the agent sat idle."""
    if not (evidence.said and evidence.termination):
        return False
    astray = _astray(found)
    own = [text for turn, text in evidence.said.items() if turn not in astray]
    if not any(text.strip() not in STOP_TOKENS for text in own):
        return True
    if any(message.tool_calls for message in evidence.messages):
        return False
    is_english = evidence.accepted[0] == ENGLISH and evidence.scenario.isascii()
    if not (is_english and evidence.reads_its_language):
        return False  # elsewhere prefixes, chat spelling and borrowed words hide what is shared
    return not _stems(" ".join(own).lower()) & _stems(evidence.scenario)


def _astray(found: _Found) -> set[int]:
    return {turn for check in ("role_swap", "echo") for turn in found.get(check, ())}


def _stems(text: str) -> set[str]:
    return {word[:STEM] for word in _LONG_WORD.findall(text) if word not in _SMALL_TALK}


def _is_decisive(check: str, evidence: UserEvidence, found: _Found) -> bool:
    turns, ending, messages = found[check], evidence.termination, evidence.messages
    match check:
        case "role_swap" | "echo":
            return "no_request" in found or 2 * len(_astray(found)) > len(evidence.said)
        case "no_request":
            return len(evidence.said) >= ENOUGH_TURNS
        case "invented_value":
            return any(_has_misled(messages[turn:], value) for turn, value in evidence.invented)
        case "unknown_tool":
            if ending == "too_many_errors":
                return 2 * len(turns) > sum(message.error for message in messages)
            return ending == "max_steps" and turns[-1] >= len(messages) - 2 and len(turns) > 1
        case "misspelt_stop":
            return ending == "max_steps"
        case "runaway":
            is_huge = any(len(evidence.said[turn]) > LONGEST_MESSAGE for turn in turns)
            is_most = 2 * len(turns) > len(evidence.said)
            return is_most or (is_huge and ending not in _NOT_BROKEN_OFF)
    return False  # an agent can still serve a user who leaks, or who speaks another language


def _results(messages: Sequence[Message]) -> Iterator[tuple[ToolCall, bool]]:
    """Yield each of the agent's calls, and whether it failed."""
    for turn, message in enumerate(messages):
        if message.role == "assistant":
            results = messages[turn + 1 : turn + 1 + len(message.tool_calls)]
            yield from zip(message.tool_calls, (one.error for one in results), strict=False)


def _has_misled(later: Sequence[Message], value: str) -> bool:
    """Whether the agent looked the value up in vain, and no look-up worked from then on."""
    tried = [
        (call, error) for call, error in _results(later) if not call.name.startswith("transfer")
    ]
    is_used = any(value in str(call.arguments).lower() for call, _ in tried)
    return is_used and all(error for _, error in tried)
