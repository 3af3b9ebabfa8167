"""The one sum of episodes: by contestant, user and cell. Every table of scores starts from it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.metrics.diagnosis.user_checks import MOST_OFF_LANGUAGE, MOST_SPOILED
from seatau_harness.metrics.stats.passk import TOLERANCE
from seatau_harness.results.filter import PASSED, USER

KEYS = f"""e.agent_label, {USER}, e.split, e.scenario, e.domain, e.language, e.tool_mix,
    f.judge_llm, f.judge_args, f.agent_hosts, f.user_hosts, f.warnings, f.damage"""
SUMS = {
    "planned": "count(*)",
    "pending": "sum(f.status = 'pending')",
    "unscored": "sum(f.status = 'unscored')",
    "scored": "sum(f.status = 'scored')",
    "failed": "sum(f.status = 'failed')",
    "redone": "sum(f.redone > 0)",
    "redone_by_outcome": "sum(f.redone_by_outcome)",
    "started_over": "sum(f.started_over > 0)",
    "passed_when_redone": f"sum(f.redone AND {PASSED})",
    "passed_before_redo": f"count(*) FILTER (WHERE f.first_reward >= {1 - TOLERANCE!r})",
    "reused": "count(*) FILTER (WHERE f.reused)",
    "off_language": "count(*) FILTER (WHERE instr(f.user_checks, 'wrong_language'))",
    "spoiled": """count(*) FILTER (WHERE f.failure_mode = 'user_fault'
        OR f.failure_mode = 'user_left_early' AND instr(f.user_checks, 'no_request'))""",
    "with_language": "count(f.own_language_correctness)",
    "language_sum": "total(f.own_language_correctness)",
    "outcomes": f"json_group_array(json_array(e.task_id, iif(f.reward IS NULL, NULL, {PASSED})))",
    "agent_costs": "json_group_array(f.agent_cost)",
    "turn_seconds": "'[' || group_concat(f.agent_turn_seconds) || ']'",
}
COUNTS = (
    "planned",
    "pending",
    "unscored",
    "scored",
    "failed",
    "redone",
    "redone_by_outcome",
    "started_over",
)


class Tally(NamedTuple):
    """A contestant's episodes in one cell that are alike in user, split, judge, hosts and warnings.

    Its fields follow `KEYS` and `SUMS`.
    """

    simulated: bool
    stopped: bool  # the contestant was in a race, and has episodes that were never played
    agent_label: str
    user_llm: str | None
    user_strategy: str | None
    persona: str
    channel: str
    split: str | None
    scenario: str
    domain: str
    language: str
    tool_mix: str | None
    judge_llm: str | None
    judge_args: str | None  # JSON, as are the three lists that follow
    agent_hosts: str
    user_hosts: str
    warnings: str
    damage: str | None
    planned: int
    pending: int
    unscored: int
    scored: int
    failed: int
    redone: int
    redone_by_outcome: int
    started_over: int
    passed_when_redone: int
    passed_before_redo: int
    reused: int
    off_language: int  # episodes whose user spoke the wrong language
    spoiled: int  # episodes lost to a fault of the user's, or to its leaving with no request
    with_language: int  # episodes that have a language score of the agent's own
    language_sum: float
    outcomes: str  # for `rewards_of`
    agent_costs: str  # JSON, with an item for each of the outcomes
    turn_seconds: str  # the same

    @property
    def user(self) -> UserProfile:
        return UserProfile.of(self)

    @property
    def cell(self) -> CellId:
        return CellId(self.scenario, self.domain, self.language, self.tool_mix)


def counts_of(tallies: Sequence[Tally], names: Iterable[str] = COUNTS) -> dict[str, int]:
    return {name: sum(getattr(one, name) for one in tallies) for name in names}


def rewards_of(tallies: Iterable[Tally]) -> dict[str, list[float | None]]:
    """Return each task's trials, in one cell: 1 for a pass, 0 for another score, else None."""
    rewards: dict[str, list[float | None]] = defaultdict(list)
    for tally in tallies:
        for task_id, outcome in json.loads(tally.outcomes):
            rewards[task_id].append(outcome)
    return dict(rewards)


def has_unusable_user(tallies: Sequence[Tally]) -> bool:
    """Whether a cell's user left its language or its role so often that it measures no agent."""
    played = sum(one.planned - one.pending for one in tallies)
    wrong, spoiled = counts_of(tallies, ["off_language", "spoiled"]).values()
    return wrong >= max(1, MOST_OFF_LANGUAGE * played) or spoiled >= max(1, MOST_SPOILED * played)


def language_mean(tallies: Sequence[Tally]) -> float | None:
    episodes = sum(one.with_language for one in tallies)
    return sum(one.language_sum for one in tallies) / episodes if episodes else None
