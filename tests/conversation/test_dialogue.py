import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.asking import EmptyReply, UnusableReply
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.chat import RawCall, Reply
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.registry import agent_strategy
from seatau_harness.domains.tasks import Task
from support.talk import call, cell_of, chat_of, scored, text

LOOKUP = call("get_order_details", order_id="#S310041")
CANCEL = {"order_id": "#S310041", "reason": "ordered by mistake"}


def talk(pack, *replies, domain="retail", agent="llm_agent", changes=None, **rules):
    cell = cell_of(pack, domain)
    task = Task.model_validate(cell.tasks()[0].model_dump() | (changes or {}))
    dialogue = Dialogue(cell, task, agent=agent, rules=Rules(**rules))
    for reply in replies:
        dialogue.take(text(reply) if isinstance(reply, str) else reply)
    return dialogue


def with_history(*messages):
    return {"initial_state": {"message_history": list(messages)}}


def said(role, content):
    return {"role": role, "content": content}


def called(name, result, requestor="assistant", error=False, **arguments):
    calls = [{"id": "h", "name": name, "arguments": arguments, "requestor": requestor}]
    return (
        {"role": requestor, "tool_calls": calls},
        {"role": "tool", "id": "h", "content": result, "requestor": requestor, "error": error},
    )


def test_each_side_sees_its_own_calls_and_only_the_others_text(starter):
    dialogue = talk(
        starter,
        call("check_status_bar", "user aside"),
        "No signal",
        call("get_customer_by_id", "agent aside", customer_id="C7110"),
        domain="telecom",
    )
    agent = chat_of(dialogue.request)
    dialogue.take(text("Found you"))
    user = chat_of(dialogue.request)
    assert [m["role"] for m in agent] == ["system", "assistant", "user", "assistant", "tool"]
    assert [m["role"] for m in user] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert "agent aside" in str(agent) and "agent aside" not in str(user)
    assert "user aside" in str(user) and "user aside" not in str(agent)


def test_messages_hold_only_the_schemas_keys_and_numbers_keep_their_spelling(starter):
    raw = Reply(None, (RawCall("a", "calculate", '{"z":3.0,"a":3,"ไทย":18446744073709551617}'),))
    *_, greeting, _, calling, result = chat_of(talk(starter, "Hi", raw).request)
    arguments = '{"z": 3.0, "a": 3, "\\u0e44\\u0e17\\u0e22": 18446744073709551617}'
    function = {"name": "calculate", "arguments": arguments}
    assert greeting.keys() == {"role", "content"}
    assert calling["tool_calls"] == [{"id": "a", "type": "function", "function": function}]
    assert result.keys() == {"role", "content", "tool_call_id"}


@pytest.mark.parametrize("carry", [True, False])
def test_reasoning_goes_back_to_its_own_model_only(starter, carry):
    signed = Reply(None, (LOOKUP.tool_calls[0]._replace(carried={"extra_content": "SIGNED"}),))
    replies = text("Hi", reasoning_content="USERS"), signed, text("Ok", reasoning_content="AGENTS")
    dialogue = talk(starter, *replies, carry_reasoning=carry)
    user = str(chat_of(dialogue.request))
    dialogue.take(text("Go on"))
    agent = str(chat_of(dialogue.request))
    words = "USERS", "SIGNED", "AGENTS"
    assert [word in user for word in words] == [carry, False, False]
    assert [word in agent for word in words] == [False, carry, carry]
    assert not any(word in repr(dialogue.conversation.messages) for word in words)


@pytest.mark.parametrize(
    ("replies", "rules", "termination"),
    [
        (["Yes ###TRANSFER### please"], {}, "user_stop"),
        (["###stop###", "###STOP###"], {}, None),
        (["Hi", "Hello", "###STOP###"], {"max_steps": 3}, "max_steps"),
        (["Hi", "Hello", "###STOP###"], {"max_steps": 4}, "user_stop"),
        (["Hi", LOOKUP], {"max_steps": 2}, "max_steps"),
        (["Hi", call("nothing")], {"max_errors": 1}, "too_many_errors"),
        (["Hi", call("nothing")], {"max_errors": 1, "max_steps": 3}, "max_steps"),
        ([call("nothing", "###STOP###")], {}, None),
        (["Hi", call("done")], {}, None),
    ],
)
def test_each_way_to_end_gives_its_termination_reason(starter, replies, rules, termination):
    dialogue = talk(starter, *replies, **rules)
    assert dialogue.conversation.termination == termination
    assert (dialogue.request is None) == bool(termination)
    assert not dialogue.conversation.messages[-1].tool_calls


def test_an_enforced_protocol_ends_the_run_before_the_calls_run(starter):
    mixed, strict = (
        call("calculate", "So", expression="1"),
        {"enforce_communication_protocol": True},
    )
    assert talk(starter, mixed, **strict).conversation.termination == "user_error"
    conversation = talk(starter, "Hi", mixed, **strict).conversation
    assert conversation.termination == "agent_error"
    assert conversation.messages[-1].tool_calls
    blank = call("calculate", " \n", expression="1")
    assert talk(starter, "Hi", blank, **strict).conversation.termination is None


@pytest.mark.parametrize(
    "arguments",
    ["", "[]", "null", '{"a": ', '{"a":' * 500 + "1" + "}" * 500, "[" * 100_000, "9" * 5000],
    ids=lambda arguments: arguments[:8],
)
def test_bad_arguments_are_refused_and_change_nothing(starter, arguments):
    dialogue = talk(starter, "Hi")
    before = dialogue.request.digest
    calls = (*call("cancel_pending_order", **CANCEL).tool_calls, RawCall("b", "x", arguments))
    with pytest.raises(UnusableReply):
        dialogue.take(Reply(None, calls))
    with pytest.raises(EmptyReply):
        dialogue.take(text(" \n"))
    assert dialogue.request.digest == before
    dialogue.take(LOOKUP)
    assert json.loads(dialogue.conversation.messages[-1].content)["status"] == "pending"


