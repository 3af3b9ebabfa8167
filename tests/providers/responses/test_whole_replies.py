"""Nothing that a model said is dropped or changed, and its thinking is never its answer."""

import json
import os
import random

import pytest

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import decode
from seatau_harness.localization.translation.prompts import read_reply
from seatau_harness.metrics.review.attribution import read_attribution
from seatau_harness.metrics.rewards.judge import read_verdicts
from seatau_harness.providers.responses.completions import read_completion
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import resolve
from seatau_harness.providers.services import _read_grade
from seatau_harness.providers.transports import streams
from seatau_harness.results.reader import Results
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model
from support.endpoints import chunks, events, response
from support.server import USAGE, completion, default_reply, verdicts
from support.sweeps import episodes, results

SEEDS = range(int(os.environ.get("SEATAU_TEST_SEEDS", 300)))
SUM = {"expression": "2 + 3"}


def drawn_message(dice, number):
    """A message in one of the forms that servers use, its words, its calls, and if it is unread."""
    text, function = f"said{number}", {"name": f"tool{number}", "arguments": json.dumps(SUM)}
    part, call = {"type": "text", "text": text}, {"id": f"c{number}", "function": function}
    used = {"type": "tool_use", "id": f"c{number}", "name": function["name"], "input": SUM}
    thought = dice.choice(
        [
            {"type": "thinking", "thinking": [{"type": "text", "text": "thought"}]},
            {"type": "reasoning", "text": "thought"},
            {"text": "thought", "thought": True},
        ]
    )
    message, says, calls, is_unread = dice.choice(
        [
            ({"content": text, "reasoning_content": "thought"}, 1, 0, False),
            ({"content": [thought, part]}, 1, 0, False),
            ({"content": "", "refusal": text}, 1, 0, False),
            ({"content": [{"type": "refusal", "refusal": text}]}, 1, 0, False),
            ({"content": None, "tool_calls": [call]}, 0, 1, False),
            ({"content": text, "tool_calls": [call], "function_call": function}, 1, 1, False),
            ({"content": None, "function_call": function}, 0, 1, False),
            ({"content": [thought, part, used]}, 1, 1, False),
            ({"content": [part, {"type": "hologram"}]}, 1, 0, True),
            ({"content": text, "toolCalls": [call]}, 1, 1, True),
        ]
    )
    return message, [text] * says, [function["name"]] * calls, is_unread


def streamed(dice, messages):
    """The choices' deltas, interleaved, with each text in two pieces."""
    queues = []
    for index, message in enumerate(messages):
        deltas = []
        for name, value in message.items():
            cut = dice.randint(0, 3)
            is_cut = isinstance(value, str) or (name == "content" and value)
            deltas += [
                {name: piece} for piece in ((value[:cut], value[cut:]) if is_cut else [value])
            ]
        last = {"index": index, "finish_reason": "stop"}
        queues.append([*({"index": index, "delta": delta} for delta in deltas), last])
    sent = []
    while queues := [queue for queue in queues if queue]:
        sent.append({"choices": [dice.choice(queues).pop(0)], "usage": USAGE})
    return decode(streams.whole(200, events(sent, done=dice.random() < 0.5).body))


def test_every_part_of_a_response_is_merged_or_fails_the_call():
    route = resolve(
        "agent", Model(model="openai/agent", api_base="http://127.0.0.1:9"), CallSettings()
    )
    for seed in SEEDS:
        dice = random.Random(seed)
        drawn = [drawn_message(dice, number) for number in range(dice.randint(1, 3))]
        messages, words, names, unread = zip(*drawn, strict=True)
        whole = {"choices": [{"message": message} for message in messages], "usage": USAGE}
        for body in whole, streamed(dice, messages):
            if any(unread):
                with pytest.raises(Failure, match="cannot be read"):
                    read_completion(route, body)
                continue
            reply = read_completion(route, body).reply
            assert (reply.content or "").split() == [w for some in words for w in some], seed
            made = [(call.name, json.loads(call.arguments)) for call in reply.tool_calls]
            assert made == [(name, SUM) for some in names for name in some], seed
            assert ("thought" in repr(reply.carried)) == ("thought" in repr(messages)), seed


