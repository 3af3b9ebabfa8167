"""Whole episodes with scripted models, and single replies made by hand."""

import json
import shutil
from importlib.resources import files

from seatau_harness import scripted
from seatau_harness.common.cell_id import CellId
from seatau_harness.conversation.chat import Chat, RawCall, Reply, Request
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.metrics.rewards.judge import judge, needs_judge
from seatau_harness.metrics.rewards.reward import score


def text(content, **carried):
    return Reply(content, carried=carried)


def call(name, content=None, /, **arguments):
    return Reply(content, (RawCall(f"id-{name}", name, json.dumps(arguments)),))


def finished(coroutine):
    """The result of a coroutine that never has to wait."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("It waited")


def converse(cell, task, agent_model="gold", user_model="gold", seed=0, **options):
    dialogue = Dialogue(cell, task, **options)
    while (request := dialogue.request) is not None:
        model = agent_model if request.role == "agent" else user_model
        dialogue.take(scripted.answer(model, request, seed))
    return dialogue.conversation


def scored(conversation, judge_model="gold", seed=0, labels=None):
    cell, task, messages = conversation.cell, conversation.task, conversation.messages

    async def ask(chat, read, *, subject=None):
        request = Request("judge", Chat(messages=chat), subject=subject)
        return read(scripted.answer(judge_model, request, seed).content)

    verdicts = None
    if needs_judge(task, conversation.termination):
        verdicts = finished(judge(ask, cell, task, messages))
    return score(cell, task, messages, conversation.termination, verdicts=verdicts, labels=labels)


def cell_of(pack, domain="retail", scenario="english", language="en"):
    cell_id = CellId(scenario, domain, language)
    return pack.share(("test cell", cell_id), lambda: compile_cell(pack, cell_id))


def chat_of(request):
    return json.loads(request.chat.to_json())


def pack_with(tmp_path, **prompts):
    """A copy of the starter pack with these prompts added or replaced."""
    folder = shutil.copytree(files("seatau_harness.data") / "starter", tmp_path / "pack")
    path = folder / "prompts.json"
    added = {key: {"text": value} for key, value in prompts.items()}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | added), "utf-8")
    return open_pack(folder)
