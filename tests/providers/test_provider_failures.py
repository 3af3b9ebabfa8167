"""What providers do in the field, through real HTTP and on both transports."""

import asyncio
import json
import time
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest
from aiohttp import web

from seatau_harness.common.process import room_for
from seatau_harness.store.schema import Snapshots
from seatau_harness.store.store import Store
from support.server import CALLS_AN_EPISODE, completion, default_reply, error
from support.sweeps import calls, episodes, statuses


def dropped(call):
    call.request.transport.abort()
    return web.Response()


async def cut_short(call):
    response = web.StreamResponse(headers={"Content-Length": "500"})
    await response.prepare(call.request)
    await response.write(b'{"choices": [')
    return dropped(call)


def broken_choice(**fields):
    body = completion("Half a sente")
    body["choices"][0] |= fields
    return body


PASSING = [
    *(lambda call, status=status: error(status) for status in (408, 500, 502, 503, 529)),
    dropped,
    cut_short,
    lambda call: web.Response(text='{"choices": [{"mess', content_type="application/json"),
    lambda call: web.Response(text="<html>Bad gateway</html>", content_type="text/html"),
    lambda call: web.Response(text="<html>Bad gateway</html>", status=502),
    lambda call: {"error": {"code": 502, "message": "Upstream failed"}},
    lambda call: {"error": "Upstream failed"},
    lambda call: broken_choice(finish_reason="error"),
    lambda call: broken_choice(finish_reason="network_error"),
    lambda call: broken_choice(error={"code": 502, "message": "Upstream failed"}),
    lambda call: {"choices": [{"message": 7}]},
]


@pytest.mark.parametrize("route", ["openai", "openrouter"])
def test_passing_failures_are_retried_and_never_stored(on_both, provider, route):
    provider.behaviour = lambda c: PASSING[c.number - 1](c) if c.number <= len(PASSING) else None
    status, _ = on_both("--user-llm", f"{route}/user", "--max-retries", 16, "--retry-delay", 0)
    assert status == 0
    assert len(provider.calls) == len(PASSING) + CALLS_AN_EPISODE
    assert [call.rejected for call in calls()] == [False] * CALLS_AN_EPISODE


@pytest.mark.parametrize("route", ["openai", "openrouter", "hosted_vllm"])
@pytest.mark.parametrize("failure", [lambda call: error(500), dropped])
def test_no_retries_hide_below_ours(on_both, provider, route, failure):
    provider.behaviour = failure
    status, output = on_both("--user-llm", f"{route}/user", "--max-retries", 2)
    assert (status, len(provider.calls)) == (3, 3)
    assert [(e.status, e.reward) for e in episodes()] == [("failed", None)]
    assert "0 of 1 scored, 1 failed" in output


def test_each_attempt_passes_the_limiter(on_both, provider):
    provider.behaviour = lambda call: error(500)
    on_both("--max-retries", 4, "--retry-delay", 0, "--rpm", 600)
    assert provider.calls[-1].time - provider.calls[1].time > 0.2


def test_a_failed_episode_goes_on_from_its_last_good_reply(on_both, provider):
    provider.behaviour = lambda call: error(500) if call.number > 3 else None
    assert on_both("--max-retries", 0)[0] == 3
    provider.behaviour = None
    assert on_both()[0] == 0
    assert len(provider.calls) == CALLS_AN_EPISODE + 1


