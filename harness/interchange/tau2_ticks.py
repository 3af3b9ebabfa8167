"""A full-duplex call to and from the `ticks` of a tau2 simulation.

Who spoke, the words, the inserts and the tool calls are kept. Each chunk's bookkeeping, which is
nearly all of a file, is not.
"""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import USUAL_STRATEGY
from seatau_harness.domains.messages import Message, Side, ToolCall
from seatau_harness.interchange.tau2_shapes import (
    USER_NAMES,
    Info,
    Simulation,
    Tau2Message,
    Tau2ToolCall,
)
from seatau_harness.localization.packs.shapes import validate_foreign
from seatau_harness.metrics.speech.ticks import (
    ASIDE,
    QUIET,
    TIC,
    TICK_SECONDS,
    WAIT,
    Chunk,
    Insert,
    Tick,
    Timeline,
    ticks_in,
    transcript_of,
)

AGENT, USER = "discrete_time_audio_native_agent", "voice_streaming_user_simulator"
LATE = "seatau_harness_late"  # on a tick of our own exports
_TIMING = {  # our settings, and tau2's fields
    "tick_duration": "tick_duration_seconds",
    "max_steps_seconds": "max_steps_seconds",
    "wait_to_respond_other": "wait_to_respond_threshold_other_seconds",
    "wait_to_respond_self": "wait_to_respond_threshold_self_seconds",
    "yield_when_interrupted": "yield_threshold_when_interrupted_seconds",
    "yield_when_interrupting": "yield_threshold_when_interrupting_seconds",
    "interruption_check_interval": "interruption_check_interval_seconds",
    "silence_annotation_threshold": "silence_annotation_threshold_seconds",
}
_SIDES: dict[str, Side] = {"user": "user", "agent": "assistant"}  # in the order of their calls


class _Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _SpeechInsert(_Shape):
    text: str = ""
    type: str | None = None


class _Effects(_Shape):
    speech_insert: _SpeechInsert | None = None


class _TurnTaking(_Shape):
    action: Annotated[str, Field(max_length=100)] = WAIT


class _Tau2Chunk(_Shape):
    content: str | None = None
    contains_speech: bool | None = True
    utterance_ids: list[str] | None = None
    turn_taking_action: _TurnTaking | None = None
    speech_effects: _Effects | None = None
    source_effects: _Effects | None = None


class _Tau2Tick(_Shape):
    user_chunk: _Tau2Chunk | None = None
    agent_chunk: _Tau2Chunk | None = None
    user_tool_calls: list[Tau2ToolCall] = []
    agent_tool_calls: list[Tau2ToolCall] = []
    user_tool_results: list[Tau2Message] = []
    agent_tool_results: list[Tau2Message] = []
    tick_duration_seconds: Annotated[float, Field(ge=0.001, le=60)] | None = None
    seatau_harness_late: bool = False


def read_call(simulation: Simulation, name: str, tick_seconds: float | None) -> None:
    """Give a simulation that has ticks its `Timeline` in their place, and its messages."""
    if not simulation.ticks:
        return
    raw = validate_foreign(list[_Tau2Tick], simulation.ticks, f"{name}, in its ticks")
    user = _chunks([tick.user_chunk for tick in raw])
    agent = _chunks([tick.agent_chunk for tick in raw])
    ticks = []
    for at, tick in enumerate(raw):
        turn_taking = tick.user_chunk and tick.user_chunk.turn_taking_action
        action = turn_taking.action if turn_taking else WAIT
        tools = tuple(_tool_messages(tick, f"{name}, at tick {at}"))
        insert, is_late = _insert(tick.user_chunk), tick.seatau_harness_late
        ticks.append(Tick(next(user), next(agent), action, insert, tools, is_late))
    seconds = tick_seconds or raw[-1].tick_duration_seconds or TICK_SECONDS
    simulation.ticks = Timeline(ticks, seconds)
    spelt = (message.to_json(turn) for turn, message in enumerate(transcript_of(ticks)))
    simulation.messages = list(map(Tau2Message.model_validate, spelt))


