"""The scripted user. It goes by the transcript alone, so it can talk to any agent.

It takes its own expected actions only when the agent hands it the turn. It leaves when all is
done and told, when a scripted agent has finished, or when the talk leads nowhere.
"""

import re
from collections import Counter
from itertools import dropwhile, takewhile

from seatau_harness.common.text import unaccented
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.domains.messages import STOP, Message
from seatau_harness.domains.tasks import Action, Instructions
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.scripted.acting import (
    LAST_WORDS,
    all_told,
    calling,
    dice,
    facts,
    phrase,
    phrasebook,
)

WORD = re.compile(r"\w+", re.ASCII)
_PUNCTUATION = re.compile("[,.?!，。？！]")
SPARE_TURNS = 4  # beyond one for each expected action and fact
HASTE = 0.08  # how often the fallible user says yes and leaves in the same breath


def next_message(model: str, conversation: Conversation, seed: int, persona: str) -> Message:
    cell, task, last = conversation.cell, conversation.task, conversation.messages[-1]
    messages = conversation.messages[conversation.opening :]
    turns = sum(m.role == "user" and not m.tool_calls for m in messages)
    heard = last.content or ""

    def say(key: str, ending: str = "") -> Message:
        return Message("user", f"{_in_character(cell, key, persona)} {ending}".rstrip())

    if last.role == "tool":
        return say("did_it")
    if not messages:
        return say("open", (unaccented if persona == "casual" else str)(_notes(conversation)))
    if model == "idle" or any(heard.startswith(phrase(cell, "assistant", k)) for k in LAST_WORDS):
        return say("leave", STOP)
    remaining = _remaining(task.actions, messages)
    if due := _due(remaining, heard, conversation):
        return calling(conversation, due)
    patience = len(task.actions) + len(facts(task)) + SPARE_TURNS
    if turns >= patience or (not remaining and all_told(task, conversation.messages)):
        return say("leave", STOP)
    haste = HASTE * (3 if persona == "impatient" else 1)
    hasty = model == "fallible" and dice(cell, task, "user", seed).random() < haste
    return say("agree", STOP if hasty else "")


def _in_character(cell: Cell, key: str, persona: str) -> str:
    """Return a stock sentence with a little of a built-in persona."""
    text = phrase(cell, "user", key)
    own = phrasebook().get(cell.expected_language("user"), {})
    if persona == "terse":
        return own.get(f"terse_{key}", text)
    if persona == "casual":
        text = " ".join(_PUNCTUATION.sub(" ", unaccented(text.lower())).split())
    has_tag = persona in ("mixing", "casual", "impatient")
    return f"{text} {own.get(persona, '')}".rstrip() if has_tag else text


def _notes(conversation: Conversation) -> str:
    """The gist of the scenario, if that is written in the language being spoken."""
    cell, instructions = conversation.cell, conversation.task.user_scenario.instructions
    written_in = cell.language_of("tasks")
    if written_in != cell.expected_language("user") or not isinstance(instructions, Instructions):
        return ""
    gist = " ".join(f"{instructions.reason_for_call} {instructions.known_info or ''}".split())
    return f"{phrase(cell, 'user', 'notes')} “{gist.replace('###', '')}”"


def _remaining(actions: list[Action], messages: list[Message]) -> list[Action]:
    """The expected actions that their side has not yet tried, going by name."""
    tried = Counter((call.requestor, call.name) for m in messages for call in m.tool_calls)
    remaining = []
    for action in actions:
        tried[key := (action.requestor, action.name)] -= 1
        if tried[key] < 0:
            remaining.append(action)
    return remaining


def _due(remaining: list[Action], heard: str, conversation: Conversation) -> list[Action]:
    """Its next steps, up to one of the agent's. If the agent names tools, only those."""
    domain = conversation.cell.domain
    steps = [
        action
        for action in remaining
        if action.requestor == "user"
        or ((tool := domain.tool(action.name)) and tool.kind != "read")
    ]
    named = {a.name for a in steps if a.requestor == "user"} & set(WORD.findall(heard))
    if named:
        steps = list(dropwhile(lambda action: action.name not in named, steps))
    run = takewhile(lambda action: action.requestor == "user", steps)
    return [action for action in run if not named or action.name in named]
