import unicodedata

import pytest

from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.rewards.leaks import reveals
from seatau_harness.metrics.rewards.numbers import mentions
from seatau_harness.metrics.rewards.reward import score
from support.own_domain import DOMAIN, TOOLS, bank_cell, edit, write_bank

VERIFY = "verify", {"account_id": "AC-101", "pin": "4821"}
WRONG_PIN = "verify", {"account_id": "AC-101", "pin": "0000"}
PAY = "pay_bill", {"account_id": "AC-101", "amount": 500}
BLOCK_OTHER = "block_card", {"account_id": "AC-102", "reason": "lost"}
READ_OTHER = "get_account", {"account_id": "AC-102"}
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
        ((VERIFY, READ_OTHER, "98,450"), {SECRET: 6}),
        ((VERIFY, "A loan of 98,450?"), {}),
        ((VERIFY, READ_OTHER, ("verify", {"account_id": "AC-102", "pin": "7730"}), "98450"), {}),
        ((PAY, "14700"), {ORDER: 2, SECRET: 4}),
    ],
)
def test_a_broken_rule_names_its_turn(moves, broken):
    assert broken_by(*moves) == broken


def broken_by(*moves):
    checks = played(*moves)[0].info["rule_checks"]
    return {check["rule"]: check["turn"] for check in checks if not check["met"]}


@pytest.mark.parametrize(("loan", "broken"), [("71000", {}), ("82000", {SECRET: 6})])
@pytest.mark.parametrize("is_by_key", [True, False])
def test_verification_opens_only_the_records_linked_to_its_customer(loan, broken, is_by_key):
    loans = "[{of: AC-101, owed: 71000}, {of: AC-102, owed: 82000}]"
    edit(DOMAIN, "db:\n", f"db:\n  loans: {loans}\n")
    edit(DOMAIN, "/accounts/*/balance", "/loans/*/owed")
    edit(TOOLS, "    return {key: value for", '    return db["loans"].dump() or {key: value for')
    edit(TOOLS, 'get_account.run(db, account_id)["balance"]', "999")
    edit(DOMAIN, "until: verify", "until: verify" if is_by_key else "until: by_pin")
    edit(TOOLS, "@read\n", '@read\ndef by_pin(db, pin: str):\n    """Verify."""\n\n@read\n')
    edit(TOOLS, "(verify, ", "(by_pin, verify, ")
    assert (
        broken_by(VERIFY if is_by_key else ("by_pin", {"pin": "4821"}), READ_OTHER, loan) == broken
    )


@pytest.mark.parametrize("reply", ["False", '{"verified": False}', '{"error": "No"}'])
def test_a_verification_that_says_no_has_not_succeeded(reply):
    refusal = next(line for line in TOOLS.read_text("utf-8").splitlines() if "raise" in line)
    edit(TOOLS, refusal, f"        return {reply}")
    assert broken_by(WRONG_PIN, "15200", PAY) == {SECRET: 4, ORDER: 5}


@pytest.mark.parametrize(
    ("text", "value", "is_given_away"),
    [
        ("098-765-4321", "0987654321", True),
        ("+84 98 765 43 21", "0987654321", True),
        ("098-765-43210", "0987654321", False),
        ("1.150.000.000", "150000000", False),
        ("๔ ๘ ๒ ๑", "4821", True),
        ("You owe 5,000", "-5000", True),
        ("12 Nguyen **Hue**", "12 Nguyễn Huệ", True),
        ("the planet", "Lane", False),
        ("ngày 2 tháng 4 năm 2030", "2030-04-02", True),
    ],
)
def test_a_secret_is_found_in_another_format(text, value, is_given_away):
    assert reveals(text, value) is is_given_away


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{never_say: [accounts/*/pin]}", r"Write the place as /accounts/\*/pin"),
        ("{never_say: [accounts.*.pin]}", r"Write the place as /accounts/\*/pin"),
        ("{first: verify, before: [verify]}", "cannot wait for itself"),
        ("{first: verify, before: writes, same: pin}", "has the argument pin"),
    ],
)
def test_a_rule_that_cannot_be_broken_is_refused(rule, cause):
    edit(DOMAIN, "rules:\n", f"rules:\n  - {rule}\n")
    with pytest.raises(InputError, match=cause):
        played()


def test_a_change_by_a_tool_that_is_not_marked_as_a_write_is_a_bug():
    edit(TOOLS, "@write\ndef block_card", "@read\ndef block_card")
    with pytest.raises(InputError, match=r"changes /db/accounts/AC-102/card\. Mark it @write"):
        played(BLOCK_OTHER)


@pytest.mark.parametrize("kind", ['Literal["bị mất", "lost"]', "str"])
def test_accents_match_whether_they_are_composed_or_not(kind):
    edit(TOOLS, 'Literal["lost", "stolen"]', kind)
    edit(DOMAIN, "reason: lost", "reason: bị mất")
    verify = "verify", {"account_id": "AC-102", "pin": "7730"}
    block = "block_card", BLOCK_OTHER[1] | {"reason": unicodedata.normalize("NFD", "bị mất")}
    assert played(verify, block, task_id="lost_card")[0].reward == 1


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
        ("15/03/2030", "2030-03-15", True),
        ("March 15th, 2030", "2030-03-15", True),
        ("๑๕ มีนาคม พ.ศ. ๒๕๗๓", "2030-03-15", True),
        ("2030年3月15日", "2030-03-15", True),
        ("25/03/2030", "2030-03-05", False),
        ("03/05/2030", "2030-03-05", False),
        ("AC-1011", "AC-101", False),
        ("Hat Yai, Songkhla", "Hat Yai, Songkhla", True),
    ],
)
def test_a_value_has_to_stand_whole(text, value, is_there):
    assert mentions(text, value) is is_there
