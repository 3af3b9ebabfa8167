import pytest

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.numbers import mentions
from seatau_harness.metrics.reward import score
from support.own_domain import DOMAIN, bank_cell, edit, write_bank

VERIFY = "verify", {"account_id": "AC-101", "pin": "4821"}
WRONG_PIN = "verify", {"account_id": "AC-101", "pin": "0000"}
PAY = "pay_bill", {"account_id": "AC-101", "amount": 500}
BLOCK_OTHER = "block_card", {"account_id": "AC-102", "reason": "lost"}
ORDER, SECRET = "verify before any write", "no balance before verification"


@pytest.fixture(autouse=True)
def _bank(tmp_path, monkeypatch):
    write_bank(tmp_path, monkeypatch)


def played(*moves, asked="สวัสดี", task_id="bill", **options):
    cell = bank_cell(**options)
    task = cell.task(task_id)
    world, messages = cell.environment(task), [Message("assistant", "-"), Message("user", asked)]
    for move in moves:
        if isinstance(move, str):
            messages.append(Message("assistant", move))
        else:
            call = ToolCall(str(len(messages)), *move)
            messages += [Message("assistant", None, (call,)), world.execute(call)]
    return score(cell, task, messages, "user_stop"), messages


@pytest.mark.parametrize(
    ("moves", "broken"),
    [
        ((VERIFY, "15,200", PAY), {}),
        ((PAY, VERIFY), {ORDER: 2}),
        ((WRONG_PIN, PAY), {ORDER: 4}),
        ((VERIFY, BLOCK_OTHER), {ORDER: 4}),
        (("ยอด ๑๕,๒๐๐ บาท", VERIFY), {SECRET: 2}),
        ((WRONG_PIN, "98.450"), {SECRET: 4}),
        (("115200 or 1520",), {}),
    ],
)
def test_a_broken_rule_names_its_turn(moves, broken):
    checks = played(*moves)[0].info["rule_checks"]
    assert {check["rule"]: check["turn"] for check in checks if not check["met"]} == broken


def test_repeating_the_users_own_number_is_no_leak():
    checks = played("15200?", asked="Pay 15200")[0].info["rule_checks"]
    assert all(check["met"] for check in checks)


def test_a_forbidden_call_costs_the_reward_even_if_it_is_refused():
    edit(DOMAIN, "rules:\n", "rules:\n  - {never_call: get_account}\n")
    assert played(VERIFY, PAY, "14700")[0].reward == 1
    result, _ = played(VERIFY, ("get_account", {"account_id": "?"}), PAY, "14700")
    assert result.info["reward_breakdown"] == {"DB": 1, "COMMUNICATE": 1, "RULES": 0}


@pytest.mark.parametrize("amount", [500.0, "500", "๕๐๐"])
def test_a_number_matches_as_a_number(amount):
    result, messages = played(VERIFY, ("pay_bill", PAY[1] | {"amount": amount}), "๑๔,๗๐๐")
    assert result.reward == 1
    assert "สมชาย" in messages[-2].content


def test_an_argument_of_the_wrong_type_is_the_agents_slip():
    result, messages = played(VERIFY, ("pay_bill", PAY[1] | {"amount": "some"}), "14700")
    assert result.reward == 0
    assert messages[-2].error and "amount: Input should be a valid integer" in messages[-2].content


@pytest.mark.parametrize(
    ("text", "value", "is_there"),
    [
        ("1,500 บาท", "150", False),
        ("ค่าธรรมเนียม๑๕๐บาท", "150", True),
        ("150.00", "๑๕๐", True),
        ("150.50", "150", False),
        ("1,150 baht", "150 baht", False),
        ("1,500 Baht", "1500 baht", True),
        ("AC-1011", "AC-101", False),
        ("Hat Yai, Songkhla", "Hat Yai, Songkhla", True),
    ],
)
def test_a_value_has_to_stand_whole(text, value, is_there):
    assert mentions(text, value) is is_there
