"""The log shows what was sent and what came back, and never a key."""

import asyncio
import base64
import json
import logging
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from aiohttp import web

from support.server import CALLS_AN_EPISODE, completion, default_reply, error
from support.sweeps import statuses

KEY = "sk-Zq7/secret+0123456789"


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def records(text=None):
    text = Path("calls.log").read_text("utf-8") if text is None else text
    return re.findall(r"^\S+ \S+ (DEBUG|INFO|WARNING|ERROR) (call .*(?:\n  .*)*)", text, re.M)


def bodies(event):
    return [json.loads(text.splitlines()[-1]) for _, text in records() if event in text]


def fail_first(call):
    return error(500, "Out of order.") if call.number == 1 else None


@pytest.mark.parametrize("flags", [(), ("--transport", "litellm"), ("--workers", 2)])
def test_a_file_holds_every_request_and_response(sweep, provider, flags):
    provider.behaviour = fail_first
    status, output = sweep("--log-file", "calls.log", *flags)
    assert status == 0 and not records(output)
    sent = bodies(f"sent POST {provider.url}/chat/completions")
    assert sent == [call.body for call in provider.calls]
    assert bodies("received HTTP 500") == [{"error": {"message": "Out of order."}}]
    assert bodies("received HTTP 200") == [default_reply(call) for call in provider.calls[1:]]
    ends = [text for level, text in records() if level != "DEBUG"]
    assert len(ends) == CALLS_AN_EPISODE + 1
    assert re.fullmatch(
        r"call 0 user openai/user at \S+ failed in [\d.]+ s \(retry\): HTTP 500: Out of order.",
        ends[0],
    )
    assert re.fullmatch(
        r"call 2 agent openai/agent at \S+ answered in [\d.]+ s, 100 tokens in and 10 out", ends[2]
    )
    assert KEY not in Path("calls.log").read_text("utf-8")


@pytest.mark.parametrize(
    ("level", "expected"),
    [("INFO", ["WARNING"] + ["INFO"] * CALLS_AN_EPISODE), ("Warning", ["WARNING"]), ("error", [])],
)
def test_a_level_alone_writes_to_the_terminal(sweep, provider, level, expected):
    provider.behaviour = fail_first
    status, output = sweep("--log-level", level)
    assert status == 0 and [level for level, _ in records(output)] == expected


def test_keys_are_blanked_wherever_they_are_echoed(on_both, provider):
    def echo(call):
        said = f"{dict(call.request.headers)} {call.request.url} {quote(KEY, safe='')}"
        body = json.dumps({"error": {"message": said}}).replace("/", "\\/")
        headers = {"X-Echo": KEY, "Set-Cookie": "id=biscuit", "X-RateLimit-Limit-Tokens": "4321"}
        return web.Response(status=401, text=body, headers=headers)

    provider.behaviour = echo
    arguments = json.dumps({"extra_headers": {"X-Tenant": "tenant-pass-77"}})
    assert on_both("--log-file", "calls.log", "--user-llm-args", arguments)[0] == 3
    text = Path("calls.log").read_text("utf-8")
    assert [level for level, _ in records()] == ["DEBUG", "DEBUG", "ERROR"]
    assert "X-Echo: [key]" in text and "Bearer [key]" in text and "Tokens: 4321" in text
    assert not re.search("Zq7|0123456789|biscuit|tenant-pass", text)


def test_logins_in_a_url_are_blanked(sweep, provider):
    provider.behaviour = lambda call: error(
        401, f"{call.request.headers['Authorization']} {call.request.query['code']}"
    )
    url = provider.url.replace("//", "//me:hunter22@") + "?code=open-sesame-1"
    assert sweep("--log-file", "calls.log", "--user-api-base", url)[0] == 3
    text = Path("calls.log").read_text("utf-8")
    assert f"POST {provider.url}/chat/completions?code=[key]" in text
    assert "Basic [key] [key]" in text
    assert not re.search(f"hunter22|sesame|{base64.b64encode(b'me:hunter22').decode()}", text)


def test_a_provider_that_litellm_calls_itself_is_logged(sweep, provider, monkeypatch):
    monkeypatch.setenv("AIOHTTP_OPENAI_API_KEY", KEY)
    assert sweep("--log-file", "calls.log", "--user-llm", "aiohttp_openai/user")[0] == 0
    asked = [body["messages"] for body in bodies("gave LiteLLM")]
    assert asked == [call.messages for call in provider.calls_to("user")]
    assert "###STOP###" in bodies("LiteLLM returned")[-1]["choices"][0]["message"]["content"]


def test_a_body_stays_text(sweep, provider):
    body = "สวัสดี \x1b[2J\r%s\n2030-01-01 00:00:00,000 ERROR call 9 forged".encode() + b"\xff"
    provider.behaviour = lambda call: (
        web.Response(status=500, body=body) if call.number == 1 else None
    )
    assert sweep("--log-file", "calls.log")[0] == 0
    assert "สวัสดี \\x1b[2J\\r%s\n  2030" in Path("calls.log").read_bytes().decode()
    assert "ERROR" not in [level for level, _ in records()]


def test_a_request_that_is_never_answered_is_shown(sweep, provider):
    provider.behaviour = lambda call: asyncio.sleep(600, completion("Too late."))
    sweep("--log-file", "calls.log", "--request-timeout", 0.2, "--max-retries", 0)
    (_, sent), (_, end) = records()
    assert "sent POST" in sent and "No whole response within 0.2 s" in end


def test_a_second_run_adds_to_the_file(sweep):
    for trials in (1, 2):
        assert (
            sweep("--log-file", "calls.log", "--log-level", "info", "--num-trials", trials)[0] == 0
        )
    assert len(records()) == 2 * CALLS_AN_EPISODE


@pytest.mark.parametrize(
    ("path", "cause"),
    [("missing/calls.log", "No such file"), (".", "Is a directory"), ("./s.db", "is the store")],
)
def test_a_file_that_cannot_be_the_log_is_refused_before_any_call(sweep, provider, path, cause):
    status, output = sweep("--log-file", path)
    assert status == 2 and cause in output
    assert not provider.calls and not Path("s.db").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_ends_the_log_but_not_the_sweep(sweep):
    status, output = sweep("--log-file", "/dev/full")
    assert status == 0 and statuses() == ["scored"]
    assert output.count("No space left") == 1 and "Traceback" not in output


def test_a_programs_own_logging_gets_the_records_and_is_left_alone(sweep, provider, caplog):
    def ours():
        return [record.levelname for record in caplog.records if record.name == "seatau_harness"]

    with caplog.at_level(logging.INFO, "seatau_harness"):
        assert sweep("--log-file", "calls.log")[0] == 0
        assert not ours()
        assert sweep("--store", "other.db")[0] == 0
    assert ours() == ["INFO"] * CALLS_AN_EPISODE


def test_nothing_is_written_unasked(sweep, provider, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])  # as in a program that set up no logging
    provider.behaviour = fail_first
    status, output = sweep()
    assert status == 0 and "failed in" not in output
