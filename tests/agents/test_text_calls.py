import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.agents.faults import Forfeit
from seatau_harness.agents.text_calls import read_reply

CALL = '{"name": "f", "arguments": {"a": 3}}'
TEXT = st.text(list('a{}"\\<>\nก'))
JSON = st.recursive(
    st.none() | st.integers() | TEXT | st.sampled_from(["</json>", f"<json>{CALL}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"One moment.\n<json>\n{CALL}\n</json>",
        f"<json>```json\n{CALL}\n```</json>",
        f"```json\n{CALL}\n```",
        f"<json>[{CALL}]</json>",
        f'Let me look. {{"tool_call": {CALL}}}',
        f'{{"tool_calls": [{{"tool_call": {CALL}}}]}}',
        '<json>{"name": "f", "kwargs": {"a": 3}}</json>',
        '{"arguments": {"a": 3}, "name": "f"}',
        '{"thought": "Look {it} up.", "name": "f", "arguments": {"a": 3}}',
        'Well. {"name": "f", "plan": [{"step": 1}], "arguments": {"a": 3}}',
        f'{{"thought": "Hm", "action": {CALL}}}',
        f'<think>Or <json>{{"name": "g"}}</json>?</think><json>{CALL}</json>',
        f'<json>{{"name": "respond", "arguments": {{"content": "Hm"}}}}</json><json>{CALL}</json>',
    ],
)
def test_each_form_of_a_call_is_read(text):
    assert read_reply(text) == [("f", {"a": 3})]


@pytest.mark.parametrize("text", ["สวัสดีค่ะ", 'We have {"name": "Ann", "zip": 1} on file.', "{a}"])
def test_other_text_is_for_the_user(text):
    assert read_reply(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "<json>oops</json>",
        "<json>[]</json>",
        '{"thought": "Hm", "name": "f", "arguments": {"a": ',
        '{"tool_call": {"name": "f", ',
        '<json>{"name": "f", "arguments": [1]}</json>',
        '<json>{"name": "respond", "arguments": {}}</json>',
        "<json>" + "[" * 100_000,
        "x" * 1_000_001,
    ],
    ids=range(8),
)
def test_a_broken_action_never_reaches_the_user(text):
    with pytest.raises(Forfeit):
        read_reply(text)


@given(st.lists(st.dictionaries(TEXT, JSON, max_size=3), min_size=1, max_size=3))
def test_any_arguments_arrive_as_they_were_written(arguments):
    actions = (json.dumps({"name": "f", "arguments": one}) for one in arguments)
    text = "".join(f"<json>{action}</json>" for action in actions)
    assert read_reply(text) == [("f", one) for one in arguments]
