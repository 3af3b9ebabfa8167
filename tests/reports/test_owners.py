"""Faults are planted in transcripts, and found again by the checks, the modes and the split."""

import random

import pytest

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.failure_modes import failure_of
from seatau_harness.metrics.diagnosis.user_checks import UserEvidence, check_user
from seatau_harness.metrics.rewards.score import Score
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.tables.owners import gap_by_owner
from support.reports import group_of, run_of

TASKS, TRIALS = 100, 4
WRITE = {"action_id": "0", "name": "cancel_pending_order", "arguments": {"order_id": "#W123456"}}
TASK = Task(
    id="0",
    user_scenario={"instructions": "You want to cancel the order #W123456."},
    evaluation_criteria={"actions": [WRITE]},
)
GREETING = Message("assistant", "Hi! How can I help you today?")
ASKED = [Message("user", "Please cancel #W123456."), Message("assistant", "Shall I?")]


def said(*texts):
    return [Message(("user", "assistant")[at % 2], text) for at, text in enumerate(texts)]


def called(side, name, error=None, **arguments):
    result = Message("tool", error or "{}", requestor=side, error=bool(error))
    return [Message(side, None, (ToolCall("", name, arguments, side),)), result]


LOOKUP = called("assistant", "get_order_details", "Error: Order not found", order_id="#W999999")
DONE = [*said("Yes."), *called("assistant", WRITE["name"], **WRITE["arguments"])]
USERS = [
    (said(GREETING.content, "Pardon?", "###STOP###"), "user_stop"),
    (said("Welcome! How may I assist you?", "Pardon?", "###STOP###"), "user_stop"),
    ([*said("Cancel #W999999."), *LOOKUP, *said("Bye. ###STOP###")], "user_stop"),
    ([*ASKED, *called("user", "end", "Error: User tools not available") * 10], "too_many_errors"),
    ([*ASKED, *DONE, *said("Bye. ### STOP ###", "Bye.") * 9], "max_steps"),
    ([*ASKED, *said("the " * 2000)], "context_window_exceeded"),
    ([*ASKED, *said("Yes, go ahead. ###STOP###")], "user_stop"),
]
AGENTS = [
    ([*ASKED, *said("Yes.", "I cannot."), *said("Bye. ### STOP ###", "Bye.") * 9], "max_steps"),
    (said(*["Please cancel my order #W123456."] * 18), "max_steps"),
    ([*ASKED, *said("Yes.", "I cannot.", "Yes, I understand. Bye. ###STOP###")], "user_stop"),
    ([*ASKED, *said("Yes."), *called("assistant", WRITE["name"], order_id="#W1")], "user_stop"),
    ([*ASKED, *said("Yes."), *LOOKUP * 10], "too_many_errors"),
    ([*ASKED, *said("Yes.", "Shall I?") * 9], "max_steps"),
    ([*ASKED, *said("Yes.", "the " * 2000)], "context_window_exceeded"),
]


def cause_of(turns, ending):
    messages = [GREETING, *turns]
    slips = check_user(UserEvidence(TASK, messages, ending))
    return failure_of("retail", TASK, messages, ending, Score({"reward": 0}), slips=slips)


def planted(dice, user_rate, agent_rate, unfair, **cell):
    """Return a run, and the owner of each trial: 0 the agent, 1 the user, 2 the task, or None."""
    causes = [[cause_of(*one) for one in plays] for plays in (AGENTS, USERS, AGENTS + USERS)]
    weights = agent_rate, user_rate, 1 - user_rate - agent_rate
    owners = [
        [2] * TRIALS if task in unfair else dice.choices([0, 1, None], weights, k=TRIALS)
        for task in range(TASKS)
    ]
    run = run_of([[float(one is None) for one in trials] for trials in owners], **cell)
    run.flagged = {str(task): ["unfair"] for task in unfair}
    spoiled = [(task, one) for task, some in enumerate(owners) for one in some if one is not None]
    for task, owner in spoiled:
        run.seen.add_outcome(str(task), dice.choice(causes[owner]), ())
    return run, owners


@pytest.mark.parametrize("seed", range(10))
def test_the_split_recovers_the_faults_that_were_planted(seed):
    dice = random.Random(seed)
    user_rate, agent_rate = dice.uniform(0, 0.4), dice.uniform(0, 0.4)
    unfair = dice.sample(range(TASKS), dice.randrange(8))
    english, before = planted(dice, 0.02, 0.1, ())
    thai, after = planted(dice, user_rate, agent_rate, unfair, scenario="l2_domain", language="th")
    (row,) = gap_by_owner(Gaps(group_of(english, thai))).rows

    fair = [task for task in range(TASKS) if task not in unfair]
    for owner, part, rate in (0, "agent", agent_rate - 0.1), (1, "user", user_rate - 0.02):
        added = sum(after[task].count(owner) - before[task].count(owner) for task in fair)
        assert row[f"{part}_part"] == pytest.approx(-added / (TASKS * TRIALS))
        assert row[f"{part}_part"] == pytest.approx(-rate * len(fair) / TASKS, abs=0.08)
    lost = sum(before[task].count(None) for task in unfair)
    assert row["task_part"] == pytest.approx(-lost / (TASKS * TRIALS))
    assert row["agent_part"] + row["user_part"] + row["task_part"] == pytest.approx(row["gap"])
