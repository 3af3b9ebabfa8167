from base64 import b64encode

import pytest

from seatau_harness.common.asking import UnusableReply
from seatau_harness.domains.messages import Message
from seatau_harness.voice.duplex.realtime import (
    ProtocolError,
    RealtimeClient,
    ServerError,
    Unsupported,
    session_update,
)
from support.realtime import validate

TICK = 1600
STARTED = {"type": "input_audio_buffer.speech_started"}
CREATED = {"type": "response.created"}


def audio(size, item="i"):
    delta = b64encode(bytes(size)).decode()
    return {"type": "response.output_audio.delta", "item_id": item, "delta": delta}


def words(text, item="i"):
    return {"type": "response.output_audio_transcript.delta", "item_id": item, "delta": text}


def called(arguments, call_id="c"):
    named = {"call_id": call_id, "name": "look", "arguments": arguments}
    return {"type": "response.function_call_arguments.done", **named}


def done(status="completed", **fields):
    return {"type": "response.done", "response": {"status": status, **fields}}


def sent(client):
    return client.events(b"")[:-1]


@pytest.fixture
def client():
    return RealtimeClient(TICK)


def test_characters_are_released_in_step_with_the_audio(client):
    first = client.take([words("abcdefghij"), audio(2 * TICK + TICK // 2)])
    ticks = [first, *(client.take([]) for _ in range(3))]
    assert [(tick.chunk.text, len(tick.sound), tick.chunk.speaks) for tick in ticks] == [
        ("abcd", TICK, True), ("efgh", TICK, True), ("ij", TICK // 2, True), ("", 0, False),
    ]  # fmt: skip


def test_a_transcript_that_comes_after_its_audio_is_not_lost(client):
    assert client.take([audio(TICK)]).chunk == (True, "", 1)
    whole = {"type": "response.output_audio_transcript.done", "item_id": "i", "transcript": "Yes"}
    assert client.take([whole]).chunk == (False, "Yes", 1)


def test_a_truncation_reports_all_that_was_played_and_later_audio_is_ignored(client):
    client.take([words("x" * 40), audio(40 * TICK), words("next", "j"), audio(TICK, "j")])
    said = sum(len(client.take([]).chunk.text) for _ in range(23))
    said += len(client.take([STARTED]).chunk.text)
    truncations = sent(client)
    assert [(one["item_id"], one["audio_end_ms"]) for one in truncations] == [("i", 5000), ("j", 0)]
    assert said == 24 and not client.take([audio(TICK), words("more")]).chunk.speaks
    assert client.take([words("new", "k"), audio(9, "k")]).chunk.text == "new"


def test_speech_after_the_agent_has_finished_truncates_nothing(client):
    client.take([words("ab"), audio(2 * TICK)])
    assert client.take([STARTED]).chunk.text == "b" and sent(client) == []


def test_one_response_is_asked_for_after_the_last_result_and_never_during_another(client):
    calls = client.take([CREATED, called("{}", "a"), called('{"n": 3}', "b"), done()]).calls
    assert [(call.id, call.arguments) for call in calls] == [("a", {}), ("b", {"n": 3})]
    client.take([CREATED])
    client.answer([Message("tool", "ok", call_id=call.id) for call in calls])
    assert [event["item"]["call_id"] for event in sent(client)] == ["a", "b"]
    client.take([done()])
    assert sent(client) == [{"type": "response.create"}] and sent(client) == []


def test_a_response_that_lost_a_race_with_the_servers_own_is_asked_for_again(client):
    error = {"code": "conversation_already_has_active_response"}
    client.take([CREATED, {"type": "error", "error": error}, done()])
    assert sent(client) == [{"type": "response.create"}]


def test_arguments_that_are_not_json_are_a_fault_unless_the_user_cut_them_off(client):
    assert client.take([called('{"n": '), done("cancelled")]).calls == ()
    with pytest.raises(UnusableReply):
        client.take([called('{"n": '), done()])


PCM = {"audio": {"output": {"format": {"type": "audio/pcm"}}}}


@pytest.mark.parametrize(
    ("events", "error"),
    [
        ([{"type": "error", "error": {"message": "No."}}], ServerError),
        ([done("failed", status_details={"error": {"code": "x"}})], ServerError),
        ([words("Hello"), done()], ProtocolError),
        ([audio(10 * TICK), done()], ProtocolError),
        ([{"type": "response.output_audio.delta", "item_id": "i", "delta": 5}], ProtocolError),
        ([{"type": "response.done"}], ProtocolError),
        ([{"type": "response.audio.delta"}], Unsupported),
        ([{"type": "response.output_text.delta"}], Unsupported),
        ([{"type": "session.updated", "session": PCM}], Unsupported),
    ],
)
def test_what_cannot_be_played_ends_the_call(client, events, error):
    with pytest.raises(error):
        client.take(events)


def test_a_models_arguments_are_laid_over_the_session():
    detection = {"type": "semantic_vad", "eagerness": "low"}
    audio = {"input": {"turn_detection": detection}, "output": {"voice": "marin"}}
    args = {"temperature": 0, "reasoning_effort": "low", "max_tokens": 900, "audio": audio}
    validate("Client", event := session_update("Be kind.", [], args))
    session = event["session"]
    assert session["audio"]["input"]["turn_detection"] == detection
    assert session["audio"]["output"] == {"format": {"type": "audio/pcmu"}, "voice": "marin"}
    assert (session["reasoning"], session["max_output_tokens"]) == ({"effort": "low"}, 900)


def test_the_check_against_the_sdk_refuses_wrong_and_unknown_fields():
    with pytest.raises(ValueError, match="validation error"):
        validate("Client", {"type": "conversation.item.truncate", "item_id": "i"})
    with pytest.raises(AssertionError):
        validate("Client", session_update("", [], {"modalities": ["audio"]}))