def _chunks(raw: list[_Tau2Chunk | None]) -> Iterator[Chunk]:
    """Chunks that follow each other and share an id are one utterance."""
    number, ids = 0, set[str]()
    for chunk in raw:
        if chunk is None:
            yield QUIET
            continue
        speaks, own = chunk.contains_speech is not False, set(chunk.utterance_ids or ())
        if not (chunk.content or (speaks and own)):
            yield Chunk(speaks)
            continue
        number, ids = number + ids.isdisjoint(own), own
        yield Chunk(speaks, chunk.content or "", number)


def _insert(chunk: _Tau2Chunk | None) -> Insert | None:
    effects = (chunk.speech_effects, chunk.source_effects) if chunk else ()
    found = [one.speech_insert for one in effects if one and one.speech_insert]
    inserts = [Insert(TIC if one.type == TIC else ASIDE, one.text) for one in found]
    return max(inserts, key=lambda insert: insert.kind == TIC, default=None)


def _tool_messages(tick: _Tau2Tick, place: str) -> Iterator[Message]:
    for who, side in _SIDES.items():
        calls, results = getattr(tick, f"{who}_tool_calls"), getattr(tick, f"{who}_tool_results")
        if any(result.role != "tool" for result in results):
            raise InputError(f"{place}: a tool's result has another role than `tool`.")
        if calls:
            made = (ToolCall(call.id or "", call.name, call.arguments, side) for call in calls)
            yield Message(side, None, tuple(made))
        for result in results:
            yield Message.from_json(result.completed() | {"requestor": side})


def as_voice_run(info: Json, timing: Json) -> Json:
    """Return the `info` of a sweep's calls, from a text run's and the `Sweep.calls`."""
    agent, user = info["agent_info"], info["user_info"]
    config = {theirs: timing[ours] for ours, theirs in _TIMING.items()}
    model = {"provider": "openai", "model": agent["llm"].partition("/")[2] or agent["llm"]}
    is_usual = user["implementation"] == USER_NAMES[USUAL_STRATEGY]
    return info | {
        "max_steps": ticks_in(timing["max_steps_seconds"], timing["tick_duration"]),
        "agent_info": agent | {"implementation": AGENT, "llm": agent["llm"].replace("/", ":", 1)},
        "user_info": user | ({"implementation": USER} if is_usual else {}),
        "speech_complexity": timing["speech_complexity"],
        "audio_native_config": model | config,
    }


def timing_in(info: Info) -> Json:
    """Return a voice run's settings, as `Sweep.calls` has them."""
    config = info.audio_native_config.written() if info.audio_native_config else {}
    timing = {ours: config.get(theirs) for ours, theirs in _TIMING.items()}
    return timing | {"speech_complexity": info.written().get("speech_complexity")}


def written_ticks(timeline: Timeline, times: Iterator[str]) -> list[Json]:
    """Return a call's ticks as tau2 writes them."""
    ticks = []
    for number, (tick, time) in enumerate(zip(timeline.ticks, times, strict=False)):
        user = _written_chunk("user", tick.user, time)
        user["turn_taking_action"] = {"action": tick.action}
        if tick.insert:
            insert = {"text": tick.insert.text, "type": tick.insert.kind}
            user["speech_effects" if tick.user.speaks else "source_effects"] = {
                "speech_insert": insert
            }
        fields: dict[str, Any] = {"tick_id": number, "timestamp": time, "user_chunk": user}
        fields["agent_chunk"] = _written_chunk("assistant", tick.agent, time)
        spelt: list[Json] = [message.to_json(0) | {"turn_idx": None} for message in tick.tools]
        for who, side in _SIDES.items():
            own = (one for one in spelt if one["role"] == side)
            fields[f"{who}_tool_calls"] = [call for one in own for call in one["tool_calls"]]
            fields[f"{who}_tool_results"] = [one for one in spelt if one.get("requestor") == side]
        fields["tick_duration_seconds"] = timeline.tick_seconds
        ticks.append(fields | ({LATE: True} if tick.is_late else {}))
    return ticks


def _written_chunk(side: Side, chunk: Chunk, time: str) -> Json:
    return {
        "role": side,
        "content": chunk.text or None,
        "timestamp": time,
        "contains_speech": chunk.speaks,
        "utterance_ids": [f"{side}-{chunk.utterance}"] if chunk.utterance else None,
    }
