import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from support.talk import call, cell_of, chat_of, pack_with, text

SUM = '{"name": "calculate", "arguments": {"expression": "1+2"}}'


def respond(content):
    return json.dumps({"name": "respond", "arguments": {"content": content}}, ensure_ascii=False)


def talk(pack, *replies, domain="retail", **strategies):
    cell = cell_of(pack, domain)
    dialogue = Dialogue(cell, cell.tasks()[0], **strategies)
    for reply in replies:
        dialogue.take(text(reply) if isinstance(reply, str) else reply)
    return dialogue


def last(dialogue):
    return dialogue.conversation.messages[-1].content


@pytest.mark.parametrize("agent", ["act", "react"])
def test_a_text_agent_reads_its_tools_and_their_results_as_text(starter, agent):
    reply = f"Thought: SECRET\nAction:\n{SUM}"
    dialogue = talk(starter, "Hi", reply, agent=agent)
    system, greeting, _, own, result = chat_of(dialogue.request)
    cell = dialogue.conversation.cell
    assert dialogue.request.tools is None
    assert cell.policy() in system["content"]
    assert json.dumps(cell.agent_schemas[0]) in system["content"]
    assert ("Thought:" in system["content"]) == (agent == "react")
    assert greeting["content"].endswith(f"Action:\n{respond(cell.greeting)}")
    assert own == {"role": "assistant", "content": reply}
    assert result == {"role": "user", "content": "API output: 3.0"}
    assert "SECRET" not in repr(dialogue.conversation.messages)


@pytest.mark.parametrize(
    ("reply", "delivered"),
    [
        (f"Thought: SECRET Action: {respond('Hi')}", "Hi"),
        (f"**Thought:** SECRET\n**Action:**\n```json\n{respond('Hi')}\n```\nSECRET", "Hi"),
        (f"思考：SECRET\n行动：{respond('您好')}", "您好"),
        (f"Thought: not Action: {SUM}, SECRET\nAction：{respond('Hi')}", "Hi"),
        (f"Action: {respond('Action: ' + SUM)}", f"Action: {SUM}"),
        ('Action: {"arguments": {"content": "a\nb"}, "name": "respond"}', "a\nb"),
        ("<think>SECRET</think>Plain words.", "Plain words."),
    ],
)
def test_actions_are_read_as_models_write_them(starter, reply, delivered):
    dialogue = talk(starter, "Hi", reply, agent="react")
    assert last(dialogue) == chat_of(dialogue.request)[-1]["content"] == delivered


