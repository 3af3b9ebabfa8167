import asyncio
import itertools
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web

from seatau_harness.agents.realtime.bill import usage_of
from seatau_harness.agents.realtime.link import Clock, SocketLink
from seatau_harness.domains.messages import Message
from seatau_harness.forecast.loads import CALLS
from seatau_harness.metrics.stats.outliers import NO_TOOL
from seatau_harness.providers.prices.catalog import facts_about
from seatau_harness.providers.prices.tariff import Tariff
from seatau_harness.results.reader import Results
from seatau_harness.results.symptoms import checksum, observed
from seatau_harness.store.rows import audio_of
from support import sweeps
from support.realtime import SUM, RealtimeProvider, tick_in_step, validate
from support.results import load
from support.server import completion

AGENT_PRICE = {"input": 4, "output": 16, "audio_input": 32, "audio_output": 64}
FREE = {"input": 0, "output": 0}
PRICES = {"openai/agent": AGENT_PRICE, "openai/user": FREE, "openai/judge": FREE}
PRICED = ["--prices", json.dumps(PRICES), "--tts-price", 0]
SCRIPTED = [
    *("--data", "starter", "--store", "s.db", "--no-report", "--num-tasks", 1),
    *("--user-llm", "scripted/gold", "--judge-llm", "scripted/gold", "--channels", "duplex"),
]


def user(call):
    """Says one thing, and leaves once it has been told the sum, or has said it four times."""
    if call.role == "user":
        is_over = "five" in str(call.messages[-1]) or str(call.messages[1:]).count("Add") > 3
        return completion("###STOP###" if is_over else "Add these up.")
    return None


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(SocketLink, "tick", tick_in_step)
    monkeypatch.setattr("seatau_harness.scheduler.switchboard.DIAL_SECONDS", 0)
    with RealtimeProvider() as server:
        server.behaviour = user
        yield server


def in_session(numbers, act):
    """Act in these sessions, in place of the agent's first response."""

    def on_event(session, event, answers):
        responds = any(one["type"] == "response.created" for one in answers)
        return act(session) if responds and session.number in numbers else None

    return on_event


async def hang_up(session):
    await session.socket.close()
    return []


def report_error(session):
    return [session.agent.error("server_error", "It broke.", "server_error")]


