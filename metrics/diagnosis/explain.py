"""Why an episode got its reward: its stored checks, each with the reason in words.

Nothing here changes a score. A miss that is only one of order or format still counts as a miss,
as in the reference, and its detail opens with `order only` or `format only`.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.rewards.near_misses import (
    FORMAT_ONLY,
    UNICODE_ONLY,
    argument_miss,
    state_miss,
)
from seatau_harness.metrics.rewards.numbers import find_number, is_buddhist_era

MOST_FIELDS = 5
LONGEST_VALUE = 80
_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


class Check(NamedTuple):
    component: str
    name: str
    met: bool
    counted: bool  # whether the task's basis makes it part of the reward
    tool_type: str | None
    detail: str
    wrong_arguments: tuple[str, ...] = ()  # of the nearest call to an action's tool


class _Finding(NamedTuple):
    name: str
    met: bool
    detail: str = ""
    tool_type: str | None = None
    wrong_arguments: tuple[str, ...] = ()


def explain(
    reward_info: Json | None, differences: Sequence[Json] = (), messages: Sequence[Message] = ()
) -> list[Check]:
    """The checks of a `reward_info`. Without the transcript, details say less."""
    info = reward_info or {}
    calls = [call for message in messages for call in message.tool_calls]
    actions = info.get("action_checks") or ()
    findings = {
        "RULES": (
            _Finding(check["rule"], check["met"], check["detail"])
            for check in info.get("rule_checks") or ()
        ),
        "DB": _database(info, differences, calls),
        "ENV_ASSERTION": map(_assertion, info.get("env_assertions") or ()),
        "ACTION": (_action(check, calls if messages else None, actions) for check in actions),
        "COMMUNICATE": (_said(check, messages) for check in info.get("communicate_checks") or ()),
        "NL_ASSERTION": (
            _Finding(check["nl_assertion"], check["met"], check.get("justification") or "")
            for check in info.get("nl_assertions") or ()
        ),
        "LANGUAGE_CORRECTNESS": _language((info.get("info") or {}).get("language_correctness")),
    }
    basis = info.get("reward_basis", ["DB"]) or ()
    return [
        Check(
            component,
            one.name,
            bool(one.met),
            component in basis,
            one.tool_type,
            one.detail,
            one.wrong_arguments,
        )
        for component, found in findings.items()
        for one in found
    ]


def needs_transcript(reward_info: Json | None) -> bool:
    """Whether the transcript adds to the details of any of these checks."""
    info = reward_info or {}
    return not (
        (info.get("db_check") or {}).get("db_match", True)
        and all(check["action_match"] for check in info.get("action_checks") or ())
        and all(check["met"] for check in info.get("communicate_checks") or ())
    )


def brief(value: Any, longest: int = LONGEST_VALUE) -> str:
    """A value as JSON on one line, cut if it is long."""
    text = _JSON.encode(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _database(info: Json, differences: Sequence[Json], calls: list[ToolCall]) -> Iterator[_Finding]:
    if not (check := info.get("db_check")):
        return
    if check["db_match"]:
        detail = ""
    elif not differences:
        detail = "The final state is not the expected one."
    else:
        count = "1 field differs" if len(differences) == 1 else f"{len(differences)} fields differ"
        paths = [difference["path"] for difference in differences[:MOST_FIELDS]]
        more = ", …" if len(differences) > MOST_FIELDS else ""
        writes = [
            one["action"]
            for one in info.get("action_checks") or ()
            if one.get("tool_type") != "read" and not one["action_match"]
        ]
        same_calls = all(any(_misses(_without_words(write), calls)) for write in writes)
        is_unicode = (info.get("info") or {}).get(UNICODE_ONLY)
        miss = FORMAT_ONLY if is_unicode else state_miss(differences, same_calls=same_calls)
        detail = _marked(miss, f"{count}: {', '.join(paths)}{more}")
    yield _Finding("final state", check["db_match"], detail)


def _without_words(action: Json) -> Json:
    """Compared but for values such as `economy`, which a tool also takes in translation."""
    keys = [
        key
        for key, value in action["arguments"].items()
        if not isinstance(value, str) or any(map(str.isdigit, value))
    ]
    return action | {"compare_args": keys}


def _assertion(check: Json) -> _Finding:
    assertion = check["env_assertion"]
    given = ", ".join(f"{key}={brief(value)}" for key, value in assertion["arguments"].items())
    wanted = assertion.get("assert_value", True)
    outcome = "is" if check["met"] else "should be"
    detail = f"{assertion['func_name']}({given}) {outcome} {brief(wanted)}"
    if not check["met"] and assertion.get("message"):
        detail += f". {assertion['message']}"
    return _Finding(assertion["func_name"], check["met"], detail)


def _action(check: Json, calls: list[ToolCall] | None, checks: Sequence[Json]) -> _Finding:
    action, met = check["action"], check["action_match"]
    detail, wrong = ("", ()) if met else _why_unmatched(action, calls, checks)
    return _Finding(action["name"], met, detail, check.get("tool_type"), wrong)


def _why_unmatched(
    action: Json, calls: list[ToolCall] | None, checks: Sequence[Json]
) -> tuple[str, tuple[str, ...]]:
    """In words, and as the arguments that are wrong."""
    expected = partial(brief, action["arguments"], 2 * LONGEST_VALUE)
    if calls is None:
        return f"No call matches {expected()}", ()
    named = [call for call in calls if call.name == action["name"]]
    if not named:
        return "Never called." + (f" Expected {expected()}" if action["arguments"] else ""), ()
    rivals = [one["action"] for one in checks if one["action"]["name"] == action["name"]]
    rivals = [one for one in rivals if one is not action]
    named = [  # a call that is more like another expected one was not meant as this
        call
        for call in named
        if all(len(_unequal(action, call)) <= len(_unequal(one, call)) for one in rivals)
    ]
    if not named:
        return f"Called only for other expected actions. Expected {expected()}", ()
    compared = zip(_misses(action, named), named, strict=True)
    miss, nearest = min(compared, key=lambda pair: (not pair[0], len(_unequal(action, pair[1]))))
    keys = tuple(_unequal(action, nearest))
    wrong = [
        f"{key} was {brief(nearest.arguments.get(key))}, not {brief(action['arguments'].get(key))}"
        + " (a Buddhist-era year)"
        * is_buddhist_era(nearest.arguments.get(key), action["arguments"].get(key))
        for key in keys
    ]
    return _marked(miss, "; ".join(wrong) or f"No call matches {expected()}"), keys


def _misses(action: Json, calls: list[ToolCall]) -> Iterator[str | None]:
    """For each call to the action's tool, the kind of near miss that it is, if it is one."""
    for call in calls:
        if call.name == action["name"]:
            keys = _compared_keys(action, call)
            yield argument_miss(
                {key: action["arguments"].get(key) for key in keys},
                {key: call.arguments.get(key) for key in keys},
            )


