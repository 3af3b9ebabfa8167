"""Each provider is asked to cache in its own way, and nobody else is asked anything."""

import json
from dataclasses import replace

import pytest

from seatau_harness.conversation.chat import Chat, Request
from seatau_harness.jobs.call_session import open_session, run_loop
from seatau_harness.providers.routing.routes import resolve
from seatau_harness.providers.sending.prompt_cache import WINDOW, CacheWatch, marked
from seatau_harness.providers.transports.through_litellm import LiteLLMTransport
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model
from seatau_harness.store.values import Usage
from support.server import USAGE, completion, default_reply, error
from support.sweeps import calls, episodes

ROUTED = "openrouter/anthropic/claude-agent"
HINTS = ("cache_control", "cachePoint", "session_id", "prompt_cache_key", "service_tier")


def agent(model):
    return "--agent-llm", model, "--only", model


def hints_in(sent):
    return {hint for call in sent for hint in HINTS if hint in json.dumps(call.body)}


def refusal_of_marks(blocks):
    """As Anthropic refuses them."""
    marks = [block for block in blocks if "cache_control" in block]
    if len(marks) > 4:
        return error(400, "A maximum of 4 blocks with cache_control may be provided.")
    if any(block["type"] == "text" and not block["text"] for block in marks):
        return error(400, "cache_control cannot be set for empty text blocks")
    return None


def parts_of(messages):
    return [part for m in messages if isinstance(m.get("content"), list) for part in m["content"]]


