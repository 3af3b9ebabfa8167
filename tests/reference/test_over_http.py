"""Recordings served over HTTP to a whole sweep: its requests, transcript and exported reward."""

import json
import random

import pyarrow.parquet as pq
import pytest

from support.recordings import UPSTREAM, digest, load_recordings
from support.server import Provider, completion, error
from support.sweeps import results

# The cells to draw from, and what the recording drawn must have.
SAMPLE = {
    "judged": ("english__retail__en", {"play": "judge_no"}),
    "empty reply": ("english__retail__en", {"play": "agent_blank_reply"}),
    "text with a call": ("english__retail__en", {"play": "text_with_call"}),
    "step limit": ("english__retail__en", {"play": "endless_calls"}),
    "error limit": ("english__retail__en", {"play": "errors_in_one_turn"}),
    "oracle plan": ("english__retail__en", {"agent": "llm_agent_gt"}),
    "solo": ("english__telecom-workflow__en", {"agent": "llm_agent_solo", "kind": "gold"}),
    "dialogue": ("l2_interaction__retail__*", {"kind": "near"}),
    "mix": ("l2_tools__retail__*lang*", {"kind": "gold"}),
    "enums": ("l2_tools__airline__??", {"kind": "explore"}),
    "both sides": ("l2_domain__telecom__*", {"kind": "explore"}),
}
OF_UPSTREAM = {
    "judged": ("english__retail__en", {"play": "judge_no"}),
    "unknown tool": ("english__airline__en", {"play": "unknown_tool"}),
    "phone": ("english__telecom__en", {"kind": "explore"}),
}


def drawn(shared, case, sample=SAMPLE, folder="reference"):
    cells, wanted = sample[case]
    fitting = [r for r in load_recordings(shared, cells, folder) if wanted.items() <= r.items()]
    return random.Random(case).choice(fitting)


def replaying(record):
    replies = {(call["role"], call["request_sha256"]): call["reply"] for call in record["calls"]}

    def answer(call):
        if (reply := replies.get((call.role, digest(call.body)))) is None:
            return error(400, "No recording of this request")
        calls = [
            {"id": c["id"], "type": "function", "function": {k: c[k] for k in c if k != "id"}}
            for c in reply["tool_calls"]
        ]
        if not calls:
            return completion(reply["content"])
        return completion(
            reply["content"], finish_reason="tool_calls", message={"tool_calls": calls}
        )

    return answer


def settings_of(record):
    words = ["--tool-mixes", record["tool_mix"]] if record["tool_mix"] else []
    for key in "scenario", "domain", "language", "task_id":
        words += [f"--{key.replace('_', '-')}s", record[key]]
    for key in "agent", "max_steps", "max_errors":
        words += [f"--{key.replace('_', '-')}", record[key]]
    return words


def repeated(cli, pack, record, transport):
    """The episode's exported row, once all that the recording holds is found to be the same."""
    with Provider(replaying(record)) as provider:
        flags = provider.flags(["--data", pack, *settings_of(record)])
        status, output = cli("sweep", *flags, "--transport", transport)
    asked = [(call.role, digest(call.body)) for call in provider.calls]
    assert asked == [(call["role"], call["request_sha256"]) for call in record["calls"]]
    assert status == 0, output

    [(*_, messages)] = results().values()
    transcript = [message.to_json(turn) for turn, message in enumerate(messages)]
    assert json.dumps(transcript, sort_keys=True) == json.dumps(record["messages"], sort_keys=True)

    assert cli("export", "--store", "s.db", "--out", "tables")[0] == 0
    [row] = pq.read_table("tables/episodes.parquet").to_pylist()
    expected = record["reward_info"]
    assert row["termination_reason"] == record["termination_reason"]
    assert row["reward"] == expected["reward"]
    return row


@pytest.mark.parametrize("transport", ["auto", "litellm"])
@pytest.mark.parametrize("case", SAMPLE)
def test_a_sweep_repeats_a_recording(cli, shared, case, transport):
    record = drawn(shared, case)
    row = repeated(cli, shared / "benchmark.tar.xz", record, transport)
    language = record["reward_info"]["info"]["language_correctness"]
    assert (row["edition"], row["agent_language_correctness"]) == ("seatau", language["score"])


@pytest.mark.parametrize("case", OF_UPSTREAM)
def test_a_sweep_on_the_pack_of_upstream_repeats_one_of_its_recordings(cli, shared, case):
    record = drawn(shared, case, OF_UPSTREAM, UPSTREAM)
    assert repeated(cli, shared / "tau2.tar.xz", record, "auto")["edition"] == "tau2"