def _compared_keys(action: Json, call: ToolCall) -> list[str]:
    keys = action.get("compare_args")
    return list(call.arguments if keys is None else keys)


def _unequal(action: Json, call: ToolCall) -> list[str]:
    expected, keys = action["arguments"], _compared_keys(action, call)
    return [key for key in keys if call.arguments.get(key, ...) != expected.get(key, ...)]


def _said(check: Json, messages: Sequence[Message]) -> _Finding:
    wanted = check["info"]
    if check["met"]:
        return _Finding(wanted, True)
    for turn, message in enumerate(messages):
        if message.role == "assistant" and (spelt := find_number(wanted, message.content or "")):
            detail = f"the agent wrote {brief(spelt)} in turn {turn}"
            return _Finding(wanted, False, _marked(FORMAT_ONLY, detail))
    return _Finding(wanted, False, "The agent never said it.")


def _language(counts: Json | None) -> Iterator[_Finding]:
    if not counts or counts.get("score") is None:
        return
    language = counts["expected_language"]
    detail = f"{counts['correct_turn_count']} of {counts['assistant_turn_count']} agent turns"
    if wrong := counts.get("incorrect_turn_indices"):
        detail += f"; not turn{'s' * (len(wrong) > 1)} {', '.join(map(str, wrong))}"
    yield _Finding(f"agent writes {language}", counts["score"] == 1, detail)


def _marked(miss: str | None, detail: str) -> str:
    return f"{miss}: {detail}" if miss else detail
