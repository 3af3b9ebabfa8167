"""Both transports reach the wire with tools, arguments and logins, and so do other protocols."""

import json
import os
import ssl
import subprocess

import pytest
from aiohttp import web
from yarl import URL

from seatau_harness.providers.transports.network import proxy_for
from support.endpoints import USER_FIRST, stored_sweep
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
def test_both_transports_give_the_same_requests_and_rewards(cli, model, monkeypatch):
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


def test_both_transports_honour_the_providers_endpoint_variable(cli, provider, monkeypatch):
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


def test_a_sweep_runs_over_anthropics_own_protocol(sweep, provider):
    provider.behaviour = anthropic
    model = "anthropic/claude-opus-4-5"
    status, _ = sweep("--agent-llm", model, "--only", model, "--agent-api-base", provider.url[:-3])
    assert status == 0
    sent = [call for call in provider.calls if call.request.path.endswith("/messages")]
    assert len(sent) == 4 and "SIGNED" in json.dumps(sent[-1].body)
    assert all(call.cost > 0 for call in calls() if call.role == "agent")


def test_a_sweep_runs_over_geminis_own_protocol(sweep, provider):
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


def test_a_sweep_runs_over_azures_own_protocol(sweep, provider, monkeypatch):
    monkeypatch.setenv("AZURE_API_KEY", "key-of-azure")
    provider.behaviour = lambda call: error(500) if call.number < 4 else completion("###STOP###")
    flags = ("--user-llm", "azure/user", "--user-llm-args", '{"api_version": "2024-10-21"}')
    assert (sweep(*flags, "--max-retries", 2)[0], len(provider.calls)) == (3, 3)
    assert (sweep(*flags)[0], statuses()) == (0, ["scored"])
    assert "/deployments/user/" in provider.calls[-1].request.path
    assert provider.calls[-1].request.headers["api-key"] == "key-of-azure"


@pytest.fixture(autouse=True)
def _no_cloud_login(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def agent(model, *more):
    return "--agent-llm", model, "--only", model, *more


@pytest.mark.parametrize("model", ["publicai/agent", "sambanova/agent", "deepinfra/agent"])
def test_tools_reach_a_model_that_litellms_table_lacks(sweep, provider, model):
    assert sweep(*agent(model, "--agent-llm-args", '{"api_key": "k"}'))[0] == 0
    assert [len(call.body["tools"]) for call in provider.calls_to("agent")] == [16] * 3


def test_tools_reach_a_bedrock_model_that_the_table_lacks(sweep, provider):
    def converse(call):
        if not call.request.path.endswith("/converse"):
            return None
        if call.messages[0]["role"] != "user":
            return web.json_response({"message": USER_FIRST[2][1]}, status=400)
        message = {"role": "assistant", "content": [{"text": "It is five."}]}
        usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
        return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}

    provider.behaviour = converse
    login = '{"api_key": "bedrock-key", "aws_region_name": "us-east-1"}'
    assert sweep(*agent("bedrock/converse/new-model", "--agent-llm-args", login))[0] == 0
    sent = [call.body for call in provider.calls if call.request.path.endswith("/converse")]
    assert sent and all(len(body["toolConfig"]["tools"]) == 16 for body in sent)


def test_a_request_that_has_lost_its_tools_is_never_sent(sweep, provider):
    arguments = '{"api_key": "k", "additional_drop_params": ["tools"]}'
    status, output = sweep(*agent("deepseek/agent", "--agent-llm-args", arguments, "--preflight"))
    assert status == 2 and "cannot send tools" in output and "--agent act" in output
    assert all(call.role == "user" for call in provider.calls)


def test_an_azure_deployment_is_sent_its_reasoning_effort(sweep, provider):
    arguments = '{"reasoning_effort": "high", "api_key": "k"}'
    assert sweep(*agent("azure/my-agent", "--agent-llm-args", arguments))[0] == 0
    assert {call.body["reasoning_effort"] for call in provider.calls_to("agent")} == {"high"}
    sent = stored_sweep().sent_args["agent azure/my-agent"]
    assert sent == {"temperature": 0.0, "reasoning_effort": "high"}


def test_sent_arguments_are_those_on_the_wire(sweep, provider):
    provider.behaviour = anthropic
    model, arguments = "anthropic/claude-opus-5", '{"max_tokens": 99, "stream": true}'
    status, output = sweep(*agent(model, "--agent-llm-args", arguments))
    assert status == 0 and output.count("temperature is left out") == 1
    assert not any(
        {"temperature", "stream"} & call.body.keys() for call in provider.calls_to("judge")
    )
    assert stored_sweep().sent_args[f"agent {model}"] == {"max_tokens": 99}


def test_geminis_malformed_call_is_one_counted_reply_of_the_agent(sweep, provider):
    candidate = {"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Malformed call"}
    usage = {"promptTokenCount": 100, "thoughtsTokenCount": 40, "totalTokenCount": 140}
    malformed = {"candidates": [candidate], "usageMetadata": usage}
    provider.behaviour = lambda call: malformed if "contents" in call.body else None
    assert sweep(*agent("gemini/gemini-3.5-flash"))[0] == 0
    assert sum("contents" in call.body for call in provider.calls) == 1
    assert [(e.reward, e.fault.kind) for e in episodes() if e.fault] == [(0, "malformed")]
    (paid,) = (call for call in calls() if call.role == "agent")
    assert (paid.prompt_tokens, paid.completion_tokens) == (100, 40) and paid.cost > 0


def test_openais_organisation_and_project_are_sent(on_both, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    assert on_both("--user-llm", "openrouter/user")[0] == 0
    for role, billed in (("agent", ["org-1", "proj_1"]), ("user", [None, None])):
        headers = provider.calls_to(role)[0].request.headers
        assert [headers.get(f"OpenAI-{name}") for name in ("Organization", "Project")] == billed


@pytest.fixture
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def test_all_proxy_is_used(on_both, provider, monkeypatch, no_proxies):
    monkeypatch.setenv("ALL_PROXY", provider.url.removesuffix("/v1"))
    with Provider() as behind:  # under a name for this machine that is not exempt from proxies
        url = behind.url.replace("127.0.0.1", "[::ffff:7f00:1]")
        assert on_both("--api-base", url, "--max-retries", 0)[0] == 0
    assert (len(provider.calls), behind.calls) == (6, [])


def test_no_proxy_may_name_a_port(monkeypatch, no_proxies):
    monkeypatch.setenv("HTTP_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", "other.invalid, gpu.invalid:8000")
    assert proxy_for(URL("http://gpu.invalid:8000/v1")) is None
    assert proxy_for(URL("http://gpu.invalid:8001/v1")) == "http://proxy.invalid:3128"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path.with_suffix(".key")]
    subprocess.run(
        ["openssl", *request.split(), *names, "-out", path], check=True, capture_output=True
    )
    return path


@pytest.mark.parametrize("trusted_by", ["REQUESTS_CA_BUNDLE", "certifi"])
def test_a_certificate_authority_that_the_system_lacks_is_refused_until_it_is_named(
    cli, certificate, monkeypatch, trusted_by
):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with Provider(tls=context) as provider:
        command = ("sweep", *provider.flags(), "--num-tasks", 1)
        status, output = cli(*command)
        assert status == 3 and "not trusted" in output
        if trusted_by == "certifi":
            monkeypatch.setattr("certifi.where", lambda: str(certificate))
        else:
            monkeypatch.setenv(trusted_by, str(certificate))
        assert cli(*command)[0] == 0