def gemini(quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return error(429, message, status_name="RESOURCE_EXHAUSTED", details=details)


WAITS = {
    "seconds": lambda: error(429, headers={"Retry-After": "0.4"}),
    "unavailable": lambda: error(503, headers={"Retry-After": "0.4"}),
    "date": lambda: error(429, headers={"Retry-After": formatdate(time.time() + 1.5, usegmt=True)}),
    "reset": lambda: error(429, headers={"x-ratelimit-reset-requests": "400ms"}),
    "reserved credit": lambda: error(402, "In-flight budget", headers={"Retry-After": "0.4"}),
    "minute quota": lambda: gemini("GenerateRequestsPerMinutePerProjectPerModel", "0.4s"),
}


@pytest.mark.parametrize("kind", WAITS)
def test_the_model_waits_and_nothing_fails(on_both, provider, kind):
    provider.behaviour = lambda call: WAITS[kind]() if call.number == 3 else None
    assert on_both("--num-trials", 3, "--max-retries", 0, "--max-in-flight", 1)[0] == 0
    refused = provider.calls[2]
    after = next(call for call in provider.calls[3:] if call.model == refused.model)
    assert after.time - refused.time > 0.35


def test_hints_that_make_no_sense_are_passed_over(on_both, provider):
    junk = [{"Retry-After": "soon"}, {"Retry-After": "-1"}, {"x-ratelimit-reset-tokens": "-1"}]
    provider.behaviour = lambda c: error(429, headers=junk[c.number - 1]) if c.number < 4 else None
    assert on_both("--max-retries", 0)[0] == 0


def test_a_provider_that_only_ever_says_wait_is_given_up(on_both, provider):
    provider.behaviour = lambda call: error(429)
    status, output = on_both("--max-wait", 0.2)
    assert (status, statuses()) == (3, ["pending"])
    assert "--max-wait" in output


STOPS = {
    "key was refused": lambda: error(401, "Incorrect API key provided"),
    "insufficient_quota": lambda: error(429, "You exceeded your quota", code="insufficient_quota"),
    "usage limits": lambda: error(400, "You have reached your specified API usage limits."),
    "Key limit exceeded": lambda: error(403, "Key limit exceeded"),
    "Out of credit": lambda: error(402, "Insufficient credits"),
    "quota is used up": lambda: gemini("GenerateRequestsPerDayPerProjectPerModel", "1.5s"),
    "model's name": lambda: error(404, "The model does not exist"),
}


@pytest.mark.parametrize("cause", STOPS)
def test_a_dead_endpoint_stops_at_once_and_scores_nothing(on_both, provider, cause):
    provider.behaviour = lambda call: STOPS[cause]()
    status, output = on_both("--num-trials", 20, "--max-concurrency", 4)
    assert (status, set(statuses())) == (3, {"pending"})
    assert cause in output
    assert len(provider.calls) <= 4


def test_a_wrong_key_stops_a_thousand_episodes_and_the_right_one_resumes(sweep, provider):
    provider.behaviour = lambda call: error(401)
    assert sweep("--num-tasks", 8, "--num-trials", 125)[0] == 3
    assert statuses() == ["pending"] * 1000
    assert len(provider.calls) <= 64
    provider.behaviour = None
    assert sweep()[0] == 0


def test_a_dripping_server_meets_a_deadline(on_both, provider):
    async def drip(call):
        response = web.StreamResponse()
        await response.prepare(call.request)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.2)

    provider.behaviour = drip
    status, output = on_both("--request-timeout", 0.7, "--max-retries", 0)
    assert (status, statuses()) == (3, ["failed"])
    assert "within 0.7 s" in output


def test_the_deadline_starts_after_the_limiter(sweep, provider):
    provider.behaviour = lambda call: completion("###STOP###")
    assert (
        sweep("--rpm", 60, "--num-trials", 3, "--request-timeout", 1.5, "--max-retries", 0)[0] == 0
    )


def test_a_refused_temperature_is_dropped_with_one_notice(on_both, provider):
    def refuse(call):
        if call.role == "agent" and "temperature" in call.body:
            return error(
                400, "Unsupported value: 'temperature' does not support 0.0 with this model."
            )
        return None

    provider.behaviour = refuse
    status, output = on_both("--num-trials", 4, "--max-retries", 0)
    assert (status, output.count("temperature is left out")) == (0, 1)
    with Store("s.db") as store:
        stored = store.sweep("default")
    assert stored.contestants["openai/agent"]["args"] == {"temperature": 0.0}
    assert stored.sent_args["agent openai/agent"] == {}
    assert all(call.body["temperature"] == 0 for call in provider.calls_to("user"))


def test_reasoning_goes_back_to_its_model_alone_also_after_a_resume(on_both, provider):
    signature = {"reasoning_details": [{"type": "reasoning.encrypted", "data": "SIGNED"}]}

    def demand(call):
        if call.role != "agent":
            assert "SIGNED" not in json.dumps(call.body)
            return None
        if call.turn and "SIGNED" not in json.dumps(call.messages):
            return error(400, "The signature is missing")
        return error(500) if call.number == 3 else default_reply(call, message=signature)

    provider.behaviour = demand
    assert on_both("--task-ids", 1, "--max-retries", 0)[0] == 3
    assert on_both("--task-ids", 1)[0] == 0
    assert provider.calls_to("judge")
    assert on_both("--name", "without", "--no-carry-reasoning", "--no-cache")[0] == 3


def test_messages_hold_only_keys_of_the_schema(on_both, provider):
    provider.behaviour = lambda call: default_reply(call, message={"annotations": [], "odd": 1})
    assert on_both()[0] == 0
    messages = [message for call in provider.calls for message in call.messages]
    assert {key for m in messages for key in m} == {"role", "content", "tool_calls", "tool_call_id"}
    tool_calls = [one for m in messages for one in m.get("tool_calls", [])]
    assert {key for one in tool_calls for key in one} == {"id", "type", "function"}