def test_megabytes_of_arguments_get_a_short_error_and_are_not_sent_again(starter):
    dialogue = talk(starter, "Hi", call("cancel_pending_order", **CANCEL, pad="x" * 5_000_000))
    result = dialogue.conversation.messages[-1]
    assert result.error and "longer_than" in result.content
    assert dialogue.request.size < 100_000
    dialogue.take(text("Sorry"))
    dialogue.take(text("###STOP###"))
    assert scored(dialogue.conversation).reward == 0


@given(st.text(st.characters(), min_size=1), st.sampled_from(["\ud800", "\r\n", "\0", "{0}"]))
def test_any_text_passes_through_unchanged(starter, words, odd):
    words = f"x{words}{odd}"
    dialogue = talk(starter, words, call(words, words, **{words: words}))
    _, _, heard, own, _ = chat_of(dialogue.request)
    assert heard["content"] == own["content"] == json.loads(json.dumps(words))


def test_a_history_replaces_the_greeting_and_is_free(starter):
    failed = called("get_order_details", "Error: Order not found", error=True, order_id="none")
    history = with_history(said("assistant", "Hello"), said("user", "Help"), *failed)
    dialogue = talk(starter, changes=history, max_steps=2, max_errors=1)
    assert [m["content"] for m in chat_of(dialogue.request)[1:3]] == ["Hello", "Help"]
    assert dialogue.request.role == "agent"
    dialogue.take(text("Which order?"))
    assert [m["content"] for m in chat_of(dialogue.request)[1:]] == [
        "Hello",
        "Help",
        "Which order?",
    ]
    dialogue.take(text("This one"))
    assert dialogue.conversation.termination == "max_steps"


@pytest.mark.parametrize(
    ("last", "role"),
    [
        ([said("assistant", "###STOP###")], "user"),
        ([said("user", "Hi")], "agent"),
        (called("check_status_bar", "Bars", "user"), "user"),
        ([said("user", "Bye ###STOP###")], None),
    ],
)
def test_a_historys_last_message_decides_who_is_next(starter, last, role):
    dialogue = talk(starter, domain="telecom", changes=with_history(*last))
    assert (dialogue.request and dialogue.request.role) == role
    assert dialogue.conversation.termination == (None if role else "user_stop")


def test_a_historys_writes_have_happened(starter):
    result = talk(starter, "Hi", call("cancel_pending_order", **CANCEL)).conversation.messages[-1]
    history = with_history(*called("cancel_pending_order", result.content, **CANCEL))
    conversation = talk(starter, "114 is on its way", "###STOP###", changes=history).conversation
    assert scored(conversation).reward == 1


@pytest.mark.parametrize(
    ("names", "offered"),
    [(["toggle_data", "check_status_bar"], 2), ([], 0), (["toggle_data", "nothing"], 0)],
)
def test_a_task_may_narrow_the_users_tools(starter, names, offered):
    request = talk(starter, domain="telecom", changes={"user_tools": names}).request
    assert len(request.tools.schemas if request.tools else []) == offered
    assert (
        cell_of(starter, "telecom").user_guidelines(bool(offered)) in chat_of(request)[0]["content"]
    )


def solo(pack, *replies, **options):
    return talk(pack, *replies, domain="telecom", agent="llm_agent_solo", **options)


def test_the_solo_agents_first_reply_is_no_step(starter):
    request = solo(starter).request
    assert (len(chat_of(request)), request.tool_choice) == (1, "required")
    replies = call("toggle_data"), call("done")
    assert solo(starter, *replies, max_steps=3).conversation.termination == "agent_stop"
    assert solo(starter, *replies, max_steps=2).conversation.termination == "max_steps"
    history = with_history(*called("check_status_bar", "Bars"))
    after_history = solo(starter, call("done"), changes=history, max_steps=1)
    assert after_history.conversation.termination == "max_steps"


def test_done_drops_the_other_calls_and_text_is_refused(starter):
    both = Reply("Bye", call("toggle_data").tool_calls + call("done").tool_calls)
    [message] = solo(starter, both).conversation.messages
    assert (message.content, message.tool_calls) == ("###STOP###", ())
    with pytest.raises(UnusableReply, match="solo"):
        solo(starter, "###STOP###")


def test_agents_choose_their_tasks_and_domains(starter):
    def accepted(agent, **fields):
        task = Task.model_validate({"id": "t", "user_scenario": {"instructions": ""}} | fields)
        return agent_strategy(agent).accepts(task)

    plan = {"evaluation_criteria": {"actions": [{"action_id": "1", "name": "x", "arguments": {}}]}}
    assert accepted("tool-calling") and accepted("llm_agent_gt", **plan)
    assert not accepted("llm_agent_gt")
    assert accepted("llm_agent_solo", ticket="Fix it", **plan)
    assert not accepted("llm_agent_solo", **plan) and not accepted("llm_agent_solo", ticket="Fix")
    assert accepted("llm_agent_solo", **with_history(*called("check_status_bar", "Bars")))
    for role in "user", "assistant":
        assert not accepted("llm_agent_solo", **with_history(said(role, "Hi")))
    with pytest.raises(InputError, match="no solo mode"):
        agent_strategy("llm_agent_solo").check(cell_of(starter))
