"""A key reaches its server and nothing else, wherever it is given; and no other text is blanked."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.secrets import secrets_in, without_addresses, without_secrets
from support.endpoints import stored_sweep
from support.server import completion, error
from support.sweeps import episodes

KEYS = [f"c0ffee{n}d00d5eed{n}" for n in range(7)]


def test_keys_at_any_depth_reach_only_the_server(on_both, provider, cli, monkeypatch, no_figures):
    arguments = {
        "default_headers": {"X-Portkey": KEYS[0]},
        "extra_query": {"code": KEYS[1]},
        "apiKey": KEYS[2],
        "extra_body": {
            "metadata": {"team": "blue", "logins": [{"accessToken": KEYS[3]}]},
            "callback": f"https://hooks.example/{KEYS[4]}/done",
            "api_key": KEYS[5],
        },
    }

    def echo(call):
        if call.role == "agent" and call.number > 6:
            sent = f"{call.request.url} {call.request.headers['Authorization']}"
            sent += f" {call.request.headers['X-Portkey']} {call.body['metadata']}"
            sent += f" {call.body['callback']} {call.body['api_key']}"
            assert all(key in sent for key in KEYS)
            return error(400, f"Cannot POST {sent}")
        return None

    provider.behaviour = echo
    flags = [
        "--agent-llm-args",
        json.dumps(arguments),
        "--agent-api-base",
        f"{provider.url}/{KEYS[6]}",
    ]
    flags += ["--num-trials", "2", "--max-concurrency", "1", "--log-file", "calls.log"]
    monkeypatch.setattr("sys.argv", ["seatau-harness", "sweep", *flags])
    status, output = on_both(*flags)
    assert status == 3 and "Cannot POST" in output
    assert cli("report", "--store", "s.db", "--out", "report")[0] == 0
    assert cli("export", "--store", "s.db", "--format", "tau2", "--out", "out")[0] == 0
    with closing(sqlite3.connect("s.db")) as store:
        kept = f"{output} {stored_sweep()} {[e.fault for e in episodes()]} {list(store.iterdump())}"
    files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for key in KEYS:
        assert key not in kept
        assert not [path for path, content in files.items() if key.encode() in content]
    place = provider.url.split("/")[2].encode()
    assert not [path for path in files if path.parts[0] == "report" and place in files[path]]
    assert (
        stored_sweep().sent_args["agent openai/agent"]["extra_body"]["metadata"]["team"] == "blue"
    )

    provider.behaviour = None
    other_keys = [flag.replace("c0ffee", "decade") for flag in flags]
    assert "This run made 5 calls" in on_both(*other_keys)[1]


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("DYNAMO_PARTITION_KEY", "payment_method_id"),
        ("AZURE_API_KEY", "modify_pending_order_payment"),
    ],
)
def test_ordinary_text_is_never_blanked_in_a_reply(sweep, provider, monkeypatch, variable, text):
    monkeypatch.setenv("AZURE_API_KEY", "key-of-azure")
    monkeypatch.setenv(variable, text)
    reply = completion(None, [("calculate", {text: text})])
    provider.behaviour = lambda call: reply if call.role == "agent" and not call.turn else None
    assert sweep("--agent-llm", "azure/agent", "--only", "azure/agent")[0] == 0
    sent_back = provider.calls_to("agent")[-1].messages[3]["tool_calls"][0]["function"]
    assert json.loads(sent_back["arguments"]) == {text: text}


def test_a_login_that_only_litellm_knows_is_blanked_in_errors(sweep, provider, monkeypatch):
    monkeypatch.setenv("TOGETHERAI_API_KEY", KEYS[0])
    provider.behaviour = lambda call: error(401, f"Bad {call.request.headers['Authorization']}")
    status, output = sweep("--user-llm", "together_ai/user")
    assert status == 3 and "Bad Bearer [key]" in output and KEYS[0] not in output


def test_ordinary_arguments_are_kept_whole():
    arguments = {
        "thinking": {"type": "enabled", "budget_tokens": 2048},
        "chat_template_kwargs": {"eos_token": "<|reserved_special_token_12|>"},
        "extra_body": {"prompt_cache_key": "study-2026-01-01-first", "sort_key": "name"},
        "response_format": {"schema": {"properties": {"password": {"type": "string"}}}},
        "provider": {"order": ["deepinfra"]},
    }
    assert (without_secrets(arguments), secrets_in(arguments)) == (arguments, [])


@given(
    st.lists(st.sampled_from(["metadata", "extra_body", 0]), max_size=5),
    st.sampled_from(["api_key", "apiKey", "X-Api-Key", "APIKEY", "clientSecret", "gateway_token"]),
)
def test_a_key_is_found_however_deep(path, name):
    value = {name: KEYS[0], "kept": "yes"}
    for step in path:
        value = {step: value} if step else [value]
    shown = json.dumps(without_secrets(value))
    assert KEYS[0] not in shown and "yes" in shown
    assert secrets_in(value) == [KEYS[0]]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "hosted_vllm/m at gpu7: HTTP 502: gpu7 is down",
            "hosted_vllm/m at X: HTTP 502: X is down",
        ),
        ("openai/m at [::1]:80: HTTP 500: No", "openai/m at X: HTTP 500: No"),
        ("m at n1:80 +2: Replica n2:81: Gone", "m at X +2: Replica X: Gone"),
        (
            "Cannot connect to host gpu7:8000 ssl:default [Connect call failed ('10.0.0.7', 8000)]",
            "Cannot connect to host X ssl:default [Connect call failed X]",
        ),
        ("See https://llm.example/v1 or llm.example:8443", "See X or X"),
        ("gpt-4.1 ended at 12:30: too late", "gpt-4.1 ended at 12:30: too late"),
    ],
)
def test_addresses_are_taken_out_of_messages(message, shown):
    assert without_addresses(message) == shown.replace("X", "[address]")