@pytest.mark.parametrize(
    ("role", "response", "advice"),
    [
        ("agent", '"auto" tool choice requires --enable-auto-tool-choice', "--tool-call-parser"),
        ("judge", "Forbidden", "may not use this model"),
    ],
)
def test_the_preflight_stops_a_sweep_before_money_is_spent(
    on_both, provider, role, response, advice
):
    def refuse(call):
        if call.role == role and (role == "judge" or "tools" in call.body):
            return error(403 if role == "judge" else 400, response)
        return None

    provider.behaviour = refuse
    status, output = on_both("--preflight", "--task-ids", 1)
    assert status == 2
    assert advice in output and f"{role} model" in output
    assert {call.owner for call in calls()} <= {"preflight"} and statuses() == ["pending"]


def test_the_preflight_can_wait_for_a_server_that_is_starting(sweep, provider):
    provider.behaviour = lambda call: error(503, "Loading") if call.number <= 4 else None
    status, output = sweep("--preflight", "--max-retries", 0)
    assert status == 3 and "--preflight-wait" in output
    assert sweep("--preflight", "--max-retries", 0, "--preflight-wait", 60)[0] == 0


def test_no_pool_caps_the_open_requests(on_both, provider):
    assert room_for(2600) == 2600  # the server's ends of the sockets are in this process too
    everyone = asyncio.Event()

    async def hold(call):
        if provider.in_flight == 1200:
            everyone.set()
        await everyone.wait()
        return completion("###STOP###")

    provider.behaviour = hold
    flags = ("--task-ids", 0, 3, "--num-tasks", 2, "--num-trials", 600, "--max-concurrency", 1200)
    assert on_both(*flags, "--request-timeout", 120, "--max-retries", 0)[0] == 0
    assert provider.peak_in_flight == 1200


def test_requests_are_spread_over_the_minute(on_both, provider):
    assert on_both("--num-trials", 2, "--rpm", 600)[0] == 0
    times = [call.time for call in provider.calls[2:]]  # a first call may be slow to leave
    assert sum(b - a for a, b in pairwise(times)) > 0.08 * (len(times) - 1)


def test_a_call_larger_than_the_token_limit_is_refused(on_both, provider):
    provider.behaviour = lambda call: completion("word " * 24_000, usage={})
    status, output = on_both("--tpm", 20_000)
    assert (status, statuses()) == (3, ["failed"])
    assert "can never fit in 20,000 tokens a minute" in output


def test_the_host_of_each_call_is_stored_and_pinning_passes_through(on_both, provider):
    provider.behaviour = lambda call: default_reply(call, provider=f"Host{call.number % 2}")
    pin = {"provider": {"order": ["Host0"], "allow_fallbacks": False}}
    assert on_both("--user-llm", "openrouter/user", "--user-llm-args", json.dumps(pin))[0] == 0
    assert [call.host for call in calls()] == ["Host1", "Host0"] * 3
    assert all(call.body["provider"] == pin["provider"] for call in provider.calls_to("user"))


@pytest.mark.parametrize("given", ["environment", "arguments", "header"])
def test_an_echoed_key_is_kept_nowhere(on_both, provider, cli, monkeypatch, given):
    key = "sk-test-0123456789abcdef"
    arguments = {
        "environment": {},
        "arguments": {"api_key": key},
        "header": {"extra_headers": {"X-Token": key}},
    }[given]
    if not arguments:
        monkeypatch.setenv("OPENAI_API_KEY", key)

    def echo(call):
        if call.role != "user":
            return None
        assert key in str(call.request.headers)
        return [completion(f"I see {key}"), error(400, f"Bad: {key}"), error(401, key)][
            min(call.number // 3, 2)
        ]

    provider.behaviour = echo
    flags = ["--user-llm-args", json.dumps(arguments), "--num-trials", 3, "--max-concurrency", 1]
    monkeypatch.setattr("sys.argv", ["seatau-harness", "sweep", *map(str, flags)])
    status, output = on_both(*flags)
    assert status == 3 and "Bad: [key]" in output
    assert cli("export", "--store", "s.db", "--format", "jsonl", "--out", "out")[0] == 0
    with Store("s.db") as store:
        unpacked = f"{store.sweeps()} {store.body(Snapshots, 'default')}"
    files = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"I see [key]" in files
    assert key not in output + unpacked + cli("status", "--store", "s.db")[1]
    assert key.encode() not in files
