"""The prose of tool replies, which is the benchmark's and so comes from the pack."""

from collections.abc import Iterable
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.domains.banking.hidden import AGENT_TOOLS, USER_TOOLS
from seatau_harness.domains.retrieval import DomainFiles

TEXTS_FILE = "en/tool_texts.json"
_LIMIT = "request_temporary_debit_card_limit_increase_8374"


class TextLocation(NamedTuple):
    """Where the importer finds a text in the benchmark's source."""

    tool: str
    opening: str
    strings: int = 1  # how many of the tool's string constants it spans


PASSAGES = {
    "atm_third_party": TextLocation("get_atm_deposit_images_8473", "Deposit images are"),
    "atm_no_images": TextLocation("get_atm_deposit_images_8473", "Reason: Deposit"),
    "credit_replaced": TextLocation("order_replacement_credit_card_7291", "The old card has"),
    "interest_report": TextLocation("submit_interest_discrepancy_report_7294", "The backend team"),
    "debit_ordered": TextLocation("order_debit_card_5739", "Note: Card will"),
    "activated_new": TextLocation("activate_debit_card_8291", "Your card is", 2),
    "activated_replacement": TextLocation("activate_debit_card_8292", "Your replacement card", 5),
    "activated_reissued": TextLocation("activate_debit_card_8293", "Your reissued card"),
    "reissued_grace": TextLocation("activate_debit_card_8293", "After 24 hours"),
    "reissued_reminder": TextLocation("activate_debit_card_8293", "Reminder: If"),
    "closed_security": TextLocation("close_debit_card_4721", "IMPORTANT: This", 2),
    "closed_fraud": TextLocation("close_debit_card_4721", "Please advise", 2),
    "closed_final": TextLocation("close_debit_card_4721", "Note: This card", 2),
    "frozen": TextLocation("freeze_debit_card_3892", "While frozen:", 7),
    "unfrozen": TextLocation("unfreeze_debit_card_3893", "The card is now", 2),
    "recurring_blocked": TextLocation("set_debit_card_recurring_block_7382", "All recurring/"),
    "recurring_unblocked": TextLocation(
        "set_debit_card_recurring_block_7382", "Recurring/subscription"
    ),
    "alert_bank_initiated": TextLocation(
        "clear_debit_card_fraud_alert_4892", "BANK_INITIATED_ALERT"
    ),
    "alert_cleared": TextLocation("clear_debit_card_fraud_alert_4892", "The fraud alert", 4),
    "velocity_cleared": TextLocation("clear_debit_card_fraud_alert_4892", "The card is now", 3),
    "pin_reset": TextLocation("reset_debit_card_pin_6284", "The new PIN is", 5),
    "pin_changed": TextLocation("change_debit_card_pin_6285", "The new PIN is", 4),
    "limit_teen": TextLocation(_LIMIT, "Light Green Account"),
    "limit_restricted": TextLocation(_LIMIT, "This may be"),
    "limit_expiry": TextLocation(_LIMIT, "Important Information:", 2),
    "limit_notes": TextLocation(_LIMIT, "- Only one", 5),
    "referral_share": TextLocation("submit_referral", "Share your referral"),
}


def load_texts(files: DomainFiles) -> dict[str, str]:
    return _entries(files, TEXTS_FILE, PASSAGES)


def load_docstrings(files: DomainFiles) -> dict[str, str]:
    """Those of the hidden tools."""
    agent = _entries(files, "en/tools.json", AGENT_TOOLS)
    return agent | _entries(files, "en/user_tools.json", USER_TOOLS)


def _entries(files: DomainFiles, name: str, keys: Iterable[str]) -> dict[str, str]:
    """A gap is refused now. Later it would be an error reply, which the agent is blamed for."""
    entries = files.load(name, dict[str, str])
    try:
        return {key: entries[key].replace("\r\n", "\n") for key in keys}
    except KeyError as error:
        raise InputError(f"Its {name} has no entry {error}.") from None
