import json
from itertools import chain, groupby, repeat

import numpy as np
import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.conversation.strategy import Question
from seatau_harness.conversation.users.plain import User
from seatau_harness.domains.messages import STOP, Message, ToolCall
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.metrics.speech.interaction import interaction_of
from seatau_harness.metrics.speech.ticks import Timeline, transcript_of
from seatau_harness.scripted.realtime import ScriptedRealtime
from seatau_harness.store.rows import pack, unpack
from seatau_harness.voice.duplex.call import DuplexCall, Listening, Synthesis
from seatau_harness.voice.duplex.realtime import session_update
from seatau_harness.voice.duplex.turn_taking import Thresholds
from seatau_harness.voice.line import PRESETS, Line
from support import talk
from support.realtime import ADD, SUM, validate

LONG = Message("assistant", "This takes me a long time to say, and then there is 42 at the end.")
TONE = (3000 * np.sin(np.arange(8000 * 60))).astype(np.int16)


class Played:
    """A call whose user says these lines, a character a tick, to an agent with these moves."""

    def __init__(
        self, pack, lines, moves, says=None, cell=("english", "retail", "en", None), seed="1",
        cuts_in_at=None, **limits,
    ):  # fmt: skip
        cell = compile_cell(pack, CellId(*cell))
        task, rules, says = cell.tasks("base")[0], Rules(), says or {}
        self.call = call = DuplexCall(
            *(cell, task, rules, Thresholds(**limits), lambda: User(cell, task, rules)),
            *(Line(PRESETS["control"], 0), seed),
            is_patient=not says,
        )
        agent, lines = ScriptedRealtime(iter(moves).__next__), iter(lines)
        self.sent = [session_update("Help.", agent_tools(cell).schemas, {})]
        self.received = [agent.greeting(), *agent.answer(self.sent[0])]
        self.asked, self.spoken, self.decisions = [], [], []
        needs, answer = call.play(), None
        while (need := _resumed(needs, answer)) is not None:
            if isinstance(need, Synthesis):
                self.spoken.append(need.text)
                answer = TONE[: 1600 * len(need.text)]
            elif not isinstance(need, Question):
                self.sent += need.events
                events = [one for event in need.events for one in agent.answer(event)]
                if len(call.ticks) == cuts_in_at:
                    events += agent.answer({"type": "response.create"})
                self.received += events
                answer = events, False
            elif isinstance(about := need.request.subject, Listening):
                self.decisions.append(about.tick)
                answer = need.read(talk.text(says.get(about.tick, "LISTEN")))
            else:
                self.asked.append(json.loads(need.request.chat.to_json())[1:])
                line = next(lines)
                answer = need.read(talk.text(line) if isinstance(line, str) else line)
        self.ticks, self.termination = call.ticks, call.conversation.termination
        self.texts = [message.content for message in transcript_of(call.ticks)[1:]]

    def spans(self, side):
        runs = groupby(enumerate(self.ticks), lambda pair: getattr(pair[1], side).speaks)
        ticks = ([at for at, _ in run] for speaks, run in runs if speaks)
        return [(run[0], run[-1]) for run in ticks]


def _resumed(needs, answer):
    try:
        return needs.send(answer)
    except StopIteration:
        return None


def test_a_call_goes_tick_by_tick_and_the_stop_is_not_spoken(starter):
    played = Played(starter, ["Add them.", f"Bye {STOP}"], [ADD, SUM])
    assert played.ticks[0].agent[:2] == (False, played.call.conversation.cell.greeting)
    assert played.asked[0] == [{"role": "user", "content": "[Both parties silent for 5.2 seconds]"}]
    # The agent hears a tick later, and takes 3 ticks of silence for the end of a turn.
    assert played.spans("user") == [(26, 34), (61, 61)] and played.spans("agent") == [(39, 46)]
    assert [at for at, tick in enumerate(played.ticks) if tick.tools] == [38]
    assert played.texts == ["Add them.", None, "5.0", SUM.content, f"Bye {STOP}"]
    assert (played.termination, played.spoken) == ("user_stop", ["Add them."])
    assert played.decisions == []


