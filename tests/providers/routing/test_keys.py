"""A provider's own key never crosses a network unencrypted, unless it is named for the endpoint."""

import pytest

from seatau_harness.providers.routing.routes import resolve
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model

KEY = "key-of-the-provider"
ELSEWHERE = "http://gpu-node.test:8000/v1"


@pytest.mark.parametrize(
    ("model", "address", "is_sent"),
    [
        ("openai/m", ELSEWHERE, False),
        ("anthropic/m", ELSEWHERE, False),
        ("together_ai/m", ELSEWHERE, False),
        ("openai/m", f"http://localhost:8000/v1,{ELSEWHERE}", False),
        ("openai/m", "http://localhost.gpu-node.test/v1", False),
        ("openai/m", "https://gateway.test/v1", True),
        ("openai/m", "http://localhost:8000/v1", True),
        ("openai/m", "http://[::1]:8000/v1", True),
        ("hosted_vllm/m", ELSEWHERE, True),
    ],
)
def test_an_inherited_key_goes_only_where_nobody_can_read_it(monkeypatch, model, address, is_sent):
    monkeypatch.setenv(f"{model.partition('/')[0].upper()}_API_KEY", KEY)
    route = resolve("agent", Model(model=model), CallSettings(api_base=address))
    assert {one.api_key == KEY for one in (route, *route.replicas)} == {is_sent}


@pytest.mark.parametrize("is_named", [False, True])
def test_only_a_named_key_reaches_another_machine(on_both, provider, monkeypatch, is_named):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("HTTP_PROXY", provider.url.removesuffix("/v1"))  # it plays that machine
    named = ("--agent-llm-args", '{"api_key_env": "OPENAI_API_KEY"}') if is_named else ()
    assert on_both("--agent-api-base", ELSEWHERE, *named)[0] == 0
    sent = {KEY in str(call.request.headers) for call in provider.calls_to("agent")}
    assert sent == {is_named}
