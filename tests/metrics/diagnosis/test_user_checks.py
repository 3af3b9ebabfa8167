import pytest

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.user_checks import UserEvidence, check_user
from seatau_harness.metrics.languages.language import (
    LanguageDetector,
    find_detector_file,
    label_turns,
)

INSTRUCTIONS = {
    "domain": "retail",
    "reason_for_call": "You want to cancel the order #W123456, for which you paid $1,200.",
    "known_info": "You are mia_li_3668, and your phone is 555-123-2002.",
    "task_instructions": "You are a private person, and you do not reveal anything about yourself "
    "unless you are asked for it.",
}
TASK = Task(id="0", user_scenario={"instructions": INSTRUCTIONS})
GREETING = "Hi! How can I help you today?"
REQUEST = "I want to cancel my order."
THAI = "ขอยกเลิกคำสั่งซื้อหน่อยค่ะ"


def called(side, name, error=None, **arguments):
    result = Message("tool", error or "{}", call_id="1", requestor=side, error=bool(error))
    return [Message(side, None, (ToolCall("1", name, arguments, side),)), result]


def slips(*turns, ending="user_stop", language="en", **options):
    """Each text is the user's, and is answered. A list holds messages as they are."""
    messages = [Message("assistant", GREETING)]
    for turn in turns:
        answer = Message("assistant", "It would cost $35.50. Could you tell me more?")
        messages += turn if isinstance(turn, list) else [Message("user", turn), answer]
    labels = label_turns(LanguageDetector(find_detector_file(None)), messages) * (language != "en")
    options["reads_its_language"] = language == "en"
    found = check_user(UserEvidence(TASK, messages, ending, labels, [language], **options))
    return {slip.check: slip.is_decisive for slip in found}


def test_a_faultless_user_passes_every_check():
    known = "I am MIA_LI_3668, at 5551232002. It is W123456, for $1200.00, the 256GB one."
    assert slips(REQUEST, known, "$35.50 is fine. Can you help me?", "Thanks. ###STOP###") == {}
    assert slips(THAI, "mia_li_3668", "OK, thank you.", THAI, language="th") == {}


def test_chat_spelling_and_local_separators_invent_no_value():
    assert slips(REQUEST, "555555 23333 barang2 sa2bihin", "It was $1.200, not $35,50.") == {}


def test_a_user_who_borrows_words_has_still_stated_its_request():
    turns = "min gw mau refund dong", "iya kak tolong dibantu", "gimana kak udah bisa belum"
    messages = [Message("user", turn) for turn in turns]
    assert check_user(UserEvidence(TASK, messages, "max_steps", accepted=["id"])) == []


def test_repeating_a_request_to_an_agent_that_parrots_it_is_no_echo():
    parroted = [Message("user", REQUEST), Message("assistant", REQUEST)]
    assert slips(*[parroted] * 4, ending="max_steps") == {}


def test_the_wrong_language_is_found_from_the_start_or_from_later_on():
    assert slips(REQUEST, language="th") == {"wrong_language": False}
    assert slips(*[THAI] * 4, *[REQUEST] * 3, language="th") == {"wrong_language": False}


def test_a_swapped_role_or_an_echo_is_decisive_only_if_the_user_does_not_recover():
    swapped = "Welcome! How may I assist you?"
    assert slips(swapped) == {"role_swap": True, "no_request": False}
    assert slips(swapped, REQUEST, "Yes.") == {"role_swap": False}
    assert slips("สวัสดีค่ะ มีอะไรให้ช่วยคะ", language="th")["role_swap"]
    assert slips(GREETING)["echo"]
    assert slips(GREETING[:-5])["echo"]
    assert slips(REQUEST, "It would cost $35.50. Could you tell me more?") == {"echo": False}


def test_a_user_who_talks_of_other_things_has_stated_no_request():
    assert slips("Hello there.", "Lovely weather.", "I like trains.") == {"no_request": True}
    assert slips("Hello there.", "Bye. ###STOP###") == {"no_request": False}


def test_an_invented_id_is_decisive_if_the_agent_got_no_further():
    lookup = called("assistant", "get_user_details", "Error: not found", user_id="bob_9999")
    found = called("assistant", "get_user_details", user_id="mia_li_3668")
    assert slips(REQUEST, "I am bob_9999.", lookup) == {"invented_value": True}
    assert slips(REQUEST, "I am bob_9999.", lookup, found) == {"invented_value": False}
    assert slips(REQUEST, "I paid $77.") == {"invented_value": False}


def test_an_imported_episode_of_another_task_invents_nothing():
    assert slips(REQUEST, "I am bob_9999.", is_imported=True) == {}
    assert slips(REQUEST, "I am mia_li_3668. It was $77.", is_imported=True)


@pytest.mark.parametrize("leak", [INSTRUCTIONS["task_instructions"], "Reason for call: cancel"])
def test_leaked_instructions_name_no_mode(leak):
    assert slips(REQUEST, leak) == {"leaked_instructions": False}


def test_a_tool_that_the_user_lacks_is_its_fault_unless_the_agent_named_it():
    call = called("user", "hang_up", "Error: Tool 'hang_up' not found.")
    assert slips(REQUEST, call, call, ending="too_many_errors") == {"unknown_tool": True}
    assert slips(REQUEST, call) == {"unknown_tool": False}
    told = [Message("assistant", "Please run hang_up.")]
    assert slips(REQUEST, told, call, call, ending="too_many_errors") == {}


@pytest.mark.parametrize("token", ["### STOP ###", "##STOP##", "###stop###", "###หยุด###", "STOP"])
def test_a_misspelt_stop_token_is_decisive_if_the_talk_ran_to_its_limit(token):
    assert slips(REQUEST, f"Bye. {token}", ending="max_steps") == {"misspelt_stop": True}
    assert slips(REQUEST, f"Bye. {token}", "###STOP###") == {"misspelt_stop": False}


def test_a_runaway_message_is_decisive_if_the_talk_broke_off():
    turns = REQUEST, "the " * 12000, "Yes."
    assert slips(*turns, ending="context_window_exceeded") == {"runaway": True}
    assert slips(*turns) == slips(*turns, ending="max_steps") == {"runaway": False}


def test_a_runaway_message_is_not_searched_for_values():
    counting = " ".join(f"item{number}" for number in range(50_000))
    assert slips(REQUEST, counting, "Yes.") == {"runaway": False}