THINKING = [
    ("<think>", "</think>"),
    ("", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]
READERS = {  # how each writes a choice of 0 or 1 with a remark, and how that is read
    "judge": (
        lambda n, remark: {
            "results": [{"expectedOutcome": "It is so.", "reasoning": remark, "metExpectation": n}]
        },
        lambda text: read_verdicts(text, ["It is so."])[0]["met"],
    ),
    "reviewer": (
        lambda n, remark: {"description": remark, "owner": ("environment", "user")[n]},
        lambda text: read_attribution(text)["owner"] == "user",
    ),
    "reranker": (lambda n, remark: {"why": remark, "relevance_score": n}, _read_grade),
    "translator": (
        lambda n, remark: {"translations": [{"id": "1", "text": f"{n}{remark}"}]},
        lambda text: int(read_reply(text)["1"][0]),
    ),
}


@pytest.mark.parametrize("reader", READERS)
def test_the_answer_counts_and_a_draft_never_does(reader):
    write, read = READERS[reader]

    def written(dice, choice):
        remark = dice.choice(["So.", "It wrote </think> and <think>.", "See ```json {} ```."])
        form = dice.choice(["{}", "```json\n{}\n```", "Here {{it}} is:\n```\n{}```\nDone."])
        return form.format(json.dumps(write(choice, remark), indent=dice.choice([None, 2])))

    for seed in SEEDS:
        dice = random.Random(seed)
        (opens, closes), choice = dice.choice(THINKING), dice.randint(0, 1)
        draft, answer = written(dice, 1 - choice), written(dice, choice)
        thinking = f"{opens}A draft: {draft} No."
        assert read(answer) == read(f"{thinking}{closes}{answer}") == choice, seed
        for unusable in f"{thinking}{closes}", f"{draft}\n{answer}", opens and thinking:
            with pytest.raises((UnusableReply, KeyError)):
                read(unusable)


def test_a_judges_draft_is_not_scored(on_both, provider):
    def judging(call):
        draft, answer = (json.dumps({"results": verdicts(call, met)}) for met in (True, False))
        return completion(f"<think>```json\n{draft}\n```</think>{answer}")

    provider.behaviour = lambda call: judging(call) if call.role == "judge" else None
    assert on_both("--task-ids", 1)[0] == 0
    with Results("s.db") as stored:
        assert {one["met"] for one in stored.episodes("default")[0].score.verdicts} == {False}


def test_a_draft_in_thinking_that_was_cut_off_is_not_scored(sweep, provider):
    def thinking(call):
        draft = json.dumps({"results": verdicts(call)})
        return completion(f"A draft: {draft} But wait,", finish_reason="length")

    provider.behaviour = lambda call: thinking(call) if call.role == "judge" else None
    assert sweep("--task-ids", 1)[0] == 3
    assert episodes()[0].reward is None and "max_tokens" in episodes()[0].fault.message


def first_turn():
    [messages] = (said for status, *_, said in results().values() if status == "scored")
    return messages[2]


@pytest.mark.parametrize("streams", [False, True])
def test_a_call_in_a_second_choice_is_made(on_both, provider, streams):
    def split(call):
        text, made = completion("One moment."), default_reply(call)
        if not streams:
            return text | {"choices": [*text["choices"], made["choices"][0] | {"index": 1}]}
        later = [
            c | {"choices": [one | {"index": 1} for one in c["choices"]]} for c in chunks(made)
        ]
        return events([*chunks(text), *later])

    provider.behaviour = lambda call: (
        split(call) if (call.role, call.turn) == ("agent", 0) else None
    )
    assert on_both()[0] == 0
    assert (first_turn().content, first_turn().tool_calls[0].arguments) == ("One moment.", SUM)


def with_agent(sweep, model, **arguments):
    arguments = json.dumps({"api_key": "k", **arguments})
    return sweep("--agent-llm", model, "--only", model, "--agent-llm-args", arguments)[0]


@pytest.mark.parametrize(
    "protocol, reason, kind",
    [
        ("anthropic", "model_context_window_exceeded", "context_overflow"),
        ("bedrock/converse", "malformed_tool_use", "malformed"),
        ("bedrock/converse", "guardrail_intervened", "content_filter"),
    ],
)
def test_a_providers_own_finish_reason_is_read(
    sweep, provider, monkeypatch, protocol, reason, kind
):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def native(call):
        if call.request.path.endswith("/chat/completions"):
            return None
        if protocol == "anthropic":
            usage = {"input_tokens": 100, "output_tokens": 10}
            content = [{"type": "text", "text": "It is"}]
            return {"model": "m", "content": content, "stop_reason": reason, "usage": usage}
        usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
        message = {"role": "assistant", "content": []}
        return {"output": {"message": message}, "stopReason": reason, "usage": usage}

    provider.behaviour = native
    with_agent(sweep, f"{protocol}/agent", aws_region_name="us-east-1")
    assert [episode.fault.kind for episode in episodes() if episode.fault] == [kind]


def test_a_refusal_of_the_responses_api_is_what_the_agent_said(sweep, provider):
    content = [{"type": "refusal", "refusal": "I cannot."}]
    said = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    refusal = response([said | {"content": content}])
    provider.behaviour = lambda call: refusal if "input" in call.body else None
    assert with_agent(sweep, "openai/responses/agent") == 0
    assert first_turn().content == "I cannot."


def test_a_call_that_fireworks_leaves_in_the_text_is_made(sweep, provider):
    written = completion(json.dumps({"name": "calculate", "arguments": SUM}))
    provider.behaviour = lambda call: written if (call.role, call.turn) == ("agent", 0) else None
    assert with_agent(sweep, "fireworks_ai/agent") == 0
    assert (first_turn().content, first_turn().tool_calls[0].arguments) == (None, SUM)


@pytest.mark.parametrize("model", ["mistral/magistral-medium-latest", "hosted_vllm/agent"])
def test_thinking_among_the_parts_goes_back_to_its_model_alone(sweep, provider, model):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "SECRET"}]}
    said = completion([thought, {"type": "text", "text": "Five."}])
    provider.behaviour = lambda call: said if "tools" in call.body else None
    assert with_agent(sweep, model) == 0
    *_, last = (call for call in provider.calls if "tools" in call.body)
    assert "SECRET" in json.dumps(last.body)
    heard = json.dumps(provider.calls_to("user")[-1].body)
    assert "Five." in heard and "SECRET" not in heard


@pytest.mark.parametrize(
    "said",
    [
        completion(None, [("calculate<|channel|>commentary", SUM)]),
        completion("analysisThey want a sum.assistantfinalIt is five."),
    ],
)
def test_markers_that_a_parser_left_stop_the_preflight_or_raise_a_warning(sweep, provider, said):
    provider.behaviour = lambda call: said if (call.role, call.turn) == ("agent", 0) else None
    status, output = sweep("--preflight")
    assert status == 2 and "--tool-call-parser openai" in " ".join(output.split())
    assert "--tool-call-parser openai" in " ".join(sweep()[1].split())
    assert "unparsed_channels" in episodes()[0].warnings
