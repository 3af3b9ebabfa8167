"""A zero needs evidence that the fault is the agent's own."""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from seatau_harness.gym import SeaTauEnv
from seatau_harness.providers.overflow import is_for_want_of_room
from seatau_harness.providers.responses.failures import classify
from support.faults import BAD, overflow
from support.server import completion, error
from support.sweeps import calls, episodes, statuses


def at_turn(turn, respond):
    return lambda call: respond() if (call.role, call.turn) == ("agent", turn) else None


def asked_at(provider, turn):
    return sum(call.turn == turn for call in provider.calls_to("agent"))


def the_episode():
    (episode,) = episodes()
    return episode


@pytest.mark.parametrize("kind", ["null choices", "cold start"])
def test_a_response_that_shows_nothing_is_retried_and_then_fails(on_both, provider, kind):
    provider.behaviour = at_turn(1, BAD[kind])
    assert (on_both("--max-retries", 2)[0], asked_at(provider, 1)) == (3, 3)
    assert (the_episode().status, the_episode().fault.kind) == ("failed", "provider")


def test_where_no_tokens_are_counted_a_finish_reason_is_evidence(sweep, provider):
    provider.behaviour = at_turn(1, lambda: completion("", usage=None))
    assert (sweep()[0], the_episode().termination_reason) == (0, "too_many_errors")


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("Unsupported role: 'tool'", ("failed", "provider")),
        (
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy.",
            ("scored", "content_filter"),
        ),
    ],
)
def test_an_invalid_prompt_is_a_filter_only_if_it_says_so(on_both, provider, message, outcome):
    provider.behaviour = at_turn(1, lambda: error(400, message, code="invalid_prompt"))
    on_both()
    assert (the_episode().status, the_episode().fault.kind) == outcome


def test_an_overflow_that_does_not_repeat_ends_nothing(sweep, provider):
    provider.behaviour = lambda call: overflow() if call.number == 3 else None
    assert (sweep()[0], the_episode().termination_reason) == (0, "user_stop")


def test_an_opening_that_overflows_stops_the_sweep_until_it_fits(on_both, provider):
    def small_window(call):
        policy = call.messages[0]["content"]
        is_thai = len(policy.encode()) > 1.5 * len(policy)
        return overflow() if call.role == "agent" and is_thai else None

    provider.behaviour = small_window
    cells = ("--scenarios", "l2_domain", "--languages", "th", "id", "--num-trials", 2)
    status, output = on_both(*cells)
    assert status == 2
    assert "first request in l2_domain/retail/th" in " ".join(output.split())
    assert "8192" in output and "bytes" in output
    assert not any(episode.fault for episode in episodes())
    provider.behaviour = None
    assert on_both(*cells)[0] == 0
    assert {episode.termination_reason for episode in episodes()} == {"user_stop"}


@pytest.mark.parametrize(("reserved", "status"), [(4096, 2), (512, 0)])
def test_max_tokens_that_takes_much_of_the_window_is_the_set_ups_fault(
    sweep, provider, reserved, status
):
    provider.behaviour = at_turn(1, lambda: overflow(8192, 8300 - reserved, reserved))
    assert sweep("--agent-llm-args", json.dumps({"max_tokens": reserved}))[0] == status
    assert statuses() == ["pending" if status else "scored"]


@pytest.mark.parametrize(
    ("message", "is_set_up"),
    [
        ("input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000", True),
        ("`inputs` tokens + `max_new_tokens` must be <= 131072. Given: 90000 and 64000", True),
        (
            "'max_tokens' is too large: 64000. This model's maximum context length is 131,072 "
            "tokens and your request has 70,000 input tokens (64000 > 131072 - 70000).",
            True,
        ),
        (
            "HTTP 400: This model's maximum context length is 131072 tokens. However, you "
            "requested 204000 tokens (140000 in the messages, 64000 in the completion).",
            False,
        ),
        ("prompt is too long: 210000 tokens > 200000 maximum", False),
    ],
)
def test_a_refusal_tells_whether_the_prompt_alone_would_fit(message, is_set_up):
    assert is_for_want_of_room(64000, message) == is_set_up


def test_a_user_who_fills_the_window_fails_only_that_episode(sweep, provider):
    provider.behaviour = lambda c: completion("la " * 30_000) if c.role == "user" else overflow()
    assert sweep()[0] == 3
    assert (the_episode().status, the_episode().fault.role) == ("failed", "user")


def test_geminis_malformed_call_is_one_request_and_is_counted(sweep, provider):
    usage = {"promptTokenCount": 100, "thoughtsTokenCount": 7, "totalTokenCount": 107}
    body = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}], "usageMetadata": usage}
    provider.behaviour = lambda call: body if "contents" in call.body else None
    model = "gemini/gemini-2.5-flash"
    assert sweep("--agent-llm", model, "--only", model)[0] == 0
    assert [(e.reward, e.fault.kind) for e in episodes() if e.fault] == [(0, "malformed")]
    assert sum("contents" in call.body for call in provider.calls) == 1
    assert [(c.prompt_tokens, c.completion_tokens) for c in calls() if c.fault] == [(100, 7)]


@pytest.mark.parametrize("arguments", [{"arguments": ""}, {"arguments": None}, {}])
def test_blank_arguments_are_read_as_none_for_a_tool_that_needs_none(on_both, provider, arguments):
    function = {"name": "list_all_product_types", **arguments}
    called = {"tool_calls": [{"id": "1", "type": "function", "function": function}]}
    provider.behaviour = at_turn(0, lambda: completion(finish_reason="tool_calls", message=called))
    assert (on_both()[0], the_episode().termination_reason) == (0, "user_stop")
    *_, call, result = provider.calls[2].messages
    assert call["tool_calls"][0]["function"]["arguments"] == "{}"
    assert not result["content"].startswith("Error")