def test_an_interruption_cuts_the_agent_off_and_every_event_is_one_of_the_sdks(starter):
    says = {39: "I would not INTERRUPT", 49: " Interrupt.\n"}
    played = Played(starter, ["Hello", "Wait!", STOP], chain([LONG, ADD], repeat(SUM)), says)
    assert played.decisions[:2] == [39, 49]
    assert played.spans("agent")[0] == (34, 50) and played.spans("user")[1][0] == 49
    assert played.texts[1] == LONG.content.removesuffix(" at the end.")
    assert played.asked[1][-1]["content"].endswith("[CURRENTLY SPEAKING, INCOMPLETE]")
    (cut,) = [one for one in played.sent if one["type"] == "conversation.item.truncate"]
    assert cut["audio_end_ms"] == 17 * 200
    for side, events in ("Client", played.sent), ("Server", played.received):
        for event in [*{one["type"]: one for one in events}.values()]:
            validate(side, event)
    validate("Server", ScriptedRealtime(None).answer({"type": "x"})[0])
    assert [len({one["type"] for one in kind}) for kind in (played.sent, played.received)] == [
        5,
        11,
    ]


def test_a_backchannel_is_in_the_cells_language_and_is_no_message(starter):
    thai = "l2_interaction", "retail", "th", None
    played = Played(starter, ["Hello", STOP], repeat(LONG), {39: "MURMUR"}, thai)
    assert played.spoken[1] in ("อืม", "อือฮึ") and played.ticks[39].action == "backchannel"
    assert played.spoken[1] not in played.texts
    assert interaction_of(played.call.timeline).metrics["selectivity_backchannel"] == 0


def test_the_user_yields_to_an_agent_that_talks_over_it_and_keeps_only_what_it_said(starter):
    played = Played(starter, ["abcdefghijklmnop", STOP], [LONG, SUM], cuts_in_at=29)
    assert played.spans("agent")[0][0] == 29 and played.spans("user")[0] == (26, 33)
    assert played.ticks[34].action == "stop_talking" and played.texts[0] == "abcdefgh"
    assert interaction_of(played.call.timeline).agent_interrupts_count == 1


def test_the_users_tool_result_is_acted_on_in_the_next_tick(starter):
    telecom = "english", "telecom", "en", None
    lines = [talk.call("check_status_bar"), "Done.", STOP]
    played = Played(starter, lines, [SUM], cell=telecom)
    assert [message.role for message in played.ticks[26].tools] == ["user", "tool"]
    assert played.spans("user")[0] == (27, 31) and played.asked[1][-1]["role"] == "tool"


@pytest.mark.parametrize(
    ("name", "limits", "termination", "calls"),
    [
        ("transfer_to_human_agents", {}, "agent_stop", 1),
        ("no_such_tool", {}, "too_many_errors", 10),
        ("list_all_product_types", {"longest_call": 40}, "max_steps", 7),
    ],
)
def test_a_transfer_or_a_limit_ends_the_call(starter, name, limits, termination, calls):
    arguments = {"summary": "Help."} if name.startswith("transfer") else {}
    move = Message("assistant", None, (ToolCall("c", name, arguments),))
    played = Played(starter, ["Hello"], repeat(move), **limits)
    assert played.termination == termination
    assert sum(bool(tick.tools) for tick in played.ticks) == calls


def test_a_long_call_has_seeded_coughs_and_asides_and_is_stored_small(starter):
    def play(seed, ticks):
        lines = chain(repeat("Tell me more, please.", 99), [STOP])
        return Played(starter, lines, repeat(LONG), {"any": ""}, seed=seed, longest_call=ticks)

    first, again, other = play("a", 3000), play("a", 600), play("b", 600)
    assert first.ticks[:601] == again.ticks != other.ticks
    inserts = {(t.insert.kind, t.user.speaks) for t in first.ticks + other.ticks if t.insert}
    assert inserts == {("vocal_tic", True), ("vocal_tic", False), ("non_directed_phrase", False)}
    body = pack(first.call.timeline.packed())
    assert len(first.ticks) > 3000 and len(body) < 20_000
    assert Timeline.unpacked(unpack(body), transcript_of(first.ticks)) == first.call.timeline