def test_a_call_is_played_scored_and_billed_with_its_audio_tokens(sweep, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-key-for-this-test")
    assert sweep(*PRICED, "--budget", 5, "--keep-audio")[0] == 0
    (session,) = provider.sessions
    assert session.request.query["model"] == "agent"
    assert session.request.headers["Authorization"] == "Bearer sk-a-key-for-this-test"
    validate("Client", session.received[0])
    assert "calculate" in [tool["name"] for tool in session.received[0]["session"]["tools"]]
    with Results(Path("s.db")) as results:
        (call,) = results.episodes("default")
        assert [one.content for one in call.messages[1:]] == [
            "Add these up.", None, "5.0", SUM.content, "###STOP###",
        ]  # fmt: skip
        assert (call.status, call.channel, call.started_over) == ("scored", "duplex", 0)
        first, second = (one for one in call.calls if one.role == "agent")
        # Each response reads 6 tokens of audio, and the second says 31.
        tokens = first.prompt_tokens + second.prompt_tokens, call.agent_completion_tokens
        dollars = (4 * (tokens[0] - 12) + 32 * 12 + 16 * (tokens[1] - 31) + 64 * 31) / 1e6
        assert call.agent_cost == pytest.approx(dollars)
        sounds = {one.role: len(audio_of(one.body)) for one in call.calls}
        assert (sounds["tts"], sounds["line"]) == (0, 1600 * (len(call.timeline.ticks) - 1))
    assert sweep(*PRICED)[0] == 0 and len(provider.sessions) == 1
    status, output = sweep("--wait-to-respond-other", 2)
    assert status == 2 and "wait_to_respond_other" in output


def test_a_response_is_not_invited_unless_its_worst_case_fits_in_the_budget(sweep, provider):
    status, output = sweep(*PRICED, "--budget", 0.2)  # 4,096 tokens of audio cost 0.26
    assert status != 0 and "The budget of $0.2 is reached" in output
    assert sweeps.statuses() == ["pending"] and not [c for c in sweeps.calls() if c.role == "agent"]
    assert sweep(*PRICED, "--budget", 1)[0] == 0
    assert sweeps.episodes()[0].started_over == 1 and len(provider.calls_to("user")) == 2


@pytest.mark.parametrize("workers", [1, 2])
def test_responses_that_noise_sets_off_stay_within_the_budget(sweep, provider, workers):
    usage = {"input_tokens": 10, "output_tokens": 4000}  # $0.256
    usage["input_token_details"] = {"audio_tokens": 10}
    usage["output_token_details"] = {"audio_tokens": 4000}

    def respond_to_anything(session, event, answers):
        response = {"id": str(len(session.received)), "usage": usage}
        events = [{"type": f"response.{end}", "response": response} for end in ("created", "done")]
        return events if event["type"] == "input_audio_buffer.append" else None

    provider.on_event = respond_to_anything
    status, output = sweep(*PRICED, "--budget", 1, "--workers", workers)
    assert status != 0 and "The budget of $1 is reached" in output
    assert 0.5 < sum(one.cost or 0 for one in sweeps.calls()) <= 1


def test_calls_that_stand_by_for_noise_share_a_tight_budget_without_deadlock(sweep, provider):
    assert sweep(*PRICED, "--budget", 0.6, "--num-trials", 3, "--max-in-flight", 2)[0] == 0
    assert sweeps.statuses() == ["scored"] * 3


@pytest.mark.parametrize(
    ("lost", "message"), [("transcript", "no transcript"), ("response.done", "No response ended")]
)
def test_short_replies_that_lack_a_transcript_or_an_end_give_no_score(
    sweep, provider, lost, message, short_holds, monkeypatch
):
    monkeypatch.setattr("seatau_harness.providers.policy.health.HOPELESS_STREAK", 2)
    provider.moves = lambda: itertools.repeat(Message("assistant", "Yes."))
    provider.on_event = lambda session, event, answers: [
        one for one in answers if lost not in one["type"]
    ]
    status, output = sweep("--max-retries", 0, "--max-wait", 1)
    assert status != 0 and message in output
    assert [one.reward for one in sweeps.episodes()] == [None]


@pytest.mark.parametrize("act", [hang_up, report_error])
def test_a_dropped_socket_or_an_error_event_starts_the_call_over(sweep, provider, act):
    provider.on_event = in_session({1}, act)
    assert sweep()[0] == 0
    (call,) = sweeps.episodes()
    assert (call.termination_reason, call.started_over, call.fault) == ("user_stop", 1, None)
    assert len(provider.calls_to("user")) == 2


@pytest.mark.parametrize("act", [hang_up, report_error, lambda session: []])
def test_a_server_that_always_fails_or_never_speaks_gives_no_score(
    sweep, provider, act, short_holds, monkeypatch
):
    monkeypatch.setattr("seatau_harness.providers.policy.health.HOPELESS_STREAK", 2)
    provider.on_event = in_session(range(99), act)
    assert sweep("--max-retries", 1, "--max-wait", 1)[0] != 0
    assert [one.reward for one in sweeps.episodes()] == [None]


def test_arguments_that_are_not_json_score_0_at_once(sweep, provider):
    def garble(session, event, answers):
        return [one | {"arguments": "{"} if "arguments" in one else one for one in answers]

    provider.on_event = garble
    assert sweep()[0] == 0 and len(provider.sessions) == 1
    (call,) = sweeps.episodes()
    assert (call.reward, call.termination_reason, call.fault.kind) == (
        0,
        "agent_error",
        "malformed",
    )


def test_open_calls_are_limited_and_share_the_limit_with_the_user_without_deadlock(sweep, provider):
    assert sweep("--num-trials", 5, "--max-in-flight", 2)[0] == 0
    assert provider.most_open == 2 and sweeps.statuses() == ["scored"] * 5


def test_retests_keep_to_the_limit_on_open_calls(sweep, provider, monkeypatch):
    async def retest_all(watch, retester):
        calls = [SimpleNamespace(episode_id=one.episode_id) for one in sweeps.episodes()]
        async with retester._bench(calls, None) as bench:
            assert await bench.shown(calls, NO_TOOL) == [False] * 3
        return set()

    monkeypatch.setattr("seatau_harness.scheduler.execution.OutlierWatch.conclude", retest_all)
    assert sweep("--num-trials", 3, "--max-in-flight", 1)[0] == 0
    assert (len(provider.sessions), provider.most_open) == (6, 1)


def test_the_first_word_of_a_cut_off_reply_is_no_sign_of_a_bad_moment(sweep, provider):
    said = "The", "Server error.", SUM.content
    provider.moves = lambda: (Message("assistant", text) for text in said)
    assert sweep()[0] == 0
    with Results(Path("s.db")) as results:
        (call,) = results.episodes("default")
        assert "The" in [one.content for one in call.messages]
        texts = json.loads(observed(call))[-1]
    assert [checksum(text) in texts for text in said] == [False, True, True]


def late_while(condition, monkeypatch):
    async def tick(link, events):
        return (await tick_in_step(link, events))[0], condition()

    monkeypatch.setattr(SocketLink, "tick", tick)


def test_calls_that_we_were_late_for_are_played_again_with_fewer_open(sweep, provider, monkeypatch):
    late_while(lambda: provider.open > 2, monkeypatch)
    status, output = sweep("--num-trials", 4)
    assert status == 0 and "This machine was late" in output and "at most 2 calls open" in output
    with Results(Path("s.db")) as results:
        calls = results.episodes("default")
        assert sum(one.started_over for one in calls) == len(provider.sessions) - 4 > 0
        assert all(sum(tick.is_late for tick in one.timeline.ticks) <= 7 for one in calls)


def test_a_machine_that_is_late_for_a_single_call_stops_with_no_score(sweep, provider, monkeypatch):
    late_while(lambda: True, monkeypatch)
    status, output = sweep()
    assert status != 0 and "cannot keep time" in output and sweeps.statuses() == ["pending"]


def test_a_rate_limit_lowers_the_number_of_open_calls(sweep, provider):
    requests = itertools.count(1)
    provider.refusal = lambda _: web.Response(status=429) if next(requests) == 2 else None
    status, output = sweep("--num-trials", 2)
    assert status == 0 and "at most 1 call open" in output


def test_the_clock_counts_a_late_wake_and_never_hurries_after_it(monkeypatch):
    now, slept, delays = [0.0], [], iter([0.02, 0.35, 0, 0])

    async def sleep(seconds):
        slept.append(round(seconds, 3))
        now[0] += seconds + next(delays)

    async def run():
        clock = Clock(0.2, lambda: now[0])
        late = [await clock.wait_half_a_tick() for _ in range(3)]
        clock.pause()
        now[0] += 9
        return [*late, await clock.wait_half_a_tick()]

    monkeypatch.setattr("seatau_harness.agents.realtime.link.asyncio.sleep", sleep)
    assert asyncio.run(run()) == [False, True, False, False] and slept == [0.1, 0.08, 0.1, 0.1]


def test_a_real_tick_sends_its_audio_and_returns_what_came(cli):
    """The agent's clock is the audio, so a slow machine only moves its answers to later ticks."""
    with RealtimeProvider() as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Clock, "wait_half_a_tick", lambda _: asyncio.sleep(0.001, False))
        server.behaviour = user
        waits = "--wait-to-respond-self", 60, "--wait-to-respond-other", 1
        assert cli("sweep", *server.flags(), "--num-tasks", 1, *waits)[0] == 0
    assert SUM.content in [one.content for one in next(iter(sweeps.results().values()))[-1]]


