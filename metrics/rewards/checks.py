"""The single checks of a reward, each giving the entries of the reference's `reward_info`."""

from collections.abc import Sequence

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.environment import Environment
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Action, Assertion
from seatau_harness.domains.tool import Tool, ToolError
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.numbers import find_number, mentions


class ScoringError(Exception):
    """An episode that cannot be given a reward. The message says why."""


def check_assertion(environment: Environment, assertion: Assertion) -> Json:
    try:
        result = environment.call(assertion)
    except Exception as error:
        raise ScoringError(f"The assertion {assertion.func_name} fails: {error}") from error
    if not isinstance(result, bool):
        raise ScoringError(f"The assertion {assertion.func_name} gives neither true nor false")
    met = result == assertion.assert_value
    return {"env_assertion": assertion.model_dump(), "met": met, "reward": float(met)}


def check_actions(cell: Cell, actions: Sequence[Action], messages: Sequence[Message]) -> list[Json]:
    """Order, requestor and success are ignored, and one call can match several actions."""
    calls = [call for message in messages for call in message.tool_calls]
    checks = []
    for action in actions:
        named = (call for call in calls if call.name == action.name)
        tool = cell.domain.tool(action.name)
        if tool and cell.domain.is_sound:
            matched = any(_means(tool, action, cell.canonical_arguments(call)) for call in named)
        else:
            matched = any(matches(action, _compared_arguments(cell, call)) for call in named)
        checks.append(
            {
                "action": action.model_dump(),
                "action_match": matched,
                "action_reward": float(matched),
                "tool_type": tool and tool.kind,
            }
        )
    return checks


def matches(action: Action, arguments: Json) -> bool:
    """Unless the action says which keys count, the call's do: what it leaves out is not missed."""
    keys = arguments if action.compare_args is None else action.compare_args
    return all(arguments.get(key, ...) == action.arguments.get(key, ...) for key in keys)


def _means(tool: Tool, action: Action, arguments: Json) -> bool:
    """Compare arguments as the tool receives them. What a call leaves out is missed."""
    defaults = {name: one.get("default") for name, one in tool.parameters["properties"].items()}
    try:
        expected, given = (defaults | tool.checked(one) for one in (action.arguments, arguments))
    except ToolError:
        return False
    keys = expected if action.compare_args is None else action.compare_args
    return all(expected.get(key) == given.get(key) for key in keys)


def check_communicated(
    info: str, messages: Sequence[Message], *, any_locale: bool = False, is_sound: bool = False
) -> Json:
    """The benchmark takes commas out of what the agent wrote, but not out of what is expected."""

    def is_in(text: str) -> bool:
        if is_sound:
            return mentions(text, info)
        is_part = info.lower() in text.lower().replace(",", "")
        return is_part or bool(any_locale and find_number(info, text))

    for message in messages:
        text = message.content if message.role == "assistant" else None
        if text and is_in(text):
            justification = f"Information '{info}' communicated in the message:\n '{text}'"
            return {"info": info, "met": True, "justification": justification}
    return {"info": info, "met": False, "justification": f"Information '{info}' not communicated."}


def _compared_arguments(cell: Cell, call: ToolCall) -> Json:
    return cell.canonical_arguments(call) if cell.repairs.canonical_actions else call.arguments