@pytest.mark.parametrize(
    "reply",
    [
        "Thought: SECRET, so I say hello",
        "THOUGHT: SECRET",
        "<think>SECRET, cut off",
        'Thought: SECRET\nAction: {"name": respond, "arguments": {"content": "Hi"}}',
        'Action: {"name": "calculate"}',
        'Action: {"name": "respond", "arguments": {"content": 3}}',
        'Action: {"tool": "calculate"}',
        "Action: calculate(expression='1')",
        f"Action: {respond(' ')}",
        'Action: {"name": "x", "arguments": ' + "[" * 100_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_a_broken_action_is_refused_not_delivered(starter, reply):
    dialogue = talk(starter, "Hi", agent="react")
    with pytest.raises(UnusableReply):
        dialogue.take(text(reply))
    dialogue.take(text(respond("Again")))
    assert [m.content for m in dialogue.conversation.messages[1:]] == ["Hi", "Again"]


PIECES = ["Thought:", "Action:", "User Response:", "\n", "{", "}", '"name"', "```", SUM, "\ud800"]


@given(st.lists(st.sampled_from([*PIECES, respond("Hi"), "words"]), max_size=8).map("".join))
def test_no_reply_crashes_a_parser_or_leaks_a_thought(starter, tail):
    for dialogue in talk(starter, "Hi", agent="react"), talk(starter, user="react"):
        before = dialogue.request.digest
        try:
            dialogue.take(text(f"Thought: SECRET\n{tail}"))
        except UnusableReply:
            assert dialogue.request.digest == before
        assert "SECRET" not in repr(dialogue.conversation.messages)


def test_the_react_users_thought_stays_in_its_own_chat(starter):
    reply = "Thought:\nSECRET, not yet ###STOP###\nUser Response:\nHelp\nThought: more SECRET"
    aside = call("check_status_bar", "Thought: SECRET")
    dialogue = talk(starter, aside, reply, domain="telecom", user="react")
    assert last(dialogue) == "Help"
    assert "SECRET" not in repr(dialogue.conversation.messages) + str(chat_of(dialogue.request))
    dialogue.take(text("Sure"))
    assert chat_of(dialogue.request)[-2]["content"] == reply
    with pytest.raises(UnusableReply, match="User Response"):
        dialogue.take(text("Thought: SECRET ###STOP###"))
    dialogue.take(text("###STOP###"))
    assert dialogue.conversation.termination == "user_stop"


@pytest.mark.parametrize(
    ("user", "replies", "sent"),
    [
        ("verify", ["ONE", "**True.**"], "ONE"),
        ("verify", ["ONE", "Not true", "TWO", "true"], "TWO"),
        ("verify", ["ONE", "untrue", "TWO", "false, true would be wrong", "THREE"], "THREE"),
        ("reflection", ["ONE", "true"], "ONE"),
        ("reflection", ["ONE", "false", "ADVICE", "TWO", "true"], "TWO"),
        ("reflection", ["ONE", "", "ADVICE", "TWO", "false"], "ONE"),
    ],
)
def test_only_the_chosen_candidate_is_sent_and_remembered(starter, user, replies, sent):
    dialogue = talk(starter, *replies, "Agent here", user=user)
    expected = [dialogue.conversation.cell.greeting, sent, "Agent here"]
    assert [m.content for m in dialogue.conversation.messages] == expected
    assert [m["content"] for m in chat_of(dialogue.request)[1:]] == expected


def test_the_checker_sees_true_speakers_and_the_redraft_its_advice(starter):
    dialogue = talk(starter, "Mine", "true", "Yours", "CANDIDATE", user="reflection")
    [question] = chat_of(dialogue.request)
    reason = dialogue.conversation.task.user_scenario.instructions.reason_for_call
    assert "Customer: Mine\nAgent: Yours\n" in question["content"]
    assert "\nCANDIDATE\n" in question["content"] and reason in question["content"]
    dialogue.take(text("false"))
    dialogue.take(text("ADVICE"))
    assert all(word in chat_of(dialogue.request)[-1]["content"] for word in ("CANDIDATE", "ADVICE"))


def test_a_pack_overrides_prompts_and_a_bad_one_is_refused_up_front(starter, tmp_path):
    pack = pack_with(
        tmp_path,
        act_agent_instruction='OURS {"name": 1}',
        verify_user_check="Is {candidate} fine?",
        reflection_user_reflect="Why not {candidat}?",
    )
    assert 'OURS {"name": 1}' in chat_of(talk(pack, "Hi", agent="act").request)[0]["content"]
    assert chat_of(talk(pack, "Hi", user="verify").request)[0]["content"] == "Is Hi fine?"
    for name, same in ("act", False), ("llm_agent", True):
        digests = {agent_strategy(name).prompt_digest(cell_of(p)) for p in (pack, starter)}
        assert (len(digests) == 1) == same
    user_strategy("verify").check(cell_of(pack))
    with pytest.raises(InputError, match=r"reflection_user_reflect.*candidat"):
        user_strategy("reflection").check(cell_of(pack))


PLUGINS = """
from seatau_harness.conversation.agents import Agent
from seatau_harness.conversation.users import User
from seatau_harness.common.asking import UnusableReply

class Parrot(Agent):
    def hear(self, message):
        self.heard = message.content

    def turn(self):
        return self.heard

class Counting(User):
    def turn(self):
        return str((yield from self.ask("How many?", number)))

def number(text):
    if not text.isdigit():
        raise UnusableReply(text)
    return int(text)

class Forgetful(Agent):
    def turn(self):
        yield self.draft()

class Refusing(Agent):
    def turn(self):
        yield from self.draft()
        raise UnusableReply
"""


def test_a_plug_in_strategy_is_loaded_by_name_and_plays(starter, tmp_path, monkeypatch):
    (tmp_path / "my_talkers.py").write_text(PLUGINS, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    dialogue = talk(starter, agent="my_talkers:Parrot", user="my_talkers:Counting")
    with pytest.raises(UnusableReply):
        dialogue.take(text("many"))
    dialogue.take(text("007"))
    assert [m.content for m in dialogue.conversation.messages[1:]] == ["7", "7"]
    assert agent_strategy("my_talkers:Parrot").name == "my_talkers:Parrot"

    with pytest.raises(TypeError, match="yield from"):
        talk(starter, "Hi", agent="my_talkers:Forgetful")
    with pytest.raises(RuntimeError, match="raise from `read`"):
        talk(starter, "Hi", "Hello", agent="my_talkers:Refusing")
    with pytest.raises(InputError, match=r"not a subclass of seatau_harness\.Agent"):
        agent_strategy("my_talkers:Counting")
    with pytest.raises(InputError, match="Did you mean 'reflection'"):
        user_strategy("reflect")