def test_blank_arguments_are_malformed_for_a_tool_that_needs_some(sweep, provider):
    provider.behaviour = at_turn(0, lambda: completion(None, [("calculate", "")]))
    assert (sweep()[0], the_episode().termination_reason) == (0, "agent_error")


@pytest.mark.parametrize("asked", [[("calculate", '{"expression": "2 +')], []])
def test_a_reply_that_was_cut_off_says_so(sweep, provider, asked):
    provider.behaviour = at_turn(0, lambda: completion(None, asked, finish_reason="length"))
    status, output = sweep()
    assert status == 0 and "cut off at the token limit" in " ".join(output.split())
    assert "max_tokens" in the_episode().fault.message and "cut_off" in the_episode().warnings


def test_kimis_one_temperature_and_sglangs_overflow_are_recognised(on_both, provider):
    def refuse(call):
        if call.role == "agent" and "temperature" in call.body:
            return error(400, "invalid temperature: only 0.6 is allowed for this model")
        too_long = "Input length (8200 tokens) exceeds the maximum allowed length (8186 tokens)."
        return at_turn(1, lambda: error(400, too_long))(call)

    provider.behaviour = refuse
    assert (on_both()[0], the_episode().termination_reason) == (0, "context_window_exceeded")


@pytest.mark.parametrize(
    ("status", "fields", "kind"),
    [
        (400, {"message": "invalid top_p: only 0.95 is allowed for this model"}, "argument"),
        (400, {"message": "temperature must be 1 for this model"}, "argument"),
        (400, {"message": "temperature must be between 0 and 2, got 5"}, "refused"),
        (400, {"message": "Current length is 9000 while limit is 8192"}, "context_overflow"),
        (422, {"message": "`inputs` must have less than 4095 tokens"}, "context_overflow"),
        (400, {"message": "'user' exceeds the maximum allowed length (64)"}, "refused"),
        (403, {"metadata": {"error_type": "content_policy_violation"}}, "content_filter"),
        (403, {"message": "Request blocked: prompt injection patterns detected"}, "refused"),
        (404, {"message": "No endpoints match your guardrail restrictions"}, "stop_model"),
        (401, {"message": "Provider returned error"}, "stop_model"),
    ],
)
def test_each_wording_of_an_error_gets_its_kind(status, fields, kind):
    assert classify(status, {}, json.dumps({"error": fields})).kind == kind


def test_a_redraw_after_seed_zero_sends_the_next_seed(starter, provider):
    provider.behaviour = lambda call: completion("") if call.body["seed"] == 0 else None
    options = {"data": starter, "domain": "retail", "api_base": provider.url, "preflight": False}
    with SeaTauEnv(**options, user_llm="openai/user") as env:
        env.reset(seed=0)
    assert [call.body["seed"] for call in provider.calls] == [0, 1]


TEN = ("--task-ids", 0, "--num-trials", 10)
WITH_EVIDENCE = ["empty", "malformed", "content_filter", "content_filter"]


@pytest.fixture
def old_store(cli):
    """Written in format 1, with a fault at the agent's second reply in each of ten trials.

    Six have no evidence: null choices, a cold start, two overflows that were never asked again, an
    invalid prompt and blank arguments. The last four are true faults.
    """
    dump = Path(__file__).parents[2] / "store/samples" / "unchecked_zeros.sql"
    with closing(sqlite3.connect("s.db")) as connection:
        connection.executescript(dump.read_text("utf-8"))


def test_a_resume_reopens_old_zeros_that_lack_evidence(sweep, provider, old_store):
    started = time.time()
    status, output = sweep(*TEN)
    assert status == 0 and "Reopened 6 episodes" in output
    assert [e.fault and e.fault.kind for e in episodes()] == [None] * 6 + WITH_EVIDENCE
    new = Counter(call.owner for call in calls() if call.finished_at > started)
    assert [new[one.identity] for one in episodes()] == [4] * 6 + [0] * 4  # from its last reply
    seeds = {episode.plan.seed for episode in episodes()[:6]}
    assert {call.body["seed"] for call in provider.calls[: 6 * 4]} == seeds
    # Further calls are retests: this server answers otherwise than the one that wrote the store.
    assert "which no score counts" in output
    before = len(provider.calls)
    assert "Reopened" not in sweep(*TEN)[1] and len(provider.calls) == before


def test_an_old_zero_that_proves_true_is_reopened_only_once(
    sweep, provider, old_store, monkeypatch
):
    monkeypatch.setattr("seatau_harness.providers.policy.health.SHORTEST_HOLD", 0)
    provider.behaviour = at_turn(1, overflow)
    assert sweep(*TEN)[0] == 0
    assert [e.fault.kind for e in episodes()] == ["context_overflow"] * 6 + WITH_EVIDENCE
    before = len(provider.calls)
    assert "Reopened" not in sweep(*TEN)[1] and len(provider.calls) == before


@pytest.mark.usefixtures("hosted")
def test_another_sweep_reuses_no_fault_that_lacks_evidence(sweep, provider, old_store):
    assert sweep("--name", "first", "--task-ids", 3)[0] == 0
    with closing(sqlite3.connect("s.db")) as connection, connection:  # the port has changed since
        connection.execute("UPDATE calls SET endpoint = ?", [calls(name="first")[0].endpoint])
    assert sweep("--name", "second", *TEN)[0] == 0
    faults = [e.fault and e.fault.kind for e in episodes(name="second")]
    assert faults == [None] * 6 + WITH_EVIDENCE[:3] + [None]  # a refusal is never cached
