"""Whole episodes through real voices and Whisper, as docs/examples/speech_server.py serves them.

SEATAU_TEST_SPEECH_URL=http://127.0.0.1:8100/v1 \\
    pytest -m real_server -s -o faulthandler_timeout=0 tests/examples/test_real_speech.py
"""

import os
import re

import pytest

from seatau_harness import read_tables
from seatau_harness.metrics.speech.hearing import folded
from support.packs import files_of, write_files
from support.server import completion

pytestmark = pytest.mark.real_server
ORDERS = ("#S310041", "#S310219", "#S310305", "#S310402", "#S310507")
VOICES = {"en": "en_US-ljspeech-medium", "zh": "zf_xiaoxiao", "th": "th"}
ENGINES = {"en": "piper", "zh": "kokoro", "th": "espeak-ng"}
LINES = {  # the request, and what it says when it is asked again
    "en": ("I want to cancel an order. The number is {}.", "The order number is {}."),
    "zh": ("我想取消一个订单，订单号是 {}。", "我的订单号是 {}。"),
}


def customer(call):
    prompt, last = call.messages[0]["content"], call.messages[-1]["content"]
    if "ภาษาไทย" in prompt:  # only the preflight gets so far
        return None
    if "Goodbye" in last or not (order := re.search(r"#(S\d+)", prompt)):
        return completion("###STOP###")
    line = LINES["zh" if "简体中文" in prompt else "en"][len(call.messages) > 2]
    return completion(line.format(", ".join(order[1])))


def order_in(heard):
    return "#S" + max(re.findall(r"\d+", folded(heard)), key=len, default="")


async def agent(session):
    """Cancels the order whose digits it heard. It asks once more if there is no such order."""
    heard = session.first_message
    for again in ("Please repeat the order number.", "I cannot find it. Goodbye."):
        arguments = {"order_id": order_in(heard), "reason": "ordered by mistake"}
        if not (await session.call("cancel_pending_order", arguments)).startswith("Error"):
            await session.say("It is cancelled. Goodbye.")
            return
        heard = await session.say(again)


@pytest.fixture
def by_phone(cli, provider, starter, tmp_path):
    def task(number, order):
        action = {"action_id": "0", "name": "cancel_pending_order"}
        action["arguments"] = {"order_id": order, "reason": "ordered by mistake"}
        return {
            "id": str(number),
            "user_scenario": {"instructions": f"Cancel your order {order}."},
            "evaluation_criteria": {"actions": [action], "reward_basis": ["DB"]},
        }

    retail = {
        "tau2/domains/retail/tasks.json": [task(*one) for one in enumerate(ORDERS)],
        "tau2/domains/retail/split_tasks.json": {"base": list("01234")},
    }
    pack = write_files(tmp_path / "pack", files_of(starter) | retail)
    url, provider.behaviour = os.environ["SEATAU_TEST_SPEECH_URL"], customer
    return lambda *flags: cli(
        "sweep", "--data", pack, "--domains", "retail", "--agent", f"{__name__}:agent",
        "--user-llm", "openai/user", "--api-base", provider.url, "--store", "s.db", "--no-report",
        "--channels", "speech", "--tts-api-base", url, "--asr-api-base", url,
        "--tts-model", *(f"{code}=openai/{name}" for code, name in ENGINES.items()),
        "--tts-voice", *(f"{code}={name}" for code, name in VOICES.items()),
        "--asr-model", "openai/whisper-base", "--max-concurrency", 2, *flags,
    )  # fmt: skip


@pytest.mark.parametrize("line", ["control", "regular"])
def test_an_agent_acts_on_the_ids_that_it_heard(by_phone, line):
    cells = ("--scenarios", "english", "l2_interaction", "--languages", "zh")
    status, output = by_phone(*cells, "--speech-complexity", line, "--keep-audio")
    assert status == 0, output
    tables = read_tables("s.db")
    print(line, *re.findall("Character error rate on.*", output))
    turns = [one for one in tables["messages"].to_pylist() if one["heard"]]
    print(*(f"  {one['content']} -> {one['heard']}" for one in turns), sep="\n")
    episodes, totals = tables["episodes"].to_pylist(), {}
    for language in LINES:
        own = [one for one in episodes if one["language"] == language]
        names = ("reward", "character_errors", "characters_said", "ids_heard", "ids_said")
        totals[language] = {name: sum(one[name] for one in own) for name in names}
    print(totals, [one["failure_mode"] for one in episodes])
    assert len(episodes) == 2 * len(ORDERS) and all(one["reward"] for one in totals.values())
    for one in episodes:
        heard = [order_in(m["heard"]) for m in turns if m["episode_id"] == one["episode_id"]]
        assert one["reward"] == (ORDERS[int(one["task_id"])] in heard)


def test_the_preflight_stops_the_thai_of_espeak(by_phone):
    status, output = by_phone("--scenarios", "l2_interaction", "--languages", "th")
    print(output)
    assert status == 2 and "The voice th cannot be understood in th" in output