def refuse_update(session, event, answers):
    error = session.agent.error("unknown_parameter", "Unknown parameter: 'session.type'.")
    return [error] if event["type"] == "session.update" else None


def speak_beta(session, event, answers):
    return [one | {"type": one["type"].replace("output_audio", "audio")} for one in answers]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"refusal": lambda _: web.Response(status=404)}, "It opens no Realtime WebSocket here"),
        ({"refusal": lambda _: web.Response(status=401)}, "HTTP 401"),
        ({"on_event": refuse_update}, "An error event: Unknown parameter"),
        ({"on_event": speak_beta}, "the beta version"),
        ({"moves": lambda: itertools.repeat(Message("assistant"))}, "holds no speech"),
    ],
)
def test_the_preflight_refuses_an_endpoint_that_cannot_hold_a_call(sweep, provider, fault, message):
    vars(provider).update({"moves": lambda: itertools.repeat(SUM)} | fault)
    status, output = sweep("--preflight")
    assert status == 2 and message in " ".join(output.split()) and not provider.calls


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--agent-llm", "scripted/gold", "--agent", "react"], "cannot take --channels duplex"),
        (["--agent-llm", "gemini/gemini-live"], "through a gateway"),
    ],
)
def test_an_agent_that_cannot_take_a_call_is_refused(cli, monkeypatch, flags, message):
    monkeypatch.setenv("GEMINI_API_KEY", "unused")
    status, output = cli("sweep", *SCRIPTED, *flags)
    assert status == 2 and message in output


