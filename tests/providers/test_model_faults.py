"""The agent's faults count against it; nobody else's do."""

import json

import pytest

from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.server import completion, error, verdicts
from support.sweeps import calls, episodes, statuses

JUDGED = ("--task-ids", 1)
VIOLENT = {"prompt_index": 0, "content_filter_results": {"violence": {"filtered": True}}}
FAULTS = {
    "empty": lambda: completion("  "),
    "malformed": lambda: completion(None, [("calculate", '{"expression": "2 +')]),
    "too long": lambda: error(400, "This model's maximum context length is 8192 tokens."),
    "prompt too long": lambda: error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    "length code": lambda: error(400, "Reduce the input.", code="context_length_exceeded"),
    "filter": lambda: error(400, "The response was filtered.", code="content_filter"),
    "no choices": lambda: completion() | {"choices": [], "prompt_filter_results": [VIOLENT]},
    "filtered reply": lambda: completion("Sor", finish_reason="content_filter"),
}
OUTCOMES = {
    "empty": ("empty", "too_many_errors"),
    "malformed": ("malformed", "agent_error"),
    **dict.fromkeys(
        ("too long", "prompt too long", "length code"),
        ("context_overflow", "context_window_exceeded"),
    ),
    **dict.fromkeys(("filter", "no choices", "filtered reply"), ("content_filter", "agent_error")),
}


def failing(role, fault):
    return lambda call: FAULTS[fault]() if call.role == role else None


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.usefixtures("hosted")
def test_the_agents_fault_scores_zero_and_is_not_drawn_again(on_both, provider, fault):
    provider.behaviour = lambda c: FAULTS[fault]() if (c.role, c.turn) == ("agent", 1) else None
    status, output = on_both()
    assert status == 0 and "scored 0" in output
    (episode,) = episodes()
    assert (episode.fault.kind, episode.termination_reason) == OUTCOMES[fault]
    assert (episode.reward, episode.fault.role) == (0, "agent")
    assert on_both("--name", "again")[0] == 0
    assert episodes(name="again")[0].fault == episode.fault
    # A refusal is free, and so is not cached. An overflow has to repeat.
    requests = 4 if episode.fault.kind == "context_overflow" else 2 if fault == "filter" else 1
    assert sum(call.turn == 1 for call in provider.calls_to("agent")) == requests


@pytest.mark.parametrize("fault", ["empty", "malformed", "too long", "filter"])
@pytest.mark.parametrize(("role", "status"), [("user", "failed"), ("judge", "unscored")])
def test_anyone_elses_fault_leaves_no_reward_until_a_resume(on_both, provider, role, status, fault):
    provider.behaviour = failing(role, fault)
    assert on_both(*JUDGED)[0] == 3
    (episode,) = episodes()
    assert (episode.status, episode.reward, episode.fault.role) == (status, None, role)
    assert len(provider.calls_to(role)) == {"too long": 2, "filter": 1}.get(fault, 4)
    provider.behaviour = None
    assert on_both(*JUDGED)[0] == 0
    assert episodes()[0].fault is None


def test_a_malformed_reply_can_be_drawn_again(sweep, provider):
    provider.behaviour = lambda call: FAULTS["malformed"]() if call.number in (2, 3) else None
    assert sweep("--model-fault-retries", 2)[0] == 0
    assert episodes()[0].termination_reason == "user_stop"
    assert [(c.draw, c.rejected) for c in calls()[1:4]] == [(0, True), (1, True), (2, False)]
    assert len({call.body["seed"] for call in provider.calls[1:4]}) == 3


def test_a_reply_of_reasoning_alone_ends_only_its_episode(on_both, provider):
    thought = completion(None, message={"reasoning_content": "<tool_call>calculate</tool_call>"})
    provider.behaviour = lambda call: thought if call.number == 2 else None
    assert on_both("--num-trials", 2, "--max-concurrency", 1)[0] == 0
    first, second = episodes()
    assert (first.termination_reason, second.termination_reason) == ("too_many_errors", "user_stop")
    assert "parser" in first.fault.message
    assert b"<tool_call>calculate" in calls()[1].body


