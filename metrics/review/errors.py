"""The reference's three reviews: both sides' errors, the user's alone, and authentication.

The prompts are the pack's, and the results have the reference's fields.
"""

import re
from typing import Any

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.review.replies import (
    read_choice,
    read_object,
    read_text,
    require_choice,
)
from seatau_harness.metrics.review.subject import ReviewSubject, conversation_text, fenced
from seatau_harness.metrics.review.tags import with_normal_tags

SEVERITIES = {
    "agent": ("critical", "minor"),
    "user": ("critical_hindered", "critical_helped", "minor"),
}
AUTH_STATUSES = ("succeeded", "failed", "not_needed")
_PROMPTS = {"full": "review", "user": "user_review", "auth": "auth_review"}
_UNKNOWN = "(not recorded)"
_SLOT_OR_BRACE = re.compile(r"\{\{|\}\}|\{(\w+)\}")


def prompts(pack: Pack, subject: ReviewSubject) -> tuple[str, str]:
    """The system and the user message. Only the user review's system prompt has a slot."""
    task, prefix = subject.task, _PROMPTS[subject.kind]
    assertions = task.evaluation_criteria and task.evaluation_criteria.nl_assertions
    guidelines = subject.user_guidelines or _UNKNOWN
    slots = {
        "policy": subject.policy or _UNKNOWN,
        "simulation_guidelines": guidelines,
        "user_guidelines": guidelines,
        "user_instructions": render_scenario(task),
        "example_action_trajectory": fenced([action.model_dump() for action in task.actions]),
        "natural_language_assertions": str(assertions) if assertions else "",
        "conversation": conversation_text(subject.messages, users_view=subject.kind == "user"),
    }

    def filled(template: str) -> str:
        return _SLOT_OR_BRACE.sub(lambda m: slots.get(m[1], m[0]) if m[1] else m[0][0], template)

    system, question = pack.prompt(f"{prefix}_system"), pack.prompt(f"{prefix}_user")
    return filled(system) if subject.kind == "user" else system, filled(question)


def read_errors(text: str, subject: ReviewSubject) -> Json:
    reply = read_object(text, "errors")
    listed = reply["errors"]
    if not isinstance(listed, list) or not all(isinstance(one, dict) and one for one in listed):
        raise UnusableReply("In the reply, errors is not a list of objects")
    errors = [_error(fields, subject) for fields in listed]
    users = [error for error in errors if source_of(error) == "user"]
    review = {
        "summary": read_text(reply.get("summary")) or "",
        "errors": errors,
        "has_errors": bool(errors),
        "user_error": bool(users),
        "critical_user_error": any(map(is_critical, users)),
    }
    if subject.kind == "full":
        review["agent_error"] = any(error["source"] == "agent" for error in errors)
    return review


def read_authentication(text: str) -> Json:
    reply = read_object(text, "status")
    status = require_choice(reply, "status", AUTH_STATUSES)
    return {"status": status, "reasoning": read_text(reply.get("reasoning")) or ""}


def source_of(error: Json) -> str:
    """The errors of a review of the user alone name no source."""
    return str(error.get("source", "user"))


def is_critical(error: Json) -> bool:
    return (error.get("severity") or "").startswith("critical")


def _error(fields: Json, subject: ReviewSubject) -> Json:
    if subject.kind == "user":
        source = "user"
        error: Json = {
            "user_message": read_text(fields.get("user_message")),
            "error_type": read_text(fields.get("error_type")) or "content_error",
        }
    else:
        source = read_choice(fields.get("source"), list(SEVERITIES)) or "unknown"
        error = {"source": source, "error_type": read_text(fields.get("error_type"))}
    tags = fields.get("error_tags")
    error |= {
        "severity": read_choice(fields.get("severity"), SEVERITIES.get(source, ())),
        "error_tags": [read_text(tag) for tag in (tags if isinstance(tags, list) else [tags])],
        "turn_idx": _turn(fields.get("turn_idx"), len(subject.messages)),
        "reasoning": read_text(fields.get("reasoning")) or "",
        "correct_behavior": read_text(fields.get("correct_behavior")),
    }
    return with_normal_tags(error, source)


def _turn(value: Any, turns: int) -> int | None:
    """None unless it names one turn that the transcript has."""
    number = re.fullmatch(r"(?:turn\s*)?(\d{1,9})(?:\.0)?", str(value).strip().lower())
    return int(number[1]) if number and int(number[1]) < turns else None
