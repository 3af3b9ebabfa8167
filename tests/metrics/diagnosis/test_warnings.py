from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.answers import without_thinking
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task, UserScenario
from seatau_harness.metrics.diagnosis.hosts import served_unevenly
from seatau_harness.metrics.diagnosis.warnings import ReplyFacts, find_warnings

TASK = Task(id="1", user_scenario=UserScenario(instructions=""))
GREETING = Message("assistant", "Hi! How can I help you today?")


def found(*texts, replies=(), ending="user_stop", strategy="llm_agent"):
    turns = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]
    return find_warnings(TASK, [GREETING, *turns], ending, replies, strategy)


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "get_order", "arguments": {}}\n</tool_call>',
        "Let me look. <function=get_order>\n<parameter=id>1</parameter>",
        '[TOOL_CALLS]get_order[ARGS]{"id": 1}',
        '<|python_tag|>{"id": 1}',
        '{"name": "get_order", "parameters": {"id": 1}}',
        '```json\n{\n  "type": "function", "name": "get_order", "arguments": {}\n}\n```',
        "<｜tool▁calls▁begin｜>get_order",
        "<|tool_calls_section_begin|>functions.get_order:0",
        "commentary to=functions.get_order json",
        "```tool_code\nget_order(id=1)\n```",
        '<minimax:tool_call><invoke name="get_order">',
        '[get_order(id="1")]',
    ],
)
def test_a_call_left_as_text_is_found_unless_the_strategy_asks_for_it(text):
    assert found("Hello", text) == ["tool_call_as_text"]
    assert found("Hello", text, strategy="act") == []
    assert found(text, "Hello", strategy="act") == ["tool_call_as_text"]


@pytest.mark.parametrize(
    "text",
    [
        "<think>Should I say ###STOP###?</think>\n\nHello",
        "Should I say ###STOP###?</think>Hello",
        "[THINK]Hm.[/THINK]Hello",
        "◁think▷Hm.◁/think▷ Hello",
        "<seed:think>Hm.</seed:think>Hello <think>And then",
        "<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>Hello",
    ],
)
def test_reasoning_in_a_message_is_found_and_can_be_stripped(text):
    assert found(text, "Yes?") == ["reasoning_in_message"]
    assert without_thinking(text) == "Hello"


@given(st.text(st.characters(exclude_characters="<[◁")))
def test_other_text_is_left_as_it_is(text):
    assert without_thinking(text) == text


def test_ordinary_talk_raises_nothing():
    said = ["I think my <b>name</b> is [Ann].", '{"message": "The tool call failed, 2 < 3."}']
    assert found(*said, "yes", "Sure?", "yes", "Sure?", "yes", "Sure?", "yes") == []


def test_a_reply_that_ends_at_the_token_limit_is_cut_off():
    assert found("Hi", "Your ord", replies=[ReplyFacts("agent", 2, "length", 9)]) == ["cut_off"]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (lambda turn: 3000 + 70 * turn, []),  # 12 bytes a token
        (lambda turn: min(3000 + 200 * turn, 4096), ["dropped_history"]),
        (lambda turn: 4096 - turn % 4 * 50, ["dropped_history"]),
        (lambda turn: 100, []),  # a mock's constant
        (lambda turn: None, []),
    ],
)
def test_a_prompt_that_stops_growing_has_lost_history(tokens, expected):
    replies = [ReplyFacts("agent", turn, "stop", tokens(turn)) for turn in range(2, 21, 2)]
    replies += [ReplyFacts("agent", 10, "stop", 1200)] if tokens(0) == 3000 else []  # on the side
    assert found(*(f"{n} " + "ก" * 280 for n in range(20)), replies=replies) == expected


def test_reasoning_that_is_dropped_between_turns_is_no_lost_history():
    call = Message("assistant", None, (ToolCall("1", "look", {}),))
    turn = [Message("user", "Go on"), call, Message("tool", "x" * 3000, call_id="1")]
    messages = [GREETING, *turn, Message("assistant", "Done"), *turn, Message("assistant", "Ok")]
    sizes = {2: 3000, 4: 9000, 6: 3800, 8: 5000}
    replies = [ReplyFacts("agent", turn, "stop", size) for turn, size in sizes.items()]
    assert find_warnings(TASK, messages, "user_stop", replies, "llm_agent") == []


def test_only_repeating_until_the_last_step_is_a_loop():
    varied = [f"Step {number}" for number in range(30)]
    stuck = [text for step in varied for text in (step, "Please hold on.")]
    assert found(*stuck, ending="max_steps") == ["loop"]
    assert found(*stuck) == found(*varied, ending="max_steps") == []


def test_an_agent_that_only_greeted_was_silent():
    assert found("###STOP###") == ["agent_silent"]
    assert found("Hello", ending=None) == []


def test_cells_differ_in_hosts_only_beyond_chance():
    assert served_unevenly([Counter(a=3), Counter(b=3)])
    assert served_unevenly([Counter(a=18, b=2), Counter(a=3, b=17)])
    assert not served_unevenly([Counter(a=12, b=8), Counter(a=7, b=13)])
    assert not served_unevenly([Counter(a=1), Counter(b=1)])
    assert not served_unevenly([Counter(a=5200, b=4800), Counter(a=4800, b=5200)])
    assert not served_unevenly([Counter(a=9), Counter(a=9)])
