"""Signs that a server or its set-up, and not the model, is behind a score.

A warning never changes a reward. Each comes from one function of an episode's transcript and of
the replies that went into it.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from seatau_harness.common.answers import THINKING
from seatau_harness.domains.messages import Message, Side, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.languages.language import is_greeted

ADVICE = {
    "cut_off": "Replies ended at the token limit: raise max_tokens in the model's arguments.",
    "tool_call_as_text": "Tool calls arrived as text: start the server with the tool-call parser "
    "that suits this model (--tool-call-parser in vLLM and SGLang, --jinja in llama.cpp).",
    "reasoning_in_message": "Reasoning was left in messages: start the server with the reasoning "
    "parser that suits this model (--reasoning-parser), or give --repairs strip_reasoning.",
    "unparsed_channels": "Markers of the chat format were left in tool names or messages: update "
    "the server, and start it with this model's parsers (for gpt-oss in vLLM, --tool-call-parser "
    "openai and --reasoning-parser openai_gptoss).",
    "dropped_history": "Prompts stopped growing, so the server drops old messages: give it a "
    "longer context (OLLAMA_CONTEXT_LENGTH or num_ctx in Ollama).",
    "loop": "A model repeated itself until --max-steps: check its chat template, and try the "
    "sampling arguments that its makers advise.",
    "agent_silent": "The agent never spoke after the greeting, so it has no language score: "
    "`show` tells what ended these conversations.",
    "tools_unused": "Your agent called no tool in tasks that need some: check that it reaches its "
    "MCP address (--mcp-host, --mcp-public-url).",
}
SIDES: dict[str, Side] = {"agent": "assistant", "user": "user"}
TEXTUAL_AGENTS = ("act", "react")  # which are asked to write their calls as text
CUT_OFF_REASONS = ("length", "max_tokens", "max_output_tokens", "model_length")

# How the open models' templates write a call, from Hermes and Llama to DeepSeek and gpt-oss.
CALL_AS_TEXT = re.compile(
    r"<[|｜]?(?:\w+:)?(?:tool[_▁]?calls?|function_?calls?|python_tag|tool_use|tools>|start_function)"
    r"|<(?:function|invoke)(?:=| name=)|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|to=functions\.|```tool_(?:code|call)"
    r"""|\{\s*(?:"type":\s*"function",\s*)?"(?:name|function|tool)":\s*"[\w.]+",\s*"(?:arguments|parameters|args)":"""
    r"""|\A\s*\[\w+\((?:\w+=.*)?\)\]\s*\Z""",
    re.IGNORECASE,
)
# What a server's parser should have taken off a tool's name, and gpt-oss's channels run together.
_MARKED_NAME = re.compile(
    r"<[|｜]|[|｜]>|\[TOOL_CALLS\]|\Afunctions\.|[a-z](?:commentary|assistantanalysis)"
)
_JOINED_CHANNELS = re.compile(r"assistant(?:final|commentary|analysis)")
_MARKUP = "<[{◁`="  # most messages have none of these, and looking for them is quick

FEWEST_PROMPT_TOKENS = 1000  # no server's window is smaller, but mock servers report such counts
ADDED_BYTES = 2000  # of history, that a prompt has to show
MOST_BYTES_A_TOKEN = 25  # twice what the best tokenizers make of Thai
LOOP_MESSAGES, LONGEST_LOOP = 8, 3


class ReplyFacts(NamedTuple):
    """What a server said about one reply of the agent or the user."""

    role: str
    turn_idx: int | None
    finish_reason: str | None
    prompt_tokens: int | None


class _Evidence(NamedTuple):
    messages: Sequence[Message]
    replies: Sequence[ReplyFacts]
    termination: Termination | None
    written: list[Message]  # by models: without tools' results, the greeting or a task's history
    calls_as_text: bool
    must_reach_tools: bool  # an outside agent, in a task that expects calls of it

    def written_by(self, side: Side | None = None) -> list[Message]:
        return [one for one in self.written if one.role == side] if side else self.written


def find_warnings(
    task: Task,
    messages: Sequence[Message],
    termination: Termination | None,
    replies: Sequence[ReplyFacts],
    strategy: str,
) -> list[str]:
    """`strategy` is the agent's."""
    is_solo = not any(message.role == "user" for message in messages)
    opening = len(task.history) or int(not is_solo and is_greeted(task, messages))
    must_reach = strategy == "outside" and any(a.requestor == "assistant" for a in task.actions)
    written = [one for one in messages[opening:] if one.role in ("assistant", "user")]
    evidence = _Evidence(
        messages, replies, termination, written, strategy in TEXTUAL_AGENTS, must_reach
    )
    return [code for code, is_shown_by in _SIGNS.items() if is_shown_by(evidence)]


def unparsed_marker(text: str | None, tool_names: Sequence[str]) -> str | None:
    """Return the tool's name, or the part of the text, in which a server's parser left a marker."""
    if tool_names:
        return next((name[:100] for name in tool_names if _MARKED_NAME.search(name)), None)
    return found[0] if (found := _JOINED_CHANNELS.search(text or "")) else None


def _cut_off(evidence: _Evidence) -> bool:
    reasons = {str(reply.finish_reason) for reply in evidence.replies}
    return any(reason.lower() in CUT_OFF_REASONS for reason in reasons)


def _tool_call_as_text(evidence: _Evidence) -> bool:
    written = evidence.written_by("user" if evidence.calls_as_text else None)
    return _holds(CALL_AS_TEXT, [message for message in written if not message.tool_calls])


def _reasoning_in_message(evidence: _Evidence) -> bool:
    # Text beside a tool call reaches nobody, and some models are meant to think aloud there.
    return _holds(THINKING, [one for one in evidence.written_by() if not one.tool_calls])


def _unparsed_channels(evidence: _Evidence) -> bool:
    return any(
        unparsed_marker(message.content, [call.name for call in message.tool_calls])
        for message in evidence.written
        if message.tool_calls or "assistant" in (message.content or "")
    )


def _holds(pattern: re.Pattern[str], messages: list[Message]) -> bool:
    texts = [message.content for message in messages if message.content]
    whole = "".join(texts)
    marks = [mark for mark in _MARKUP if mark in whole]
    return any(mark in text and pattern.search(text) for mark in marks for text in texts)


def _dropped_history(evidence: _Evidence) -> bool:
    for role in SIDES:
        sizes, earlier = _prompt_sizes(evidence, role), 0
        for history, tokens in sizes:
            while sizes[earlier][0] + ADDED_BYTES <= history:
                added, grown = history - sizes[earlier][0], tokens - sizes[earlier][1]
                if tokens >= FEWEST_PROMPT_TOKENS and grown < added / MOST_BYTES_A_TOKEN:
                    return True
                earlier += 1
    return False


def _prompt_sizes(evidence: _Evidence, role: str) -> list[tuple[int, int]]:
    """The bytes of history and the prompt's tokens, at the start of each of the role's turns.

    Within a turn, a prompt may hold reasoning that the next turn's rightly leaves out.
    """
    tokens: dict[int | None, int] = {}
    for asked, at, _, prompt in evidence.replies:
        # The largest, since a strategy may also ask on the side.
        if asked == role and prompt and prompt > tokens.get(at, 0):
            tokens[at] = prompt
    side, sizes, history, is_start = SIDES[role], [], 0, True
    is_solo = not evidence.written_by("user")
    for turn, message in enumerate(evidence.messages):
        if turn in tokens and (is_start or is_solo):
            sizes.append((history, tokens[turn]))
        is_start = message.role != "tool"
        if message.requestor == side if message.role == "tool" else not message.tool_calls:
            text = message.content or ""
            history += len(text if text.isascii() else text.encode(errors="replace"))
    return sizes


def _loop(evidence: _Evidence) -> bool:
    for side in SIDES.values() if evidence.termination == "max_steps" else ():
        last = evidence.written_by(side)[-LOOP_MESSAGES:]
        different = {repr((m.content, [(c.name, c.arguments) for c in m.tool_calls])) for m in last}
        if 0 < len(different) <= min(LONGEST_LOOP, (len(last) - 1) // 2):
            return True
    return False


def _agent_silent(evidence: _Evidence) -> bool:
    if not evidence.termination or not evidence.written_by("user"):
        return False
    return not any((one.content or "").strip() for one in evidence.written_by("assistant"))


def _tools_unused(evidence: _Evidence) -> bool:
    if not (evidence.must_reach_tools and evidence.termination):
        return False
    said = evidence.written_by("assistant")
    return bool(said) and not any(message.tool_calls for message in said)


_SIGNS: dict[str, Callable[[_Evidence], bool]] = {
    "cut_off": _cut_off,
    "tool_call_as_text": _tool_call_as_text,
    "reasoning_in_message": _reasoning_in_message,
    "unparsed_channels": _unparsed_channels,
    "dropped_history": _dropped_history,
    "loop": _loop,
    "agent_silent": _agent_silent,
    "tools_unused": _tools_unused,
}
