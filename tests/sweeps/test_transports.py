"""Both transports put the same request on the wire, and LiteLLM reaches the other providers."""

import json

import pytest

from support.server import Provider, completion, error
from support.sweeps import calls, episodes, results, statuses

ARGUMENTS = {
    "top_p": 0.9,
    "max_tokens": 50,
    "top_k": 3,
    "reasoning_effort": "low",
    "extra_body": {"a": 1},
}


def on_the_wire(call):
    body = {name: value for name, value in call.body.items() if (name, value) != ("stream", False)}
    body["messages"] = [{k: v for k, v in m.items() if v is not None} for m in body["messages"]]
    return call.request.path, call.request.headers["Authorization"], body


@pytest.mark.parametrize(
    "model",
    [
        "openai/agent",
        "openrouter/vendor/agent",
        "hosted_vllm/agent",
        "openai/gpt-5-mini",
        "openai/gpt-5.1",
        "openai/o4-mini",
        "gpt-4.1",
    ],
)
def test_the_same_requests_and_rewards(cli, model, monkeypatch):
    for provider in ("OPENAI", "OPENROUTER", "HOSTED_VLLM"):
        monkeypatch.setenv(f"{provider}_API_KEY", f"key-of-{provider}")
    seen = {}
    for transport in ("auto", "litellm"):
        with Provider() as provider:
            flags = [model if flag == "openai/agent" else flag for flag in provider.flags()]
            flags += ["--task-ids", 1, "--agent-llm-args", json.dumps(ARGUMENTS)]
            assert cli("sweep", *flags, "--transport", transport, "--name", transport)[0] == 0
        seen[transport] = [on_the_wire(call) for call in provider.calls]
    assert seen["auto"] == seen["litellm"]
    assert results(name="auto") == results(name="litellm")
    assert ("temperature" in seen["auto"][1][2]) == ("agent" in model or "4.1" in model)


def test_both_honour_the_providers_endpoint_variable(cli, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", provider.url)
    flags = [flag for flag in provider.flags() if flag not in ("--api-base", provider.url)]
    for transport in ("auto", "litellm"):
        assert (
            cli(
                "sweep",
                *flags,
                "--num-tasks",
                1,
                "--transport",
                transport,
                "--name",
                transport,
                "--no-cache",
            )[0]
            == 0
        )
    assert len(provider.calls) == 12


def anthropic(call):
    if not call.request.path.endswith("/messages"):
        return None
    if call.number == 2:
        return error(529, "Overloaded", type="overloaded_error")
    blocks = [{"type": "text", "text": "It is five."}]
    if "tool_result" not in json.dumps(call.messages):
        blocks = [
            {"type": "thinking", "thinking": "Add them.", "signature": "SIGNED"},
            {
                "type": "tool_use",
                "id": "toolu_1",
                "name": "calculate",
                "input": {"expression": "2+3"},
            },
        ]
    usage = {"input_tokens": 100, "output_tokens": 10}
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": blocks,
        "stop_reason": "end_turn",
        "usage": usage,
    }


def test_anthropics_own_protocol(sweep, provider):
    provider.behaviour = anthropic
    model = "anthropic/claude-opus-4-5"
    status, _ = sweep("--agent-llm", model, "--only", model, "--agent-api-base", provider.url[:-3])
    assert status == 0
    sent = [call for call in provider.calls if call.request.path.endswith("/messages")]
    assert len(sent) == 4 and "SIGNED" in json.dumps(sent[-1].body)
    assert all(call.cost > 0 for call in calls() if call.role == "agent")


def test_geminis_own_protocol(sweep, provider):
    def gemini(call):
        if "contents" not in call.body:
            return None
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        if len(call.body["contents"]) > 3:
            assert "U0lHTkVE" in json.dumps(call.body)
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
        part = {
            "functionCall": {"name": "calculate", "args": {"expression": "2+3"}},
            "thoughtSignature": "U0lHTkVE",
        }
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}

    provider.behaviour = gemini
    model = "gemini/gemini-2.5-flash"
    assert sweep("--agent-llm", model, "--only", model)[0] == 0
    assert [e.fault.kind for e in episodes() if e.fault] == ["content_filter"]


def test_azures_own_protocol(sweep, provider, monkeypatch):
    monkeypatch.setenv("AZURE_API_KEY", "key-of-azure")
    provider.behaviour = lambda call: error(500) if call.number < 4 else completion("###STOP###")
    flags = ("--user-llm", "azure/user", "--user-llm-args", '{"api_version": "2024-10-21"}')
    assert (sweep(*flags, "--max-retries", 2)[0], len(provider.calls)) == (3, 3)
    assert (sweep(*flags)[0], statuses()) == (0, ["scored"])
    assert "/deployments/user/" in provider.calls[-1].request.path
    assert provider.calls[-1].request.headers["api-key"] == "key-of-azure"
