import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.asking import UnusableReply
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.explain import Check
from seatau_harness.metrics.review.reviewer import read_review, review_request
from seatau_harness.metrics.review.subject import ReviewSubject, conversation_text
from seatau_harness.metrics.review.tags import AGENT_TAGS, resolve_tag
from seatau_harness.metrics.review.tally import ReviewTally

MESSAGES = [
    Message("assistant", "Hello {policy}"),
    Message("user", None, (ToolCall("1", "look", {}, "user"),)),
    Message("tool", "No signal", call_id="1", requestor="user"),
    Message("assistant", "One moment.", (ToolCall("2", "find", {"id": 7}),)),
    Message("tool", "Error: not found", call_id="2", error=True),
    Message("assistant", None, (ToolCall("3", "find", {"id": 8}),)),
]
TASK = Task.model_validate({"id": "0", "user_scenario": {"instructions": "Get a signal."}})
MISSED = [Check("COMMUNICATE", "the price", False, True, None, "The agent never said it.")]


def subject(kind):
    return ReviewSubject(kind, TASK, MESSAGES, "user_stop", "Be kind.", "Be brief.", MISSED)


def read(kind, **reply):
    return read_review(json.dumps(reply), subject(kind))


@pytest.mark.parametrize(
    "raw, source, tag",
    [
        (" Wrong-Sequence ", "user", "wrong_sequence"),
        ("policy violation", "agent", "guideline_violation"),
        ("vi phạm nguyên tắc", "agent", "guideline_violation"),
        ("redundant_tool_call", "unknown", "irrelevant_tool_call"),
        ("redundant_tool_call", "user", "other"),
        ("made_up", "agent", "other"),
        ("no_error", "agent", None),
    ],
)
def test_tags_are_brought_into_the_vocabulary(raw, source, tag):
    assert resolve_tag(raw, source) == tag


def test_an_error_is_tidied_and_keeps_the_reviewers_own_tags():
    errors = [
        {"source": "AGENT", "severity": "Critical", "turn_idx": "3", "error_tags": "misread"},
        {"source": "user", "severity": "critical", "error_tags": ["minor", "x", "y"]},
        {"source": "tool", "severity": "minor", "turn_idx": 99, "reasoning": ["a"]},
    ]
    review = read("full", summary="So.", errors=errors)
    fields = ("source", "severity", "turn_idx", "error_tags", "raw_tags", "reasoning")
    assert [tuple(error[name] for name in fields) for error in review["errors"]] == [
        ("agent", "critical", 3, ["incorrect_interpretation"], ["misread"], ""),
        ("user", None, None, ["other"], ["minor", "x", "y"], ""),
        ("unknown", None, None, [], [], '["a"]'),
    ]
    assert review["has_errors"] and review["agent_error"] and review["user_error"]


def test_a_critical_error_of_the_user_is_kept_in_a_review_of_the_user():
    review = read("user", errors=[{"severity": "critical_helped", "turn_idx": 1}])
    assert review["critical_user_error"]
    assert review["errors"][0]["severity"] == "critical_helped"


@pytest.mark.parametrize(
    "wrapping",
    [
        "```json\n%s\n```",
        "Here it is: %s Done.",
        '<think>Perhaps {"errors": 1}.</think>%s',
        "On {braces}:\n```\n%s\n```\nBye {}",
    ],
)
def test_the_object_is_found_amid_other_text(wrapping):
    text = wrapping % json.dumps({"errors": [], "summary": "Fine {really}."})
    assert read_review(text, subject("full"))["summary"] == "Fine {really}."


@pytest.mark.parametrize(
    "kind, text",
    [
        ("full", "I found no problems."),
        ("full", "{}"),
        ("full", '{"summary": "Cut off", "errors": [{"source": "agent"}, {"sou'),
        ("full", '{"errors": null}'),
        ("user", '{"errors": ["it lied"]}'),
        ("auth", '{"status": "maybe"}'),
        ("attribution", '{"owner": "nobody"}'),
        ("attribution", '{"owner": "agent", "fault_type": null}'),
    ],
)
def test_a_reply_that_cannot_be_read_is_never_a_clean_review(kind, text):
    with pytest.raises(UnusableReply):
        read_review(text, subject(kind))


def test_only_the_agents_faults_have_a_type():
    assert read("attribution", owner="User", fault_type="other")["fault_type"] is None


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(["user", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)
FIELDS = st.sampled_from(["source", "severity", "turn_idx", "error_tags", "raw_tags", "reasoning"])


@given(st.lists(st.dictionaries(FIELDS, VALUES), max_size=3) | VALUES, VALUES)
def test_any_reply_is_either_unusable_or_fit_to_store(errors, summary):
    with suppress(UnusableReply):
        review = read("full", errors=errors, summary=summary)
        json.dumps(review, ensure_ascii=False, allow_nan=False).encode()
        ReviewTally().add("full", review)
        for error in review["errors"]:
            assert set(error["error_tags"]) <= set(AGENT_TAGS)
            assert error["turn_idx"] in (None, *range(len(MESSAGES)))


def test_episodes_are_counted_by_their_worst_and_their_first_critical_error():
    errors = [
        {"source": "agent", "severity": "critical", "turn_idx": 3, "error_tags": ["misread"]},
        {"source": "agent", "severity": "minor", "turn_idx": 0},
        {"source": "user", "severity": "critical_hindered", "turn_idx": 1},
    ]
    tally = ReviewTally()
    tally.add("full", read("full", errors=errors))
    tally.add("full", read("full", errors=[]))
    worst = (
        ("agent", "critical"),
        ("user", "critical_hindered"),
        ("agent", "none"),
        ("user", "none"),
    )
    assert tally.worst == dict.fromkeys(worst, 1)
    assert tally.first_critical == {"user": 1}
    assert tally.retagged == {("agent", "misread", "incorrect_interpretation"): 1}


def test_the_users_view_hides_the_agents_calls_and_keeps_turn_numbers():
    assert conversation_text(MESSAGES, users_view=True) == (
        "[TURN 0] **assistant**:\nHello {policy}\n\n"
        "[TURN 1] **user**:\n**Tool Call**: look\n```json\n{}\n```\n\n"
        "[TURN 2] **tool**:\nReponse to: user\n```\nNo signal\n```\n\n"
        "[TURN 3] **assistant**:\nOne moment."
    )
    assert "[TURN 4] **tool (Error)**:" in conversation_text(MESSAGES)


def test_only_attribution_is_told_of_the_checks_and_no_slot_is_filled_twice(starter):
    def request(kind):
        return "\n".join(message["content"] for message in review_request(starter, subject(kind)))

    assert "Hello {policy}" in request("full") and "Be kind." in request("full")
    assert "Be brief." in request("user") and "{{" not in request("user")
    assert "the price" not in request("full")
    assert "the price" in request("attribution") and "**Tool Call**: find" in request("attribution")
