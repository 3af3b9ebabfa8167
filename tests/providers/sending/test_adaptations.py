"""Endpoints with ordinary demands run with no flag, and what was changed for them is recorded."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness.conversation.chat import Chat, Request, Tools
from seatau_harness.providers.responses.failures import Failure, classify
from seatau_harness.providers.routing import adaptations
from seatau_harness.providers.routing.adaptations import Adaptation
from seatau_harness.providers.sending.adapter import demands_in
from seatau_harness.providers.transports import streams
from support import endpoints
from support.endpoints import chunks, events, stored_sweep
from support.server import completion, default_reply, error
from support.sweeps import calls, episodes, results, statuses

AGENT = "agent openai/agent"
EFFORT = ("--agent-llm-args", '{"reasoning_effort": "high"}')


def no_refs(call):
    if "$ref" in json.dumps(call.body.get("tools")):
        return error(400, 'Invalid JSON payload received. Unknown name "$ref": Cannot find field.')
    return None


def digests(name):
    return {(call.owner, call.number, call.digest) for call in calls(name=name)}


@pytest.mark.parametrize(
    ("behaviour", "adaptation"),
    [
        (endpoints.user_first(), Adaptation.USER_FIRST),
        (endpoints.only_streams, Adaptation.STREAM),
        (no_refs, Adaptation.INLINE_REFS),
    ],
)
def test_a_demand_is_met_and_changes_no_result_or_digest(on_both, provider, behaviour, adaptation):
    flags = ("--domains", "airline", "--max-retries", 0, "--no-cache")
    assert on_both(*flags, "--name", "plain")[0] == 0
    provider.behaviour = behaviour
    status, output = on_both(*flags)
    assert status == 0
    assert output.count(f"agent model openai/agent: {adaptation}") == 1
    assert stored_sweep().adaptations[AGENT] == [adaptation]
    assert not stored_sweep("plain").adaptations
    assert results() == results(name="plain")
    assert digests("default") == digests("plain")
    assert {call.prompt_tokens for call in calls()} == {100}


def test_a_demand_first_met_on_a_worker_is_announced_once_and_outlasts_a_resume(sweep, provider):
    refused = []

    def strict_after_a_while(call):
        if call.number > 6 and (refusal := endpoints.user_first()(call)) is not None:
            refused.append(call)
            return refusal
        return None

    provider.behaviour = strict_after_a_while
    status, output = sweep("--num-trials", 4, "--workers", 2, "--max-retries", 0)
    assert (status, output.count(Adaptation.USER_FIRST)) == (0, 1)
    refused.clear()
    status, output = sweep("--num-trials", 5)
    assert (status, refused, Adaptation.USER_FIRST in output) == (0, [], False)
    assert stored_sweep().adaptations == {AGENT: [Adaptation.USER_FIRST]}


def test_an_adaptation_that_does_not_help_is_not_kept(sweep, provider):
    provider.behaviour = lambda call: (
        error(400, endpoints.ALTERNATE) if call.number in odd else None
    )
    odd = (2, 3)  # the first episode's request, as it is and then adapted
    assert sweep("--num-trials", 2, "--max-concurrency", 1)[0] == 3
    assert sorted(statuses()) == ["failed", "scored"]
    assert provider.calls_to("agent")[-1].messages[1]["role"] == "assistant"
    assert not stored_sweep().adaptations


@pytest.mark.usefixtures("hosted")
def test_a_sweep_that_reuses_replies_has_their_adaptations(sweep, provider):
    provider.behaviour = endpoints.user_first()
    assert sweep("--name", "first")[0] == 0
    assert "This run made 0 calls" in sweep()[1]
    assert stored_sweep().adaptations == {AGENT: [Adaptation.USER_FIRST]}


def test_a_template_without_a_system_role_is_adapted_to(sweep, provider):
    def gemma_2(call):
        roles = [message["role"] for message in call.messages]
        if "system" in roles:
            return error(400, "System role not supported")
        if roles != (["user", "assistant"] * len(roles))[: len(roles)]:
            return error(400, endpoints.ALTERNATE)
        return None

    provider.behaviour = gemma_2
    assert sweep("--agent", "act")[0] == 0
    assert stored_sweep().adaptations["user openai/user"] == [Adaptation.NO_SYSTEM]
    assert provider.calls_to("user")[-1].messages[0]["content"].endswith("help you today?")


@pytest.mark.parametrize(
    ("transport", "model"), [("auto", "openai/a-newer-agent"), ("litellm", "openai/gpt-5.6-terra")]
)
def test_the_responses_api_carries_reasoning_across_a_resume(sweep, provider, transport, model):
    def once_down(call):
        is_down = len([one for one in provider.calls if "input" in one.body]) == 4 and not down
        down.extend([call] if is_down else [])
        return error(503) if is_down else endpoints.needs_responses(call)

    down, provider.behaviour = [], once_down
    flags = ("--agent-llm", model, "--only", model, "--max-retries", 0, *EFFORT)
    flags += ("--num-trials", 2, "--max-concurrency", 1, "--transport", transport)
    assert sweep(*flags)[0] == 3
    assert sweep(*flags)[0] == 0
    last = [call.body for call in provider.calls if "input" in call.body][-1]
    assert last["reasoning"]["effort"] == "high" and last["store"] is False
    assert {tool["strict"] for tool in last["tools"]} == {False}
    assert [item.get("type") for item in last["input"]].count("reasoning") == 2
    assert "final_answer" in json.dumps(last["input"])
    assert not any("SEALED" in json.dumps(call.body) for call in provider.calls_to("user"))
    sweep = stored_sweep()
    assert Adaptation.RESPONSES in sweep.adaptations[f"agent {model}"]
    sent = sweep.sent_args[f"agent {model}"]
    assert sent["reasoning_effort"] == "high" and "temperature" not in sent
    paid = [call for call in calls() if call.role == "agent"]
    assert {(c.prompt_tokens, c.cached_tokens, c.reasoning_tokens) for c in paid} == {(100, 20, 25)}


@pytest.mark.parametrize("provider_name", ["openai", "azure"])
def test_the_responses_api_can_be_named_and_streamed(sweep, provider, provider_name, monkeypatch):
    monkeypatch.setenv("AZURE_API_KEY", "key-of-azure")
    provider.behaviour = endpoints.needs_responses
    model = f"{provider_name}/responses/gpt-5.6-terra"
    assert (
        sweep("--agent-llm", model, "--only", model, "--agent-llm-args", '{"stream": true}')[0] == 0
    )
    sent = [call.body for call in provider.calls if call.role != "user"]
    assert [(body["model"], body["stream"]) for body in sent] == [("gpt-5.6-terra", True)] * 3
    assert all(call.cost for call in calls() if call.role == "agent")


def test_a_response_with_only_reasoning_is_the_agents_empty_reply(sweep, provider):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    provider.behaviour = lambda call: (
        endpoints.response([thought]) if "input" in call.body else None
    )
    model = "openai/responses/agent"
    assert sweep("--agent-llm", model, "--only", model)[0] == 0
    assert [(e.reward, e.fault.kind) for e in episodes() if e.fault] == [(0, "empty")]


def test_asking_for_a_stream_changes_no_identity(on_both, provider):
    def without_options(call):
        if "stream_options" in call.body:
            return error(422, "Extra inputs are not permitted: stream_options")
        return endpoints.only_streams(call) if call.role == "agent" else None

    provider.behaviour = without_options
    assert on_both("--agent-llm-args", '{"stream": true}')[0] == 0
    assert stored_sweep().sent_args[AGENT] == {"temperature": 0.0, "stream": True}
    assert "This run made 0 calls" in on_both()[1]


def test_a_stream_that_breaks_off_is_never_a_reply(on_both, provider):
    def flaky(call):
        whole = chunks(default_reply(call))
        if call.number == 1:
            return events(whole[:3], done=False)
        if call.number == 2:
            return events([*whole[:3], {"error": {"code": 502, "message": "Upstream is gone"}}])
        return events(whole)

    provider.behaviour = flaky
    assert (on_both()[0], len(provider.calls)) == (0, 8)
    assert episodes()[0].termination_reason == "user_stop"


texts = st.text(min_size=1, max_size=20)


@settings(max_examples=15)
@given(texts, texts, st.lists(texts, max_size=3), st.integers(1, 9), st.data())
def test_a_stream_is_its_completion_or_a_failure(content, thought, arguments, size, data):
    tool_calls = [(f"tool_{n}", text) for n, text in enumerate(arguments)]
    sent = completion(content, tool_calls, message={"reasoning_content": thought})
    body = events(chunks(sent, size)).body
    joined = json.loads(streams.whole(200, body))
    assert (joined["choices"], joined["usage"]) == (sent["choices"], sent["usage"])
    end = data.draw(st.integers(1, body.rindex(b'"finish_reason": "')))
    with pytest.raises(Failure):
        streams.whole(200, body[:end])


def test_streamed_calls_that_share_an_index_stay_apart_and_a_thought_keeps_its_signature():
    def call(name):
        return {"index": 0, "id": name, "function": {"name": name, "arguments": "{}"}}

    thought = {"type": "reasoning.text", "index": 0}
    deltas = [{"reasoning_details": [thought | part]} for part in ({"text": "a"}, {"text": "b"})]
    deltas += [{"reasoning_details": [thought | {"signature": "S"}]}]
    deltas += [{"tool_calls": [call("one")]}, {"tool_calls": [call("two")]}]
    body = events([{"choices": [{"delta": delta}]} for delta in deltas]).body
    message = json.loads(streams.whole(200, body))["choices"][0]["message"]
    assert [one["function"] for one in message["tool_calls"]] == [
        call(name)["function"] for name in ("one", "two")
    ]
    assert message["reasoning_details"] == [thought | {"text": "ab", "signature": "S"}]


def test_inlining_keeps_what_a_schema_says():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    uses = {"head": {"$ref": "#/$defs/Node", "description": "The first"}}
    parameters = {"$defs": {"Node": node}, "properties": uses}
    tools = Tools([{"type": "function", "function": {"name": "f", "parameters": parameters}}])
    request = Request("agent", Chat("Hello"), tools)
    sent = adaptations.adapted_request(request, [Adaptation.INLINE_REFS])
    head = {
        "type": "object",
        "properties": {"next": {"type": "object"}},
        "description": "The first",
    }
    assert sent.tools.schemas[0]["function"]["parameters"] == {"properties": {"head": head}}
    assert "$defs" in request.tools.schemas[0]["function"]["parameters"]


@pytest.mark.parametrize(
    ("status", "message", "demand"),
    [
        *((status, text, Adaptation.USER_FIRST) for status, text in endpoints.USER_FIRST),
        (400, 'messages: first message must use the "user" role', Adaptation.USER_FIRST),
        (400, "No user query found in messages.", Adaptation.USER_FIRST),
        (400, endpoints.USE_RESPONSES, Adaptation.RESPONSES),
        (404, "This model is only supported in v1/responses.", Adaptation.RESPONSES),
        (400, "At path 'properties.a': $defs not found for reference", Adaptation.INLINE_REFS),
        (400, "Schema.ref was set alongside unsupported fields", Adaptation.INLINE_REFS),
        (400, "enable_thinking must be set to false for non-streaming calls", Adaptation.STREAM),
        (400, "Stream must be set to true", Adaptation.STREAM),
        (400, "Developer instruction is not enabled for models/gemma-3", Adaptation.NO_SYSTEM),
        (400, "Encrypted content is not supported with this model.", "include is left out"),
        (502, "The upstream must be down: stream disconnected", None),
        (429, "Rate limit reached for /v1/responses", None),
        (400, "This model's maximum context length is 8192 tokens. Use streaming.", None),
        (400, "It went wrong.", None),
    ],
)
def test_only_some_refusals_are_read_as_demands(status, message, demand):
    failure = classify(status, {}, json.dumps({"error": {"message": message}}))
    assert next(iter(demands_in(failure)), None) == demand


def test_blank_arguments_are_announced_and_stored(on_both, provider):
    def blank(call):
        is_first = call.role == "agent" and not call.turn
        return completion(None, [("list_all_product_types", "")]) if is_first else None

    provider.behaviour = blank
    status, output = on_both("--num-trials", 2)
    assert (status, output.count(Adaptation.BLANK_ARGUMENTS)) == (0, 1)
    assert stored_sweep().adaptations[AGENT] == [Adaptation.BLANK_ARGUMENTS]
