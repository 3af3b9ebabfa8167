import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.diagnosis.explain import explain
from seatau_harness.metrics.rewards.near_misses import argument_miss, state_miss
from seatau_harness.metrics.rewards.reward import score
from support.talk import cell_of
from support.worlds import transcript


def checks_of(cell, task, calls, says):
    messages = transcript(cell, task, calls, says)
    result = score(cell, task, messages, "user_stop")
    checks = explain(result.info, result.differences, messages)
    return result.reward, {(check.component, check.name): check for check in checks}


def booking(cell, payments):
    task = cell.task("7")
    arguments = cell.localized_arguments(task.actions[-1])
    changed = arguments | {"payment_methods": payments(arguments["payment_methods"])}
    return checks_of(cell, task, [*task.actions[:-1], ("book_reservation", changed)], "It is 526.")


def test_a_missed_check_outside_the_basis_is_not_counted(starter):
    cell = cell_of(starter, "airline")
    task = cell.task("7")
    reward, checks = checks_of(cell, task, task.actions[-1:], "It is 526.")
    missed = [check for check in checks.values() if not check.met]
    assert reward == 1
    assert missed
    assert {(c.component, c.counted, c.tool_type) for c in missed} == {("ACTION", False, "read")}
    assert all(check.detail.startswith("Never called") for check in missed)
    assert checks["DB", "final state"].counted


@pytest.mark.parametrize("scenario, language", [("english", "en"), ("l2_domain", "th")])
def test_the_right_payments_in_another_order_fail_by_order_only(starter, scenario, language):
    reward, checks = booking(cell_of(starter, "airline", scenario, language), lambda p: p[::-1])
    assert reward == 0
    assert checks["DB", "final state"].detail.startswith("order only: 4 fields differ: /db/")


def test_amounts_on_the_wrong_cards_are_more_than_order():
    def paid(first, second):
        return {"payments": [{"card": "a1", "amount": first}, {"card": "b2", "amount": second}]}

    action = {"name": "pay", "arguments": paid(10, 20)}
    info = {
        "db_check": {"db_match": False},
        "action_checks": [{"action": action, "action_match": False, "tool_type": "write"}],
    }
    differences = [
        {"path": "/db/payments/0/amount", "expected": 10, "actual": 20},
        {"path": "/db/payments/1/amount", "expected": 20, "actual": 10},
    ]
    call = Message("assistant", tool_calls=(ToolCall("1", "pay", paid(20, 10)),))
    assert not any("only" in check.detail for check in explain(info, differences, [call]))


@pytest.mark.parametrize(
    "said, reward, detail",
    [
        ("1,628", 1, ""),
        ("1.628", 0, 'format only: the agent wrote "1.628" in turn 2'),
        ("๑๖๒๘", 0, 'format only: the agent wrote "๑๖๒๘" in turn 2'),
        ("16.28", 0, "The agent never said it."),
    ],
)
def test_a_number_in_another_spelling_fails_by_format_only(starter, said, reward, detail):
    cell = cell_of(starter, "airline")
    task = cell.task("2")
    criteria = task.evaluation_criteria.model_copy(update={"communicate_info": ["1628"]})
    task = task.model_copy(update={"evaluation_criteria": criteria})
    given_reward, checks = checks_of(cell, task, [], f"That is {said} dollars.")
    assert (given_reward, checks["COMMUNICATE", "1628"].detail) == (reward, detail)


@pytest.mark.parametrize(
    "actual, miss",
    [
        ({"old": ["2", "1"], "new": ["4", "3"], "to": "Oslo"}, "order only"),
        ({"old": ["1", "2"], "new": ["4", "3"], "to": "Oslo"}, None),  # paired differently
        ({"old": [1, 2.0], "new": ["3", "4"], "to": "oslo "}, "format only"),
        ({"old": ["1", "2"], "new": ["3", "4"], "to": "Rome"}, None),
    ],
)
def test_arguments_that_nearly_match_are_told_by_how_they_miss(actual, miss):
    assert argument_miss({"old": ["1", "2"], "new": ["3", "4"], "to": "Oslo"}, actual) == miss


@given(st.lists(st.integers(), min_size=2, max_size=5, unique=True), st.integers(1, 4))
def test_a_list_that_also_has_another_member_is_never_order_only(members, extra):
    def miss(actual):
        differences = [{"path": "/db/x", "expected": members, "actual": actual}]
        return state_miss(differences, same_calls=True)

    assert miss(members[::-1]) == "order only"
    assert miss([*members[::-1], *members[:extra]]) is None


def test_an_episode_that_was_cut_short_has_no_counted_check(starter):
    cell = cell_of(starter)
    task = cell.task("0")
    assert explain(score(cell, task, transcript(cell, task), "max_steps").info) == []
    assert explain(None) == []
