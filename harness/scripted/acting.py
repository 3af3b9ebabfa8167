"""What the scripted sides share: stock sentences, tool calls and seeded randomness."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from random import Random

from seatau_harness.conversation.conversation import Conversation
from seatau_harness.domains.messages import Message, Side, ToolCall
from seatau_harness.domains.tasks import Action, Task
from seatau_harness.localization.cells.cell import Cell

# The agent's last phrases, and the signs that stand for them in a language without phrases.
LAST_WORDS = {"finish": " ✓", "give_up": " ✗"}


def phrase(cell: Cell, side: Side, key: str) -> str:
    """A stock sentence. In a language that has none, the greeting is all that we can say."""
    code = cell.expected_language(side)
    phrases = phrasebook().get(code)
    return phrases[key] if phrases else cell.pack.language(code).greeting + LAST_WORDS.get(key, "")


@cache
def phrasebook() -> dict[str, dict[str, str]]:
    text = files(__package__).joinpath("phrases.json").read_text("utf-8")
    languages: dict[str, dict[str, str]] = json.loads(text)["languages"]
    return languages


def calling(conversation: Conversation, actions: Iterable[Action]) -> Message:
    """The speaker's message that performs these actions, in the words of the cell's schemas."""
    cell, side, turn = conversation.cell, conversation.speaker, len(conversation.messages)
    criteria = conversation.task.evaluation_criteria
    # The action check compares arguments as they were written, so it would fail translated ones.
    as_stored = criteria is not None and "ACTION" in criteria.reward_basis
    calls = (
        ToolCall(
            f"call_{turn + number}",
            action.name,
            action.arguments if as_stored else cell.localized_arguments(action),
            side,
        )
        for number, action in enumerate(actions)
    )
    return Message(side, None, tuple(calls))


def facts(task: Task) -> list[str]:
    """What the agent is expected to tell the user."""
    return (task.evaluation_criteria and task.evaluation_criteria.communicate_info) or []


def all_told(task: Task, messages: Iterable[Message]) -> bool:
    said = "\n".join(m.content or "" for m in messages if m.role == "assistant").lower()
    return all(
        fact.lower() in said or fact.lower() in said.replace(",", "") for fact in facts(task)
    )


def dice(cell: Cell, task: Task, *more: object) -> Random:
    """A random generator that is the same for a task in every language and scenario."""
    return Random(ascii((cell.domain.folder, task.id, *more)))
