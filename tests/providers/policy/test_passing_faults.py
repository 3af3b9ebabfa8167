"""Faults that a health check alone would get wrong, through real HTTP."""

import asyncio
import csv
from pathlib import Path

import pytest

from support.faults import BAD, NO_TOKENS
from support.server import USAGE, completion, default_reply, error
from support.sweeps import calls, episodes

TWELVE = ("--num-trials", 12, "--max-concurrency", 12)


def endings():
    return {(episode.status, episode.termination_reason) for episode in episodes()}


def a_moment_of(respond, size=8):
    """The first requests at the agent's second turn are answered badly, and all at once.

    So the moment is over before any of its responses is back.
    """
    struck, over, openings, all_open = [], asyncio.Event(), [], asyncio.Event()

    async def behaviour(call):
        if (call.role, call.turn) == ("agent", 0):  # so that no good reply falls inside the moment
            openings.append(call)
            if len(openings) == 12:
                all_open.set()
            await all_open.wait()
        if (call.role, call.turn) != ("agent", 1) or over.is_set():
            return None
        struck.append(call)
        if len(struck) == size:
            over.set()
        await over.wait()
        return respond()

    return behaviour


def test_an_outage_shorter_than_a_round_trip_ends_no_episode(on_both, provider):
    provider.behaviour = a_moment_of(BAD["empty"])
    status, output = on_both(*TWELVE)
    assert (status, endings()) == (0, {("scored", "user_stop")})
    assert output.count("failed for a moment") == 1
    assert {call.draw for call in calls()} == {0}


def test_a_true_fault_within_a_short_outage_still_counts(sweep, provider):
    moment, hard = a_moment_of(BAD["filtered prompt"]), []

    async def behaviour(call):
        if (call.role, call.turn) == ("agent", 1):
            hard.append(call.body["seed"])
        response = await moment(call)
        is_hard = call.role == "agent" and call.turn == 1 and call.body["seed"] == hard[0]
        return completion("") if is_hard else response

    provider.behaviour = behaviour
    assert sweep(*TWELVE)[0] == 0
    assert [episode.plan.seed for episode in episodes() if episode.fault] == hard[:1]


@pytest.mark.parametrize(
    ("turn", "text", "usage"),
    [
        (0, "Error: the model is overloaded, please try again later.", NO_TOKENS),
        (1, "当前分组负载已饱和", NO_TOKENS),
        (1, "[upstream timed out]", None),
        (1, "Upstream error: 503 Service Unavailable", USAGE),
        (0, "The model is overloaded. Please try again later.", USAGE),
    ],
)
def test_a_gateways_notice_is_no_reply(on_both, provider, turn, text, usage):
    notices = [completion(text, usage=usage)] * 2
    provider.behaviour = lambda c: (
        notices.pop() if (c.role, c.turn) == ("agent", turn) and notices else None
    )
    assert (on_both()[0], endings(), notices) == (0, {("scored", "user_stop")}, [])
    assert not any(text.encode() in call.body for call in calls())
    assert len(provider.calls_to("agent")) == 3 + 2


@pytest.mark.parametrize(
    ("role", "text", "tokens"),
    [
        ("agent", "ระบบไม่ว่าง กรุณาลองใหม่อีกครั้ง", 9),
        ("user", "Sorry, the service is temporarily unavailable.", 9),
        ("agent", "!" * 300, 300),
        ("agent", "Réessayez plus tard.", 0),
    ],
)
def test_doubtful_text_that_a_health_check_gets_too_is_an_outage(
    sweep, provider, role, text, tokens
):
    notice = completion(text, usage={"prompt_tokens": 100, "completion_tokens": tokens})
    provider.behaviour = lambda c: (
        notice if c.role == role and 4 < len(provider.calls_to(role)) < 14 else None
    )
    status, output = sweep("--num-trials", 6, "--max-concurrency", 2)
    assert (status, endings()) == (0, {("scored", "user_stop")})
    assert "nothing counts against it" in output
    assert not any(text.encode() in call.body for call in calls())


@pytest.mark.parametrize("text", ["Sorry, our system is busy.", "It says: rate limit exceeded."])
def test_an_agents_own_words_of_trouble_are_kept_and_not_drawn_again(sweep, provider, text):
    def behaviour(call):
        if (call.role, call.turn) == ("user", 0):
            return completion("Why rate limit exceeded? " * 9)
        return completion(text) if (call.role, call.turn) == ("agent", 2) else None

    provider.behaviour = behaviour
    assert sweep("--num-trials", 2, "--max-concurrency", 1)[0] == 0
    assert sum(text.encode() in call.body for call in calls()) == 2
    assert sum(call.turn == 2 for call in provider.calls_to("agent")) == 2


@pytest.mark.parametrize("usage", [NO_TOKENS, None])
def test_a_server_that_never_counts_tokens_is_believed(sweep, provider, usage):
    provider.behaviour = lambda call: default_reply(call, usage=usage)
    assert (sweep()[0], endings()) == (0, {("scored", "user_stop")})
    assert len(provider.calls_to("agent")) == 3


def test_a_reply_whose_prompt_alone_is_counted_is_believed(sweep, provider):
    usage = {"prompt_tokens": 900, "completion_tokens": 0}
    provider.behaviour = lambda call: default_reply(call, usage=usage) if call.turn else None
    assert (sweep()[0], endings()) == (0, {("scored", "user_stop")})
    assert len(provider.calls_to("agent")) == 3


@pytest.mark.parametrize(
    "message",
    [
        "The model produced output that does not match the expected peg-native format",
        "Failed to parse input at pos 158: <tool_call>",
        "XML syntax error on line 4: element <parameter> closed by </function>",
    ],
)
def test_a_parsers_error_is_the_agents_malformed_reply(on_both, provider, message):
    provider.behaviour = lambda c: error(500, message) if (c.role, c.turn) == ("agent", 1) else None
    assert on_both()[0] == 0
    (episode,) = episodes()
    assert (episode.reward, episode.fault.kind) == (0, "malformed")
    assert "parser" in episode.fault.message and message[:16] in episode.fault.message
    assert len(provider.calls_to("agent")) == 2


def test_an_unknown_error_that_repeats_is_shown_as_the_range_it_leaves_open(sweep, provider, cli):
    seeds = []

    def one_in_four(call):
        if (call.role, call.turn) != ("agent", 1):
            return None
        seeds.append(call.body["seed"])
        return error(500, "Odd.") if call.body["seed"] == seeds[0] else None

    provider.behaviour = one_in_four
    status, output = sweep("--num-trials", 4, "--max-retries", 1)
    (reward,) = {episode.reward for episode in episodes()} - {None}
    least, most = 75 * reward, 75 * reward + 25
    assert status == 3 and f"{least:.1f} to {most:.1f}" in output
    assert cli("report", "--store", "s.db", "--out", "out")[0] == 0
    (row,) = csv.DictReader(Path("out/tables/leaderboard.csv").read_text("utf-8-sig").splitlines())
    assert (float(row["pass_hat_1_least"]), float(row["pass_hat_1_most"])) == (
        least / 100,
        most / 100,
    )
    page = Path("out/index.html").read_text("utf-8")
    assert f"at least {least:.1f} and at most {most:.1f}" in page
