import json

import pytest

from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.inspecting import episodes, flowing, rows, stored, sweep, through
from support.server import USAGE, Provider, completion, error

ERROR = {"source": "agent", "severity": "critical", "turn_idx": 2, "reasoning": "No."}
# One object that answers each kind of review.
ANSWER = {
    "summary": "Poor.",
    "errors": [ERROR | {"error_tags": ["Policy Violation", "no_error"]}],
    "status": "failed",
    "owner": "agent",
    "fault_type": "goal_partially_completed",
    "description": "It gave up.",
}


def reviewer(call, **options):
    return completion(json.dumps(ANSWER), **options)


@pytest.fixture
def review(cli):
    """On a sweep in which task 0 fails and task 5 passes."""
    sweep(cli, "--task-ids", 0, 5, agent="scripted/idle")
    return lambda provider, *flags: cli(
        "review", "--review-llm", "openai/reviewer", *through(provider), *flags
    )


def kinds(task_id):
    return [one.kind for one in stored("reviews", task_id)]


def test_errors_authentication_and_fault_are_stored_and_a_rerun_makes_no_call(review, cli):
    scores = rows("scores")
    with Provider(reviewer) as provider:
        status, output = review(provider)
        assert (status, len(provider.calls)) == (0, 5)
        again = review(provider, "--preflight")
        assert (again[0], len(provider.calls)) == (0, 5)
    assert again[1].splitlines()[1:] == output.splitlines()[1:]
    assert (kinds("0"), kinds("5")) == (["full", "auth", "attribution"], ["full", "auth"])
    (found,) = stored("reviews", "0")[0].body["errors"]
    assert found["error_tags"] == ["guideline_violation"]
    assert found["raw_tags"] == ["Policy Violation", "no_error"]
    assert "2 of 2 episodes reviewed by openai/reviewer (model-labelled" in output
    assert "2 × agent: 'Policy Violation' → guideline_violation" in output
    assert "2 × agent: 'no_error' → dropped" in output
    assert rows("scores") == scores
    shown = flowing(cli("show", "--failed")[1])
    assert "Review, model-labelled by openai/reviewer" in shown
    assert "agent, goal_partially_completed: It gave up." in shown


def test_an_unusable_reply_is_drawn_again(review):
    with Provider(lambda call: completion("All fine!") if call.number < 3 else reviewer(call)) as p:
        status, _ = review(p, "--mode", "user", "--task-ids", 0)
    assert (status, len(p.calls), kinds("0"), kinds("5")) == (0, 3, ["user"], [])


@pytest.mark.parametrize("response", [lambda: completion("All fine!"), lambda: error(500)])
def test_a_review_that_cannot_be_had_is_left_out_and_is_all_that_a_rerun_asks(review, response):
    def spoiler(call):
        return response() if "Sample solution" in call.messages[1]["content"] else reviewer(call)

    with Provider(spoiler) as provider:
        status, output = review(provider)
    assert status == 3
    assert "0 of 2 episodes reviewed" in output and "2 reviews could not be had" in output
    assert kinds("5") == ["auth"]
    with Provider(reviewer) as provider:
        assert review(provider)[0] == 0
    assert (len(provider.calls), kinds("5")) == (2, ["auth", "full"])


def test_the_budget_stops_a_review_and_a_larger_one_finishes_it(review):
    with Provider(lambda call: reviewer(call, usage=USAGE | {"cost": 1.0})) as provider:
        status, output = review(provider, "--budget", 2.5)
        assert status == 3 and "budget" in output
        assert 0 < len(provider.calls) <= 2
        assert review(provider, "--budget", 100)[0] == 0
    assert len(provider.calls) == 5


def test_other_arguments_are_another_reviewer(review):
    with Provider(reviewer) as provider:
        review(provider, "--mode", "attribution")
        review(provider, "--mode", "attribution", "--review-llm-args", '{"temperature": 1}')
    assert [call.body["temperature"] for call in provider.calls] == [0, 1]


def test_a_dry_run_counts_and_prices_the_calls_with_no_key(review, cli):
    prices = '{"openai/dear": {"input": 1000, "output": 1000}}'
    flags = ["--review-llm", "openai/dear", "--prices", prices, "--no-attribution"]
    status, output = cli("review", *flags, "--dry-run")
    assert status == 0 and "4 calls: 2 full, 2 auth" in output and "about $" in output
    assert rows("reviews") == []
    status, output = cli("review", *flags)
    assert status == 2 and "OPENAI_API_KEY" in output


def test_the_default_reviewer_is_the_sweeps_judge_and_unfinished_episodes_are_skipped(cli):
    with Provider(lambda call: error(500) if call.number == 1 else None) as provider:
        models = ["--user-llm", "openai/user", "--judge-llm", "openai/the-judge"]
        sweep(cli, "--task-ids", 0, 5, *models, *through(provider))
    with Provider(reviewer) as provider:
        status, output = cli("review", *through(provider))
    assert status == 0 and "Skipped 1 episode" in output
    assert {call.model for call in provider.calls} == {"the-judge"}
    assert [bool(kinds(t)) for t in "05"] == [episodes()[t].status == "scored" for t in "05"]


def test_scripted_reviews_follow_the_checks_and_say_that_they_are_simulated(cli):
    flags = ["--review", "--user-llm", "scripted/fallible", "--num-trials", 4]
    status, output = sweep(cli, *flags, agent="scripted/fallible")
    assert status == 0 and "32 of 32 episodes reviewed by scripted/gold (simulated" in output
    owners = set()
    with Store("seatau.db") as store:
        for episode in Results(store).episodes("default"):
            found = {one.kind: one.body for one in store.reviews(episode.plan.episode_id)}
            critical = [e for e in found["full"]["errors"] if e["severity"] != "minor"]
            assert bool(critical) == ("attribution" in found) == (episode.reward < 1)
            assert found["full"]["summary"].startswith("Simulated")
            owners.add(found.get("attribution", {}).get("owner"))
    assert owners == {None, "agent", "user"}
