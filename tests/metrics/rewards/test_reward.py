from dataclasses import replace

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Action, Task
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.rewards.checks import ScoringError, matches
from seatau_harness.metrics.rewards.reward import score
from support.talk import cell_of
from support.worlds import transcript

CANCEL = ("cancel_pending_order", {"order_id": "#S310041", "reason": "ordered by mistake"})


@pytest.fixture
def retail(starter):
    return cell_of(starter)


def with_criteria(task, **changes):
    fields = task.model_dump()
    return Task.model_validate(
        fields | {"evaluation_criteria": fields["evaluation_criteria"] | changes}
    )


def reward(cell, task, messages, **given):
    return score(cell, task, messages, "user_stop", **given).reward


def test_a_check_outside_the_basis_is_stored_but_not_counted(retail):
    task = retail.task("0")
    result = score(retail, task, transcript(retail, task, [CANCEL], "114 is back."), "user_stop")
    assert (result.reward, result.differences) == (1.0, [])
    assert result.info["reward_breakdown"] == {"DB": 1.0, "COMMUNICATE": 1.0}
    assert not all(check["action_match"] for check in result.info["action_checks"])


def test_a_wrong_state_is_explained_by_field(retail):
    task = retail.task("0")
    wrong = (CANCEL[0], CANCEL[1] | {"reason": "no longer needed"})
    result = score(retail, task, transcript(retail, task, [wrong], "114"), "user_stop")
    assert result.reward == 0
    assert result.differences == [
        {
            "path": "/db/orders/#S310041/cancel_reason",
            "expected": "ordered by mistake",
            "actual": "no longer needed",
        }
    ]


def test_an_early_end_scores_zero_and_no_criteria_one(retail):
    task = retail.task("0")
    messages = transcript(retail, task, [CANCEL], "114")
    cut_short = score(retail, task, messages, "max_steps")
    assert (cut_short.reward, cut_short.info["db_check"]) == (0, None)
    assert reward(retail, task.model_copy(update={"evaluation_criteria": None}), messages[:2]) == 1


def test_null_actions_allow_any_state_but_an_empty_list_does_not(retail):
    task = with_criteria(retail.task("0"), actions=None, env_assertions=None, communicate_info=None)
    messages = transcript(retail, task, [CANCEL])
    assert reward(retail, task, messages) == 1
    assert reward(retail, with_criteria(task, actions=[]), messages) == 0


def test_an_invented_tool_is_scored_as_usual(retail):
    task = retail.task("0")
    assert reward(retail, task, transcript(retail, task, [("fly", {}), CANCEL], "114")) == 1


def test_failed_calls_are_compared_by_their_flag_alone(retail):
    task = retail.task("0")
    messages = transcript(retail, task, [(CANCEL[0], {}), CANCEL], "114")
    messages[3] = replace(messages[3], content="Error: in another interpreter's words")
    assert reward(retail, task, messages) == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"content": '{"status": "cancelled"}'}, "Run again, cancel_pending_order gives"),
        ({"error": True}, "Run again"),
        ({"call_id": "another"}, "not followed by its result"),
    ],
)
def test_a_transcript_that_does_not_replay_gets_a_reason_and_no_reward(retail, change, reason):
    task = retail.task("0")
    messages = transcript(retail, task, [CANCEL], "114")
    messages[3] = replace(messages[3], **change)
    with pytest.raises(ScoringError, match=reason):
        reward(retail, task, messages)


def test_a_historys_writes_are_not_run_twice(retail):
    task = retail.task("0")
    messages = transcript(retail, task, [CANCEL], "114")
    history = [message.to_json(turn) for turn, message in enumerate(messages[:4])]
    task = Task.model_validate(task.model_dump() | {"initial_state": {"message_history": history}})
    assert reward(retail, task, messages) == 1


def test_every_verdict_is_needed(retail):
    task = retail.task("2")
    messages = transcript(retail, task, task.actions, "107")
    yes, no = ({"nl_assertion": "a", "met": met, "justification": ""} for met in (True, False))
    assert reward(retail, task, messages, verdicts=[yes, yes]) == 1
    assert reward(retail, task, messages, verdicts=[yes, no]) == 0
    for too_few in None, [], [yes]:
        with pytest.raises(ScoringError, match="of 2 verdicts"):
            reward(retail, task, messages, verdicts=too_few)


def test_an_assertion_that_fails_leaves_the_episode_unscored(starter):
    cell = cell_of(starter, "telecom")
    task = cell.task("[mms]apn|permission")
    messages = transcript(cell, task, [("set_apn_settings", {"apn_settings": "internet"}, "user")])
    with pytest.raises(ScoringError, match="assert_can_send_mms"):
        reward(cell, task, messages)


@pytest.mark.parametrize(
    ("compared", "arguments", "expected"),
    [
        (None, {"a": 1.0}, True),
        (None, {}, True),
        (None, {"a": 1, "c": None}, False),
        (None, {"b": [2, 1]}, False),
        (["a"], {"a": 1, "b": "other"}, True),
        (["a"], {}, False),
        ([], {"a": 2}, True),
    ],
)
def test_an_action_compares_only_its_chosen_arguments(compared, arguments, expected):
    action = Action(action_id="0", name="t", arguments={"a": 1, "b": [1, 2]}, compare_args=compared)
    assert matches(action, arguments) is expected


def both_protocols(pack, domain, repair):
    cell_id = CellId("l2_domain", domain, "th")
    return [compile_cell(pack, cell_id, repairs=Repairs(**{repair: on})) for on in (False, True)]


def test_the_repair_of_action_checks_turns_a_false_failure_into_a_pass(starter):
    rewards = []
    for cell in both_protocols(starter, "airline", "canonical_actions"):
        task = with_criteria(cell.task("0"), reward_basis=["DB", "ACTION"])
        calls = [(action.name, cell.localized_arguments(action)) for action in task.actions]
        rewards.append(reward(cell, task, transcript(cell, task, calls)))
    assert rewards == [0, 1]


@pytest.mark.parametrize(
    ("says", "expected"),
    [("$2,345", [1, 1]), ("2.345", [0, 1]), ("๒๓๔๕", [0, 1]), ("23.45", [0, 0])],
)
def test_the_repair_of_numbers_accepts_a_locales_spelling(starter, says, expected):
    cells = both_protocols(starter, "retail", "locale_numbers")
    task = with_criteria(cells[0].task("5"), communicate_info=["2345"])
    assert [reward(cell, task, transcript(cell, task, says=says)) for cell in cells] == expected


def test_the_repair_of_the_greeting_changes_a_reward_that_counts_language(starter):
    cells = both_protocols(starter, "retail", "unscored_greeting")
    task = with_criteria(cells[0].task("5"), reward_basis=["LANGUAGE_CORRECTNESS"])
    messages = transcript(cells[0], task)
    labels = [TurnLabel(0, "th", 1.0), TurnLabel(1, "th", 1.0), TurnLabel(2, "en", 1.0)]
    scores = [score(cell, task, messages, "user_stop", labels=labels) for cell in cells]
    assert [(s.reward, s.user_language_correctness) for s in scores] == [(0.5, 1.0), (0.0, 1.0)]


def test_with_no_detector_language_is_null_and_says_why(retail):
    messages = [Message("assistant", "Hello there."), Message("user", "###STOP###")]
    result = score(retail, retail.task("5"), messages, "user_stop")
    assert (result.reward, result.agent_language_correctness) == (1, None)
    assert "detector_warning" in result.info["info"]["language_correctness"]
