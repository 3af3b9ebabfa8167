import json

import pytest

from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.metrics.audit.documents import unexpected_calls
from support import banking

NAMED = {"discoverable_tool_name": "get_card_last_4_digits"}
GIVE = ("give_discoverable_user_tool", NAMED)
ARGUMENTS = json.dumps({"credit_card_account_id": "card"})
RUN = ("call_discoverable_user_tool", NAMED | {"arguments": ARGUMENTS})


@pytest.mark.parametrize(
    ("actions", "scenario", "severities"),
    [
        ([GIVE], "Run get_card_last_4_digits if you get it.", ["error"]),
        ([GIVE], "Ask for help.", ["warning"]),
        ([GIVE, RUN], "Run get_card_last_4_digits if you get it.", []),
    ],
)
def test_a_tool_that_is_handed_over_has_to_be_expected(tmp_path, actions, scenario, severities):
    task = banking.task(1, [], *actions) | {"user_scenario": {"instructions": scenario}}
    for action in task["evaluation_criteria"]["actions"][1:]:
        action["requestor"] = "user"
    cell = banking.banking_cell(open_pack(banking.write_pack(tmp_path, [task])))
    assert [finding.severity for finding in unexpected_calls(cell, cell.tasks())] == severities