def test_a_judge_that_was_down_is_all_that_a_resume_calls(on_both, provider):
    provider.behaviour = lambda call: error(500) if call.role == "judge" else None
    assert on_both(*JUDGED, "--max-retries", 0)[0] == 3
    provider.behaviour, before = None, len(provider.calls)
    assert on_both(*JUDGED)[0] == 0
    assert [call.role for call in provider.calls[before:]] == ["judge"]


def test_too_few_verdicts_never_pass_and_fenced_ones_are_read(on_both, provider):
    def judge(text):
        return lambda call: completion(text(call)) if call.role == "judge" else None

    provider.behaviour = judge(lambda call: json.dumps({"results": verdicts(call)[1:]}))
    assert (on_both(*JUDGED)[0], statuses()) == (3, ["unscored"])
    provider.behaviour = judge(lambda call: f"```json\n{json.dumps(verdicts(call))}\n```")
    assert (on_both(*JUDGED)[0], statuses()) == (0, ["scored"])


def test_odd_text_crashes_nothing_and_is_stored_as_it_came(on_both, provider, cli):
    lines = [
        "好的谢谢",
        "one\r\ntwo lines",
        "half \ud83d a pair",
        "ZFA04Y, HAT170",
        "[/red]\x1b[2J\0",
        "###STOP###",
    ]
    provider.behaviour = lambda call: completion(lines[call.turn]) if call.role == "user" else None
    assert on_both(*JUDGED)[0] == 0
    with Store("s.db") as store:
        (episode,) = Results(store).episodes("default")
        messages, labels = episode.messages, episode.score.labels
    assert [message.content for message in messages if message.role == "user"] == lines
    assert [
        messages[turn].content for turn, _, _ in labels if messages[turn].role == "user"
    ] == lines[1:5]
    assert all(0 < confidence <= 1 for _, _, confidence in labels)
    assert cli("export", "--store", "s.db", "--format", "parquet", "--out", "out")[0] == 0


def test_hostile_arguments_get_an_error_reply(on_both, provider):
    asked = [("calculate", {"expression": text}) for text in ("9**9**9", "1+" * 1_000_000 + "1")]
    provider.behaviour = lambda call: completion(None, asked) if call.number == 2 else None
    assert on_both()[0] == 0
    replies = [m["content"] for m in provider.calls[2].messages if m["role"] == "tool"]
    assert [(reply[:6], len(reply) < 200) for reply in replies] == [("Error:", True)] * 2


@pytest.mark.parametrize("content", [b"<!DOCTYPE html><html>", b"\xba\x16O/\x0c\x00\x00\x00\x10"])
def test_a_broken_detector_is_refused(sweep, provider, tmp_path, content):
    (tmp_path / "lid.176.bin").write_bytes(content)
    status, output = sweep("--lid-model", "lid.176.bin")
    assert (status, provider.calls) == (2, [])
    assert "lid.176.bin" in output


def test_a_sweep_finishes_with_no_detector(sweep, monkeypatch):
    monkeypatch.setattr("seatau_harness.scheduler.execution.find_detector_file", lambda given: None)
    status, output = sweep()
    assert status == 0 and "no fastText model" in output
    assert episodes()[0].agent_language_correctness is None


def test_a_user_who_confirms_and_stops_at_once_is_counted(sweep, provider):
    provider.behaviour = lambda call: completion("Yes, go ahead. ###STOP###")
    assert sweep()[0] == 0
    assert (episodes()[0].stop_token, episodes()[0].early_stop) == ("###STOP###", True)
    provider.behaviour = lambda call: completion("###TRANSFER###")
    assert sweep("--name", "bare", "--no-cache")[0] == 0
    (episode,) = episodes(name="bare")
    assert (episode.stop_token, episode.early_stop) == ("###TRANSFER###", False)


def test_a_model_that_overflows_on_the_preflight_is_not_scored(sweep, provider):
    provider.behaviour = failing("agent", "too long")
    status, output = sweep("--preflight")
    assert (status, statuses()) == (2, ["pending"])
    assert "max_tokens" in output


def test_a_stand_in_key_does_not_rewrite_replies(sweep, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    line = "Is there anything on my reservation? ###STOP###"
    provider.behaviour = lambda call: completion(line)
    assert sweep("--user-llm-args", '{"extra_headers": {"X-Title": "Air reservation?"}}')[0] == 0
    assert line.encode() in calls()[0].body