def test_openrouter_gets_marks_for_claude_and_an_id_for_each_episode(on_both, provider):
    provider.behaviour = lambda call: refusal_of_marks(parts_of(call.messages))
    others = ("--user-llm", "openrouter/vendor/user", "--judge-llm", "openrouter/claude-judge")
    assert on_both(*agent(ROUTED), *others, "--num-trials", 2, "--task-ids", 1)[0] == 0
    for call in provider.calls_to("agent"):
        assert not any("cache_control" in message for message in call.messages)
        for message in call.messages[0], call.messages[-1]:
            assert message["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert hints_in(provider.calls_to("user")) == {"session_id"}
    identities = {episode.identity for episode in episodes() if episode.agent_llm == ROUTED}
    for role in "agent", "user":
        pairs = {(call.body["seed"], call.body["session_id"]) for call in provider.calls_to(role)}
        assert len(pairs) == 2 and {session for _, session in pairs} == identities
    # Nothing would read a judge's question again, and writing it costs a quarter more.
    assert {type(call.messages[-1]["content"]) for call in provider.calls_to("judge")} == {str}


def test_anthropic_gets_marks_and_its_reads_and_writes_are_priced(sweep, provider, cli):
    def anthropic(call):
        if not call.request.path.endswith("/messages"):
            return None
        parts = parts_of(call.messages)
        if "cache_control" in json.dumps([part.get("content") for part in parts]):
            return error(400, "cache_control may not be specified within `tool_result.content`")
        block = {"type": "tool_use", "id": "t1", "name": "calculate", "input": {"expression": "2"}}
        if "tool_result" in json.dumps(parts):
            block = {"type": "text", "text": "It is two."}
        usage = {"input_tokens": 5, "output_tokens": 10}
        usage |= {"cache_read_input_tokens": 9000, "cache_creation_input_tokens": 995}
        reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
        return refusal_of_marks([*call.body["system"], *parts]) or (
            reply | {"content": [block], "stop_reason": "end_turn"}
        )

    provider.behaviour = anthropic
    status, output = sweep(
        *agent("anthropic/claude-opus-4-5"), "--agent-api-base", provider.url[:-3]
    )
    sent = [call for call in provider.calls if "system" in call.body]
    assert (status, len(sent), hints_in(sent)) == (0, 3, {"cache_control"})
    for call in sent:
        assert "cache_control" in call.body["system"][-1]
        assert "cache_control" in call.messages[-1]["content"][-1]
    cost = (5 * 5 + 9000 * 0.5 + 995 * 6.25 + 10 * 25) / 1e6
    saving = (10_000 * 5 + 10 * 25) / 1e6 - cost
    for call in (call for call in calls() if call.role == "agent"):
        assert (call.prompt_tokens, call.cached_tokens, call.cache_write_tokens) == (
            10_000,
            9000,
            995,
        )
        assert (call.cost, call.cache_saving) == pytest.approx((cost, saving))
    cached = f"of prompt tokens cached, saving ${3 * saving:.4f}"
    assert f"89% {cached}" in output  # the user's tokens count too
    assert f"90% {cached}" in cli("status", "--store", "s.db", "--name", "default")[1]


def test_bedrock_gets_cache_points(sweep, provider, monkeypatch):
    def bedrock(call):
        if not call.request.path.endswith("/converse"):
            return None
        if json.dumps(call.body).count("cachePoint") > 4:
            return error(400, "A maximum of 4 blocks with cache_control may be provided.")
        usage = {"inputTokens": 5, "outputTokens": 10, "totalTokens": 1015}
        usage |= {"cacheReadInputTokens": 900, "cacheWriteInputTokens": 100}
        message = {"role": "assistant", "content": [{"text": "It is five."}]}
        return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}

    login = {"ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "secret", "REGION_NAME": "us-east-1"}
    for name, value in (login | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    provider.behaviour = bedrock
    assert sweep(*agent("bedrock/converse/global.anthropic.claude-opus-4-5-20251101-v1:0"))[0] == 0
    sent = [call for call in provider.calls if "system" in call.body]
    assert len(sent) == 2
    for call in sent:
        assert "cachePoint" in call.body["system"][-1]
        assert "cachePoint" in call.messages[-1]["content"][-1]
    costs = [call.cost for call in calls() if call.role == "agent"]
    assert costs == pytest.approx([(5 * 5 + 900 * 0.5 + 100 * 6.25 + 10 * 25) / 1e6] * 2)


def test_litellm_keeps_the_marks_for_vertex():
    LiteLLMTransport.load()
    from litellm.llms.vertex_ai.vertex_ai_partner_models.anthropic.transformation import (
        VertexAIAnthropicConfig,
    )

    route = resolve("agent", Model(model="vertex_ai/claude-opus-4-5"), CallSettings())
    request = Request(
        "agent", Chat("Policy.", [{"role": "user", "content": "Hello."}]), episode="e"
    )
    messages = json.loads(marked(route, request).chat.to_json())
    body = VertexAIAnthropicConfig().transform_request(route.bare_model, messages, {}, {}, {})
    assert "cache_control" in body["system"][-1]
    assert "cache_control" in body["messages"][-1]["content"][-1]


def test_marks_reach_back_past_parallel_calls_and_avoid_empty_text():
    route = resolve("agent", Model(model=ROUTED), CallSettings())
    results = [{"role": "tool", "content": text, "tool_call_id": "1"} for text in [*"a" * 30, ""]]
    turn = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": None}]
    request = Request("agent", Chat("Policy.", [*turn, *turn, *results]), episode="e")
    before = request.chat.to_json()
    parts = marked(route, request).chat.parts
    assert [n for n, part in enumerate(parts) if b"cache_control" in part] == [0, 3, 34]
    assert request.chat.to_json() == before


def call_in_two_episodes(provider, model, transport="auto"):
    """Return the bodies that reach the server, which stands in for the provider's own address."""
    settings = CallSettings(transport=transport, max_retries=0)
    provider.behaviour = provider.behaviour or (lambda call: completion("Hello."))
    route = resolve("user", Model(model=model, args={"api_key": "a-key"}), settings)
    route = replace(route, api_base=provider.url)

    async def call_twice():
        async with open_session(settings, signals=False) as session:
            session.add([route])
            for episode in "one", "two":
                chat = Chat("Policy.", [{"role": "user", "content": "Hello."}])
                await session.client.call(route, Request("user", chat, episode=episode))

    run_loop(call_twice)
    return [call.body for call in provider.calls]


@pytest.mark.parametrize("transport", ["auto", "litellm"])
def test_openais_older_models_get_no_key_to_split_their_cache(provider, transport):
    assert "prompt_cache" not in str(call_in_two_episodes(provider, "openai/gpt-4.1", transport))


@pytest.mark.parametrize("transport", ["auto", "litellm"])
def test_from_gpt_5_6_episodes_share_one_key_and_a_breakpoint(provider, transport):
    one, two = call_in_two_episodes(provider, "openai/gpt-5.6", transport)
    assert one["prompt_cache_key"] == two["prompt_cache_key"]
    system, question = one["messages"]
    assert system["content"][-1]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert question["content"] == "Hello."


@pytest.mark.parametrize(
    ("model", "transport"),
    [
        ("litellm_proxy/claude-opus-4-5", "auto"),
        ("vercel_ai_gateway/anthropic/claude-opus-4.5", "auto"),
        ("databricks/databricks-claude-opus-4-5", "auto"),
        ("openrouter/qwen/qwen3-max", "auto"),
        ("openrouter/qwen/qwen3-max", "litellm"),
    ],
)
def test_marks_reach_every_host_that_needs_them(provider, model, transport):
    for message in call_in_two_episodes(provider, model, transport)[0]["messages"]:
        assert "cache_control" in json.dumps(message)


def test_an_inference_profile_gets_marks_until_it_refuses_them(provider, monkeypatch):
    def bedrock(call):
        if "cachePoint" in json.dumps(call.body):
            return error(403, "You invoked an unsupported model or did not allow prompt caching.")
        message = {"role": "assistant", "content": [{"text": "Hello."}]}
        usage = {"inputTokens": 5, "outputTokens": 10, "totalTokens": 15}
        return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    provider.behaviour = bedrock
    arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123"
    sent = call_in_two_episodes(provider, f"bedrock/converse/{arn}")
    assert ["cachePoint" in json.dumps(body) for body in sent] == [True, False, False]


@pytest.mark.parametrize("model", ["openai/claude-agent", "hosted_vllm/claude-agent"])
def test_a_server_that_may_be_anything_is_asked_nothing(sweep, provider, model):
    assert sweep(*agent(model))[0] == 0
    assert len(provider.calls) == 6 and not hints_in(provider.calls)


@pytest.mark.usefixtures("hosted")
def test_caching_can_be_turned_off_and_changes_no_digest(sweep, provider):
    provider.behaviour = lambda call: error(401) if call.number == 4 else None
    assert sweep(*agent(ROUTED), "--no-prompt-cache")[0] == 3
    assert not hints_in(provider.calls)
    assert sweep(*agent(ROUTED), "--service-tier", "flex")[0] == 0
    assert len(provider.calls) == 7
    assert hints_in(provider.calls[4:]) == {"cache_control", "session_id", "service_tier"}
    assert sweep(*agent(ROUTED), "--name", "other")[0] == 0
    assert len(provider.calls) == 7


def test_a_users_own_cache_arguments_win(sweep, provider):
    own = {"cache_control": {"type": "ephemeral", "ttl": "1h"}, "extra_body": {"session_id": "s"}}
    assert sweep(*agent(ROUTED), "--agent-llm-args", json.dumps(own))[0] == 0
    for call in provider.calls_to("agent"):
        assert call.body["session_id"] == "s" and not parts_of(call.messages)


def test_a_collapse_of_the_cached_share_is_announced_once(sweep, provider):
    def evicting(call):
        prompt = 5000 + 1000 * call.turn
        cached = prompt - 1000 if len(provider.calls_to("agent")) < 2 * WINDOW else 2000
        usage = USAGE | {
            "prompt_tokens": prompt,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        return default_reply(call, usage=usage) if call.role == "agent" else None

    provider.behaviour = evicting
    status, output = sweep("--num-trials", 5 * WINDOW // 2, "--max-concurrency", 4)
    assert status == 0 and output.count("concurrency is probably past") == 1
    assert "down from 100%" in output


@pytest.mark.parametrize(
    ("model", "cached"),
    [
        ("hosted_vllm/m", lambda last: None),
        ("hosted_vllm/m", lambda last: last // 16 * 16),
        ("openai/gpt-5.5", lambda last: last // 2048 * 2048),
    ],
)
def test_a_cache_that_works_or_reports_nothing_raises_no_alarm(model, cached):
    route, watch = resolve("agent", Model(model=model), CallSettings()), CacheWatch()
    for turn in range(30):
        usage = Usage(3000 + 250 * turn, cached(2750 + 250 * turn))
        assert not any(watch.add(route, str(episode), usage) for episode in range(100))
