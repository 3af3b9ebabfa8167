"""A few short episodes against a model server that we did not write. See docs/providers.md."""

import os

import pytest

from support.server import ONE_CELL
from support.sweeps import calls, episodes


@pytest.mark.real_server
@pytest.mark.parametrize("transport", ["auto", "litellm"])
def test_a_real_server(cli, transport):
    url, name = os.environ["SEATAU_TEST_SERVER"], os.environ["SEATAU_TEST_MODEL"]
    flags = [*ONE_CELL, "--store", "s.db", "--api-base", url, "--transport", transport]
    for role in ("agent", "user"):
        flags += [
            f"--{role}-llm",
            f"hosted_vllm/{name}",
            f"--{role}-llm-args",
            '{"max_tokens": 24}',
        ]
    flags += ["--task-ids", 0, 3, "--max-steps", 4, "--max-in-flight", 1, "--preflight-wait", 120]
    status, output = cli("sweep", *flags, "--no-report")
    assert status == 0, output
    assert [episode.status for episode in episodes()] == ["scored"] * 2
    played = [call for call in calls() if call.owner != "preflight"]
    assert {call.role for call in played} == {"agent", "user"}
    assert all(call.prompt_tokens > 100 and 0 < call.completion_tokens <= 24 for call in played)
    assert "This run made 0 calls" in cli("sweep", *flags, "--no-report")[1]