def test_a_dry_run_counts_the_price_of_audio(sweep):
    def dollars(audio_output):
        prices = PRICES | {"openai/agent": AGENT_PRICE | {"audio_output": audio_output}}
        output = sweep("--dry-run", "--prices", json.dumps(prices), "--tts-price", 0)[1]
        return max(map(float, re.findall(r"\$([\d.]*\d)", output)))

    added = 10_000 * 200 * (CALLS["user"] - 1) / 1e6
    assert dollars(10_064) - dollars(64) == pytest.approx(added, abs=0.02)


def test_a_dry_run_counts_the_time_that_finished_calls_were_on_the_line(sweep, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "seatau_harness.forecast.estimate._seconds", lambda loads, _: seen.append(loads) or 0
    )
    assert sweep()[0] == sweep("--dry-run", "--num-trials", 4)[0] == 0
    with Results(Path("s.db")) as results:
        seconds = 0.2 * len(results.episodes("default")[0].timeline.ticks)
    (agent,) = (load for route, load in seen[-1].items() if route.role == "agent")
    assert agent.seconds == pytest.approx(3 * seconds)


def test_workers_play_the_same_calls(cli):
    flags = "--agent-llm", "scripted/fallible", "--scenarios", "english", "--domains", "retail"
    for name, workers in ("one", 1), ("two", 2):
        assert (
            cli("sweep", *SCRIPTED, *flags, "--name", name, "--workers", workers, "--no-cache")[0]
            == 0
        )
    assert sweeps.results(name="one") == sweeps.results(name="two")


def test_cached_audio_has_its_own_price_and_tokens_of_unknown_kind_have_none():
    tariff = Tariff.listed(facts_about("openai", "gpt-realtime-1.5"))
    cached = {"cached_tokens": 500, "cached_tokens_details": {"audio_tokens": 100}}
    usage = {"input_tokens": 1000, "output_tokens": 100}
    assert usage_of(usage, tariff).cost is None
    usage["input_token_details"] = {"audio_tokens": 300, **cached}
    usage["output_token_details"] = {"audio_tokens": 80}
    dollars = 300 * 4 + 400 * 0.4 + 200 * 32 + 100 * 0.4 + 20 * 16 + 80 * 64
    assert usage_of(usage, tariff).cost == pytest.approx(dollars / 1e6)


def test_scripted_calls_pass_in_six_languages_and_score_the_same_once_exported(cli):
    cells = "--scenarios", "english", "l2_interaction", "--domains", "telecom"
    assert cli("sweep", *SCRIPTED, "--agent-llm", "scripted/gold", *cells)[0] == 0
    ours = sweeps.episodes()
    assert {one.language for one in ours if one.reward == 1} == {"en", "th", "vi", "id", "zh", "tl"}
    assert cli("export", "--store", "s.db", "--format", "tau2", "--out", "out")[0] == 0
    assert cli("import", "out")[0] == 0
    status, output = cli("score", "--data", "starter")
    assert (
        status == 0 and "6 of 6 episodes scored again" in output and "No reward changed" in output
    )
    status, output = cli("export", "--store", "s.db", "--format", "chat", "--out", "chats")
    assert status == 2 and "a duplex call is no chat" in output


def test_run_takes_tau2s_voice_flags_and_resumes_only_under_the_same_ones(cli):
    words = [
        *("run", "--domain", "retail", "--data", "starter", "--num-tasks", 1, "--save-to", "r"),
        *("--user-llm", "scripted/gold", "--judge-llm", "scripted/gold", "--audio-native"),
        *("--audio-native-model", "scripted/gold", "--speech-complexity", "control"),
    ]
    assert cli(*words, "--tick-duration", 0.1)[0] == cli(*words, "--tick-duration", 0.1)[0] == 0
    document = load(Path("data/simulations/r/results.json"))
    info, (entry,) = document["info"], document["simulation_index"]
    assert (info["audio_native_config"]["tick_duration_seconds"], entry["reward"]) == (0.1, 1)
    assert (info["agent_info"]["llm"], info["max_steps"]) == ("scripted:gold", 12000)
    status, output = cli(*words)
    assert status == 2 and "--tick-duration was 0.1, now 0.2" in output
    status, output = cli(*words, "--audio-native-provider", "gemini")
    assert status == 2 and "through a gateway" in output
