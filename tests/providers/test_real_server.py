"""Short episodes with SmolLM2-135M-Instruct on a real model server, over both transports.

Install llama.cpp, and convert the model to smol.gguf with its convert_hf_to_gguf.py. Then:

    llama-server -m smol.gguf --jinja -c 4096 -np 1 -fa off -ctk f32 -ctv f32 --port 8123 &
    llama-server -m smol.gguf --jinja -c 512 -np 1 --port 8124 &
    export SEATAU_TEST_SERVER=http://127.0.0.1:8123/v1 SEATAU_TEST_MODEL=smol
    export SEATAU_TEST_SMALL_SERVER=http://127.0.0.1:8124/v1
    python3 start.py test -m real_server -n 0

The flags for attention and its cache make a CPU several times faster. Any other OpenAI-compatible
server of that model will do. Without SEATAU_TEST_SMALL_SERVER the last test is skipped.
"""

import os

import pytest

from support.endpoints import stored_sweep
from support.server import ONE_CELL
from support.sweeps import calls, episodes, statuses

pytestmark = pytest.mark.real_server


@pytest.fixture(params=["auto", "litellm"])
def real_sweep(request, cli):
    def run(*more, server="SEATAU_TEST_SERVER", arguments='{"max_tokens": 8}'):
        flags = [*ONE_CELL, "--store", "s.db", "--api-base", os.environ[server]]
        for role in ("agent", "user"):
            flags += [f"--{role}-llm", f"hosted_vllm/{os.environ['SEATAU_TEST_MODEL']}"]
            flags += [f"--{role}-llm-args", arguments]
        flags += ["--task-ids", 0, 3, "--max-steps", 4, "--max-in-flight", 1, "--no-report"]
        return cli("sweep", *flags, "--preflight-wait", 120, "--transport", request.param, *more)

    return run


@pytest.mark.parametrize("stream", ["false", "true"])
def test_the_act_agent_runs(real_sweep, stream):
    arguments = f'{{"max_tokens": 8, "stream": {stream}}}'
    status, output = real_sweep("--agent", "act", arguments=arguments)
    assert status == 0, output
    assert [episode.status for episode in episodes()] == ["scored"] * 2
    played = [call for call in calls() if call.owner != "preflight"]
    assert {call.role for call in played} == {"agent", "user"}
    assert all(call.prompt_tokens > 100 and 0 < call.completion_tokens <= 8 for call in played)
    assert bool(stored_sweep().adaptations) == (stream == "true")
    assert "This run made 0 calls" in real_sweep("--agent", "act", arguments=arguments)[1]


def test_a_template_without_tools_is_caught(real_sweep):
    status, output = real_sweep()
    assert (status, statuses()) == (2, ["pending"] * 2), output
    assert "tools never reach it" in output and "--agent act" in output


def test_a_small_window_is_a_set_up_error(real_sweep):
    if "SEATAU_TEST_SMALL_SERVER" not in os.environ:
        pytest.skip("SEATAU_TEST_SMALL_SERVER does not name a server with a window of 512 tokens")
    status, output = real_sweep("--agent", "act", server="SEATAU_TEST_SMALL_SERVER")
    assert (status, statuses()) == (2, ["pending"] * 2), output
    assert "does not fit its context window" in output and "512" in output
