"""Sweeps over the speech channel, against a server with OpenAI's audio routes."""

import asyncio
import shutil
from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

from seatau_harness import read_tables
from seatau_harness.scripted.speech import transcribe
from seatau_harness.store.rows import audio_of
from seatau_harness.voice.audio import from_mu_law, from_wav, to_wav, wav_header
from support.server import PRICES, USER_LINES, completion, error
from support.speech import SpeechProvider, audio, spoken
from support.sweeps import (
    calls,
    episodes,
    finish,
    replies_stored,
    results,
    start,
    statuses,
    wait_until,
)

SAID = list(USER_LINES[""][:2])
THAI = ("--scenarios", "english", "l2_interaction", "--languages", "th")


@pytest.fixture
def provider():
    with SpeechProvider() as server:
        yield server


def heard(*place):
    """Return what was heard in each episode."""
    return [
        [one.heard for one in row[-1] if one.heard] for _, row in sorted(results(*place).items())
    ]


def with_a_slip(call):
    return {"text": call.text.replace("add", "had")} if call.role == "asr" else None


def test_the_agent_gets_only_what_was_heard_and_the_user_keeps_its_words(on_both, provider):
    provider.on_audio = with_a_slip
    assert on_both("--channels", "text", "speech")[0] == 0
    assert provider.texts("tts") == provider.texts("asr") == SAID
    assert provider.audio_calls[1].fields["language"] == "en"
    by_phone = [call for call in provider.calls if "telephone" in call.messages[0]["content"]]
    told = {
        role: str([c.messages for c in by_phone if c.role == role]) for role in ("agent", "user")
    }
    assert len(by_phone) == len(provider.calls) // 2
    assert "Please had these" in told["agent"] and "Please add" not in told["agent"]
    assert "Please add these" in told["user"] and "Please had" not in told["user"]
    tables = read_tables("s.db")
    rows = [one for one in tables["messages"].to_pylist() if one["heard"]]
    assert [(one["content"], one["heard"], one["requestor"]) for one in rows] == [
        (SAID[0], "Please had these up.", None),
        (SAID[1], SAID[1], None),
    ]
    errors = {one["channel"]: one["character_errors"] for one in tables["episodes"].to_pylist()}
    assert errors == {"text": None, "speech": 2}


async def listening_agent(session):
    words = session.first_message
    while words is not None:
        words = await session.say(f"{'telephone' in session.system_prompt}: {words}")


def test_an_agent_function_hears_the_same(cli, provider):
    from seatau_harness import sweep

    provider.on_audio = with_a_slip
    sweep(
        agent=listening_agent, data="starter", scenarios="english", domains="retail", num_tasks=1,
        store="s.db", api_base=provider.url, user_llm="openai/user", judge_llm="openai/judge",
        channels="speech", tts_model="openai/voice", tts_voice="ann", asr_model="openai/ear",
        speech_complexity="control", report=False,
    )  # fmt: skip
    assert provider.calls_to("user")[-2].messages[-1]["content"] == "True: Please had these up."


def test_openrouter_is_sent_its_own_forms_and_its_bill_is_taken(sweep, provider):
    provider.on_audio = lambda call: (
        (call.wav and {"text": call.text, "usage": {"cost": 0.25}}) or None
    )
    provider.speech |= {"tts_model": "openrouter/a/b", "asr_model": "openrouter/c/d"}
    assert sweep()[0] == 0
    assert provider.audio_calls[0].fields["response_format"] == "pcm"
    assert provider.texts("asr") == SAID
    assert [call.cost for call in calls() if call.role == "asr"] == [0.25, 0.25]


def test_workers_hear_what_one_process_hears(cli):
    demo = ("sweep", "demo", "--channels", "speech", "--domains", "retail", "--num-trials", 1)
    demo += ("--scenarios", "english", "--tool-mixes", "", "--no-report", "--no-review")
    for workers in (1, 2):
        assert cli(*demo, "--workers", workers, "--store", f"{workers}.db")[0] == 0
    assert (played := results("1.db", "demo")) == results("2.db", "demo")
    assert any(one.heard not in (None, one.content) for row in played.values() for one in row[-1])


