"""The scripted agent. It has one move for each of its turns, and listens only for ids."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from seatau_harness.common.user_profile import SPEECH
from seatau_harness.conversation.conversation import DONE, Conversation
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Action
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.scripted.acting import calling, dice, facts, phrase, phrasebook
from seatau_harness.scripted.slips import Script, slipped

EASE_IN_ENGLISH = 0.6  # the share of the fallible agent's slips that `drifting` avoids
STRAIN = {
    "agent_system": 0.12,
    "tools": 0.2,
    "tool_mix": 0.2,
    "policy": 0.08,
    "db": 0.05,
    "tasks": 0.05,
}


class ScriptLine(NamedTuple):
    key: str
    details: list[str]


def next_message(model: str, conversation: Conversation, seed: int) -> Message:
    cell, task = conversation.cell, conversation.task
    plan = Script([], [], gives_up=True) if model == "idle" else Script(task.actions, facts(task))
    if model == "fallible":
        plan = slipped(plan, cell, task, seed)
    elif model == "drifting":
        plan = slipped(plan, cell, task, seed, ease=EASE_IN_ENGLISH, strain=_strain(cell))
    turns = sum(m.role == "assistant" for m in conversation.messages[conversation.opening :])
    moves = iter(plan.actions) if conversation.solo else _moves(plan, conversation)
    move = next(islice(moves, turns, None), None)
    if isinstance(move, Action):
        if conversation.channel == SPEECH:
            from seatau_harness.scripted.listening import as_heard

            move = as_heard(move, conversation.messages)
        return calling(conversation, [move])
    if conversation.solo:
        return Message("assistant", None, (ToolCall("call_done", DONE, {}),))
    line = move or ScriptLine("give_up" if plan.gives_up else "finish", plan.facts)
    text = phrase(cell, "assistant", line.key)
    # The scripted user listens for the last words, so those stay in the language.
    if (
        model == "drifting"
        and move
        and dice(cell, task, "drift", seed, turns).random() < _strain(cell)
    ):
        text = phrasebook()["en"][line.key]
    if line.details:
        text += f" ({'; '.join(line.details)})"
    return Message("assistant", text)


def _strain(cell: Cell) -> float:
    """It grows with how much of the cell is translated, whichever the language."""
    return sum(STRAIN.get(component, 0.0) for component in cell.components)


def _moves(plan: Script, conversation: Conversation) -> Iterator[Action | ScriptLine]:
    """Ask for a yes before the first write, and ask the user for the steps that are the user's."""
    confirmed = False
    for side, actions in groupby(plan.actions, lambda action: action.requestor):
        if side == "user":
            yield ScriptLine("instruct", [action.name for action in actions])
            continue
        for action in actions:
            tool = conversation.cell.domain.tool(action.name)
            if tool and tool.kind == "write" and not confirmed:
                confirmed = True
                yield ScriptLine("confirm", [])
            yield action
