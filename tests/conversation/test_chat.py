import json

from seatau_harness.conversation.chat import Chat


def result(text, call_id):
    return {"role": "tool", "content": text, "tool_call_id": call_id}


def test_a_chat_gives_back_its_messages_whole():
    awkward = ',"tool_call_id":"x"}'
    messages = [
        {"role": "user", "content": awkward},
        result(awkward, awkward),
        result("long " * 5000, "2"),
        {"tool_call_id": "3", "role": "tool", "content": "in another order"},
        {"role": "tool", "content": "without an id"},
    ]
    chat = Chat(messages=messages)
    assert [json.loads(part) for part in chat.parts] == json.loads(chat.to_json()) == messages
    assert chat.size == sum(map(len, chat.parts))


def test_chats_that_were_given_the_same_tool_result_hold_one_copy_of_it():
    first, second = (Chat(messages=[result("a record", call_id)]) for call_id in "12")
    assert first.pieces[0] is second.pieces[0] and first.digest != second.digest
