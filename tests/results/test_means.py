"""A mean knows what it rests on, and is compared only on what it shares."""

import sqlite3
from contextlib import closing
from statistics import median

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.results.means import CellResults, Mean, alike, by_domain, ranks
from seatau_harness.results.reader import Results
from support.server import Provider


def cell(domain, rewards, language="en", **more):
    scenario = "english" if language == "en" else "l2_domain"
    return CellResults(CellId(scenario, domain, language), rewards, **more)


def test_means_are_cut_down_to_the_cells_and_tasks_that_they_share():
    wide = Mean([cell("airline", {"0": [0]}), cell("retail", {"0": [1], "1": [0], "2": [0]})])
    narrow = Mean([cell("retail", {"0": [1], "1": [0], "2": [None]})])
    apart = Mean([cell("telecom", {"0": [1]})])
    shared = alike({"apart": apart, "wide": wide, "narrow": narrow})
    assert {key: (one.value, one.basis) for key, one in shared.items()} == {
        "wide": (0.5, "2 tasks of retail"),
        "narrow": (0.5, "2 tasks of retail"),
    }
    assert (narrow.scored, narrow.planned) == (2, 3)


def test_a_rank_rests_on_the_tasks_that_two_share():
    rewards = {"all": [1, 1, 0, 0], "easy": [1, 1, None, None], "worse": [1, 0, None, None]}
    means = {
        name: Mean([cell("retail", {str(task): [one] for task, one in enumerate(own)})])
        for name, own in rewards.items()
    }
    means["apart"] = Mean([cell("airline", {"0": [1]})])
    assert ranks(means) == {"all": 1, "easy": 1, "worse": 3}


def test_a_language_is_compared_with_english_by_domain():
    english = Mean([cell("airline", {"0": [0]}), cell("retail", {"0": [1]})])
    thai = Mean([cell("retail", {"0": [1]}, "th")])
    assert [one.value for one in alike({"en": english, "th": thai}, by_domain).values()] == [1, 1]


def test_a_cost_is_given_only_if_every_scored_episode_has_one():
    rewards = {"0": [1, 0], "1": [0, None], "2": [1]}
    costs = {"0": [0.1, 0.3], "1": [0.4], "2": [0.3]}
    assert Mean([cell("retail", rewards, costs=costs)]).cost == pytest.approx((0.3, 0.6, 4))
    assert Mean([cell("retail", rewards, costs=costs | {"2": [None]})]).cost == (None, None, 3)


def test_latency_follows_the_tasks_that_are_kept():
    timed = cell("retail", {"0": [1], "1": [1]}, turn_seconds={"0": [1, 2, 3], "1": [50]})
    assert Mean([timed]).latency.median == 2.5
    assert Mean([timed.on({"0"})]).latency == pytest.approx((2, 3, 3))


def test_a_turn_is_all_the_agents_calls_between_two_messages_of_the_user(cli):
    with Provider() as provider:
        assert cli("sweep", *provider.flags(), "--task-ids", 0)[0] == 0
    with closing(sqlite3.connect("s.db")) as store, store:
        store.execute("UPDATE calls SET seconds = iif(role = 'agent', 2, 100), cost = 0.25")
        store.execute("DELETE FROM facts")
    with Results("s.db") as results:
        (sweep,) = results.sweeps()
        (episode,) = results.episodes(sweep)
        roles = "".join(message.role[0] for message in episode.messages[1:])
        mean = Mean.of(results.tallies(sweep))
    turns = [2.0 * part.count("a") for part in roles.split("u") if "a" in part]
    assert episode.agent_turn_seconds == turns != []
    assert (mean.latency.median, mean.cost.per_episode) == (median(turns), sum(turns) / 8)
