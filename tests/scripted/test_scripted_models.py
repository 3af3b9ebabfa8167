import itertools
import json

import pytest

from seatau_harness import scripted
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.chat import Chat, Request
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.metrics.languages.language import (
    LanguageDetector,
    find_detector_file,
    label_turns,
)
from support.talk import cell_of, converse, pack_with, scored, text

DOMAINS = ["airline", "retail", "telecom"]


@pytest.mark.parametrize(
    ("agent", "user"),
    [
        ("llm_agent", "llm"),
        ("llm_agent_gt", "verify"),
        ("act", "reflection"),
        ("react", "react"),
    ],
)
def test_gold_passes_with_every_strategy_and_says_the_same(starter, agent, user):
    for domain in DOMAINS:
        cell = cell_of(starter, domain, "l2_domain", "th")
        for task in cell.tasks():
            conversation = converse(cell, task, agent=agent, user=user)
            assert scored(conversation).reward == 1
            plain = converse(cell, task).messages
            assert [m.content for m in conversation.messages] == [m.content for m in plain]


def test_a_scripted_agent_earns_its_reward_in_solo_mode(starter):
    cell = cell_of(starter, "telecom")
    for task, (model, reward) in itertools.product(cell.tasks(), [("gold", 1), ("idle", 0)]):
        assert scored(converse(cell, task, model, agent="llm_agent_solo")).reward == reward


def test_an_idle_agent_gets_no_help_from_the_user(starter):
    cell = cell_of(starter, "telecom")
    for task in cell.tasks():
        conversation = converse(cell, task, "idle")
        assert not any(message.tool_calls for message in conversation.messages)
        assert (conversation.termination, scored(conversation).reward) == ("user_stop", 0)


def test_every_pairing_comes_to_a_normal_end(starter):
    for domain, agent, user in itertools.product(DOMAINS, scripted.MODELS, scripted.MODELS):
        cell = cell_of(starter, domain)
        for seed, task in enumerate(cell.tasks()):
            assert converse(cell, task, agent, user, seed).termination == "user_stop"


@pytest.mark.parametrize("domain", DOMAINS)
def test_fallible_varies_by_trial_and_task_but_not_by_language_or_scenario(starter, domain):
    model = LanguageDetector(find_detector_file(None))
    outcomes = set()
    for cell_id in plan_cells(starter, domains=[domain]):
        cell, rewards = compile_cell(starter, cell_id), []
        for task, seed in itertools.product(cell.tasks(), range(3)):
            conversation = converse(cell, task, "fallible", "fallible", seed)
            labels = label_turns(model, conversation.messages)
            score = scored(conversation, "fallible", seed, labels)
            assert score.agent_language_correctness == score.user_language_correctness == 1
            rewards.append(score.reward)
        outcomes.add(tuple(rewards))
    [rewards] = outcomes
    assert any(len(set(rewards[i : i + 3])) == 2 for i in range(0, len(rewards), 3))


def test_the_scripted_judges_agree_always_never_or_mostly(starter):
    cell = cell_of(starter)
    conversation = converse(cell, cell.task("2"))
    assert [scored(conversation, judge).reward for judge in ("gold", "idle")] == [1, 0]
    assert 80 < sum(scored(conversation, "fallible", seed).reward for seed in range(100)) < 100


def test_the_user_leaves_an_agent_that_only_chats(starter):
    cell = cell_of(starter)
    dialogue = Dialogue(cell, cell.task("0"))
    while request := dialogue.request:
        is_agent = request.role == "agent"
        dialogue.take(text("Tell me more.") if is_agent else scripted.answer("gold", request, 0))
    assert dialogue.conversation.termination == "user_stop"
    assert 6 < len(dialogue.conversation.messages) < 25


def test_a_language_without_phrases_is_spoken_in_its_greeting(tmp_path):
    pack = pack_with(tmp_path)
    path = tmp_path / "pack/seatau/languages.json"
    khmer = {"display_name": "Khmer", "instruction_label": "Khmer", "greeting": "សួស្តី"}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"km": khmer}), "utf-8")
    cell = cell_of(pack, "telecom", "l2_interaction", "km")
    for task in cell.tasks():
        conversation = converse(cell, task)
        spoken = [m.content for m in conversation.messages if m.role != "tool" and m.content]
        assert all(line.startswith("សួស្តី") for line in spoken)
        assert scored(conversation).reward == 1
        assert scored(converse(cell, task, "idle")).reward == 0


def test_scripted_models_refuse_work_that_they_cannot_fake():
    with pytest.raises(InputError, match="cannot translate"):
        scripted.answer("gold", Request("translate", Chat()), 0)