def test_audio_is_stored_only_if_it_is_to_be_kept(sweep, provider):
    sweep()
    assert not any(audio_of(call.body) for call in calls())
    sweep("--keep-audio", "--name", "kept")
    kept = [from_mu_law(audio_of(one.body)) for one in calls(name="kept") if audio_of(one.body)]
    sent = [from_wav(call.wav) for call in provider.audio_calls[4:] if call.wav]
    assert len(kept) == 2 and all(map(np.array_equal, kept, sent))


HALF_THE_CHECK = "Hello, I would like to cancel my order. The order number is W, 2"
BROKEN = {
    "it is empty": ("tts", lambda: audio(b"")),
    "not a WAV file": ("tts", lambda: audio(b"<html>Bad gateway</html>")),
    "it is silent": ("tts", lambda: audio(to_wav(np.zeros(800, np.int16)))),
    "the limit is 300 s": ("tts", lambda: audio(wav_header(2_500_000, 4000) + b"\7" * 2_500_000)),
    "No such voice": ("tts", lambda: error(400, "No such voice")),
    "is not working": ("tts", lambda: audio(spoken("Service unavailable."))),
    "is W, 2'.": ("asr", lambda: {"text": HALF_THE_CHECK}),
    "is no transcript": ("asr", lambda: {"result": "Hello"}),
    "was heard as 'Thank you.'": ("asr", lambda: {"text": "Thank you."}),
    "was heard as ''": ("asr", lambda: {"text": ""}),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_engine_leaves_no_score_and_no_trace_in_a_resume(sweep, provider, cause):
    role, response = BROKEN[cause]
    provider.on_audio = lambda call: response() if call.role == role else None
    status, output = sweep("--max-retries", 0)
    assert status == 3 and statuses() == ["failed"] and not provider.calls_to("agent")
    assert cause in " ".join(output.split())
    provider.on_audio = None
    assert sweep()[0] == 0
    assert heard() == [SAID]


def test_a_stock_transcript_of_a_short_answer_is_no_mishearing_either(sweep, provider):
    def failing_later(call):
        return {"text": "Thank you."} if call.wav and call.text != SAID[0] else None

    provider.on_audio = failing_later
    assert sweep()[0] == 3 and statuses() == ["failed"]


PASSING_FAULTS = {
    "no text": ("asr", lambda text: {"text": ""}),
    "an error as text": ("asr", lambda text: {"text": "The model is overloaded."}),
    "half the text": ("asr", lambda text: {"text": text[: len(text) // 2 + 2]}),
    "half the audio": ("tts", lambda text: audio(spoken(text[: len(text) // 2 + 2]))),
}


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_fault_that_has_passed_when_the_engines_are_tried_is_no_mishearing(
    sweep, provider, fault
):
    role, response = PASSING_FAULTS[fault]
    provider.on_audio = lambda call: (
        response(call.text) if call.role == role and len(provider.texts(role)) == 1 else None
    )
    assert sweep("--keep-audio")[0] == 0 and heard() == [SAID]
    kept = [from_mu_law(audio_of(one.body)) for one in calls() if audio_of(one.body)]
    assert sorted(map(transcribe, kept)) == sorted(SAID)


def test_words_that_working_engines_lose_are_a_mishearing(sweep, provider):
    provider.on_audio = lambda call: {"text": ""} if call.wav and call.text == SAID[0] else None
    assert sweep()[0] == 0
    assert provider.calls_to("agent")[0].messages[-1]["content"] == "[inaudible]"


def test_an_outage_of_the_recogniser_is_waited_out(sweep, provider):
    def down_for_a_while(call):
        return error(503) if call.wav and 3 <= len(provider.texts("asr")) <= 9 else None

    provider.on_audio = down_for_a_while
    assert sweep("--num-tasks", 4, "--max-concurrency", 2, "--max-retries", 2)[0] == 0
    assert heard() == [SAID] * 4
    assert len(provider.texts("tts")) == 8


def test_after_a_kill_only_what_was_in_flight_is_paid_again(sweep, provider):
    async def hang_on_the_second(call):
        if call.wav and call.text == SAID[1]:
            await asyncio.sleep(600)

    provider.on_audio = hang_on_the_second
    process = start("sweep", *provider.flags(), "--num-tasks", 3)
    wait_until(lambda: len(provider.texts("asr")) == 6, process)
    wait_until(lambda: replies_stored() == len(provider.calls) + 9, process)
    process.kill()
    finish(process)
    provider.on_audio = None
    assert sweep("--num-tasks", 3)[0] == 0
    assert Counter(provider.texts("tts")) == {SAID[0]: 3, SAID[1]: 3}
    assert Counter(provider.texts("asr")) == {SAID[0]: 3, SAID[1]: 6}


def test_the_preflight_stops_a_voice_that_cannot_be_understood(sweep, provider):
    def mumbling(call):
        return audio(spoken(call.text[::2])) if call.fields.get("voice") == "bad" else None

    provider.on_audio = mumbling
    status, output = sweep(*THAI, "--preflight", "--tts-voice", "thai=bad")
    assert status == 2 and "The voice bad cannot be understood in th" in output
    assert "clean line: en 0%, th 5" in output and statuses() == ["pending"] * 2

    provider.audio_calls.clear()
    assert sweep(*THAI, "--preflight", "--tts-voice", "th=dao")[0] == 0
    assert {c.fields["voice"] for c in provider.audio_calls if not c.wav and "ค" in c.text} == {
        "dao"
    }
    assert not any(text.startswith("Hello") for text in provider.texts("tts"))  # it had passed

    status, output = sweep(*THAI, "--tts-voice", "th=mali")
    assert status == 2 and 'speech in th tts_voice: was "dao", now "mali"' in output
    assert "texts or data differ" not in output


def test_speech_is_priced_forecast_and_kept_within_the_budget(sweep, provider):
    status, output = sweep(*PRICES, "--budget", 1)
    assert status == 2 and "give the price of openai/voice with --tts-price" in output
    priced = (*PRICES, "--tts-price", 10_000, "--asr-price", 6, "--num-tasks", 3)
    rows = [line.split() for line in sweep(*priced, "--dry-run")[1].splitlines()]
    assert {row[0]: row[-1] for row in rows if row[:1] in (["tts"], ["asr"])} == {
        "tts": "$45.00",
        "asr": "$30.00",
    }
    assert sweep(*priced, "--budget", 1)[0] == 3
    assert 0.6 < sum(call.cost or 0 for call in calls()) <= 1
    assert sweep(*priced, "--budget", 9)[0] == 0
    assert episodes()[0].speech_cost == pytest.approx(0.01 * len("".join(SAID)) + 0.1 * (2 + 1))


def test_a_runaway_message_is_not_spoken(sweep, provider):
    provider.behaviour = lambda call: completion("la " * 7000) if call.role == "user" else None
    status, output = sweep()
    assert status == 3 and "too long to speak" in output and not provider.audio_calls


def test_a_packs_own_noise_and_instructions_are_used(sweep, provider, tmp_path):
    pack = shutil.copytree(files("seatau_harness.data") / "starter", tmp_path / "pack")
    prompts = pack / "prompts.json"
    prompts.write_text(prompts.read_text().replace("{", '{"speech_user_instruction": "Shout.",', 1))
    (folder := pack / "seatau/noise/backgrounds").mkdir(parents=True)
    (folder / "hum.wav").write_bytes(b"not audio")
    flags = ("--data", pack, "--speech-complexity", "regular")
    assert "hum.wav of the pack cannot be used as noise" in sweep(*flags)[1]
    (folder / "hum.wav").write_bytes(to_wav(np.full(800, 1000, np.int16)))
    assert sweep(*flags)[0] == 0
    assert from_wav(provider.audio_calls[1].wav)[:1600].mean() > 300
    assert provider.calls_to("user")[0].messages[0]["content"].endswith("\n\nShout.")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"channels": "speach"}, "Did you mean 'speech'"),
        ({"tts_voice": "th=dao"}, "Speech in English needs --tts-voice"),
        ({"tts_voice": "ann bob"}, "two values for all languages"),
        ({"tts_voice": "klingon=worf"}, "Unknown language 'klingon'"),
        ({"asr_model": "scripted/gold"}, "Scripted speech is no real voice"),
    ],
)
def test_wrong_settings_are_refused_before_any_call(sweep, provider, setting, cause):
    provider.speech |= setting
    status, output = sweep()
    assert status == 2 and cause in output and not provider.calls
