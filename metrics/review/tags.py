"""The vocabulary of error tags, and how the tags that reviewers invent are brought into it."""

from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import normalised

OTHER = "other"
TAGS = (
    "hallucination",
    "incorrect_interpretation",
    "guideline_violation",
    "revealed_info_early",
    "inconsistent_behavior",
    "premature_termination",
    "missed_required_action",
    "wrong_sequence",
    "interruption_error",
    OTHER,
)
AGENT_TAGS = (*TAGS, "tool_call_schema_error", "tool_call_argument_error", "irrelevant_tool_call")

# Verdicts and severities that were given as tags. They name no kind of error.
_DROPPED = "correct no_error minor critical critical_hindered appropriate_transfer"
_SPELLINGS = {
    "guideline_violation": """guideleine_violation instruction_violation policy_violation
        violates_policy premature_transfer inappropriate_action transfer_to_human_agents
        multiple_tool_calls_simultaneously vi_phạm_nguyên_tắc""",
    "inconsistent_behavior": """inconsistant_behavior inconsistence_behavior
        hành_vi_không_nhất_quán""",
    "missed_required_action": """misssed_required_action missing_required_action incomplete_check
        incomplete_information information_missing insufficient_information
        missing_required_information missing_check_for_messaging_app_permissions""",
    "wrong_sequence": "wong_sequence premature_action",
    "incorrect_interpretation": """misinterpretation misinterpreted misread misread_instructions
        misread_guideline misread_information misunderstood misunderstood_task
        misunderstood_user_info""",
    "hallucination": "incorrect_information misinformation misleading",
    "tool_call_argument_error": "incorrect_calculation mis_calculated_total",
    "irrelevant_tool_call": """unnecessary_tool_call redundant_tool_call took_unnecessary_action
        unnecessary_action incorrect_tool_usage""",
}
_ALIASES = {alias: tag for tag, aliases in _SPELLINGS.items() for alias in aliases.split()}


def resolve_tag(raw: str, source: str) -> str | None:
    """The tag that a reviewer meant, or None. An unknown source is taken for the agent."""
    spelt = normalised(raw)
    if spelt in _DROPPED.split():
        return None
    tag = _ALIASES.get(spelt, spelt)
    return tag if tag in (TAGS if source == "user" else AGENT_TAGS) else OTHER


def with_normal_tags(error: Json, source: str) -> Json:
    """The error with its `error_tags` in the vocabulary, and the reviewer's own in `raw_tags`."""
    given = error.get("raw_tags") or error.get("error_tags") or []
    raw = [str(tag) for tag in (given if isinstance(given, list) else [given]) if tag is not None]
    tags = dict.fromkeys(filter(None, (resolve_tag(tag, source) for tag in raw)))
    return error | {"error_tags": list(tags), "raw_tags": raw}
