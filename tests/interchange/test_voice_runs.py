import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from seatau_harness.metrics.speech.interaction import COUNTS, Interaction, interaction_of
from seatau_harness.results.reader import Results
from support.results import load, results, save, simulation

VOICE = "reference/voice"


def imported():
    """Each episode's columns, with its texts, which can be read only while the store is open."""
    with Results(Path("seatau.db")) as results:
        return [
            SimpleNamespace(**one.columns._asdict(), timeline=one.timeline, messages=one.messages)
            for one in results.episodes("imported")
        ]


def pooled():
    return Interaction.sum(interaction_of(one.timeline) for one in imported())


def chunk(text=None, *ids, **fields):
    return {"content": text, "contains_speech": bool(ids), "utterance_ids": ids, **fields}


def voice_run(ticks, **fields):
    call = simulation(messages=None, ticks=ticks, **fields)
    return results([call], audio_native_config={"tick_duration_seconds": 0.2})


def test_upstreams_three_calls_give_its_eight_figures_also_after_an_export(cli, shared, tmp_path):
    folder = shared / VOICE / "interaction-metrics"
    expected = load(folder / "expected_metrics.json")
    counts = expected.pop("counts")
    assert cli("import", folder / "experiment")[0] == 0
    first = pooled()
    assert len(expected) == 8 and first.metrics == pytest.approx(expected, abs=1e-12)
    assert {name: getattr(first, name) for name in COUNTS} == counts

    status, output = cli("score")
    assert status == 0 and "Skipped 3 episodes, since their file holds no tasks" in output
    assert [one.reward for one in imported()] == [None] * 3
    assert cli("export", "--format", "tau2", "--out", "out")[0] == 0
    (tmp_path / "seatau.db").unlink()
    assert cli("import", "out")[0] == 0 and pooled() == first


@pytest.mark.parametrize(
    ("change", "sweeps"),
    [
        ({}, 1),
        ({"speech_complexity": "control"}, 2),
        ({"audio_native_config": {"tick_duration_seconds": 0.1}}, 2),
    ],
)
def test_voice_runs_on_different_lines_or_clocks_are_not_pooled(cli, change, sweeps):
    first, second = (voice_run([{"user_chunk": chunk("Hello", "u1")}]) for _ in range(2))
    second["info"] |= change
    second["info"]["environment_info"]["domain_name"] = "telecom"
    for name, run in ("a.json", first), ("b.json", second):
        save(Path(name), run)
        status, output = cli("import", name)
    assert status == 0 and ("in the sweep 'imported-2'" in output) == (sweeps == 2)


def test_a_recorded_call_shows_what_was_played_and_is_exported_as_a_folder(cli, shared, tmp_path):
    source = shared / VOICE / "recorded-call"
    assert cli("import", source)[0] == 0
    (call,) = imported()
    assert (call.agent_llm, call.agent_strategy) == ("openai/pine-fake", "llm_agent")
    assert (call.user_strategy, call.channel, call.reward) == ("llm", "duplex", 1)
    output = cli("show", call.episode_id)[1]
    assert "first let me tell you at\n" in output and 'create_task(user_id="user_1"' in output

    assert cli("export", "--format", "tau2", "--out", "out")[0] == 0
    (path,) = (tmp_path / "out").rglob("results.json")
    ours, theirs = load(path), load(source / "results.json")
    assert "simulations" not in ours and ours["simulation_index"] == theirs["simulation_index"]
    for key in "agent_info", "audio_native_config", "speech_complexity":
        assert ours["info"][key] == theirs["info"][key]

    def played(folder):
        (file,) = (folder / "simulations").iterdir()
        return [
            (t[side]["content"] or "", t[side]["contains_speech"], t["agent_tool_calls"])
            for t in load(file)["ticks"]
            for side in ("user_chunk", "agent_chunk")
        ]

    assert played(path.parent) == played(source)
    assert "All of it is in" in cli("import", "out")[1]


def test_chunks_are_joined_by_their_ids_and_a_backchannel_is_no_message(cli, tmp_path):
    murmur = chunk("mm", "m", turn_taking_action={"action": "backchannel"})
    ticks = [
        {"agent_chunk": chunk("It is $1", "a")},
        {"agent_chunk": chunk("2.", "a", "b"), "user_chunk": murmur},
        {"agent_chunk": chunk(" Or", "b")},
        {"agent_chunk": chunk("5", "c"), "user_chunk": {"content": "No."}},
    ]
    assert cli("import", save(tmp_path / "results.json", voice_run(ticks)))[0] == 0
    (call,) = imported()
    assert [one.content for one in call.messages] == ["It is $12. Or", "5", "No."]
    assert [tick.user.speaks for tick in call.timeline.ticks] == [False, True, False, True]


@pytest.mark.parametrize(
    ("ticks", "message"),
    [
        ([{"agent_chunk": {"content": 5}}], "in its ticks, at 0/agent_chunk/content"),
        ([{"user_tool_results": [{"role": "user"}]}], "at tick 0: a tool's result has another"),
        ("many", "in its ticks, at the top level"),
    ],
)
def test_damaged_ticks_are_named_and_nothing_is_stored(cli, tmp_path, ticks, message):
    status, output = cli("import", save(tmp_path / "results.json", voice_run(ticks)))
    assert status == 2 and message in output and not (tmp_path / "seatau.db").exists()


def test_an_export_names_no_file_by_a_path_and_leaves_no_call_of_an_earlier_one(cli, tmp_path):
    ticks = [{"user_chunk": chunk("Hi", "u")}]
    for name in "first", "../../second":
        assert cli("import", save(tmp_path / "in/results.json", voice_run(ticks, id=name)))[0] == 0
        assert cli("export", "--format", "tau2", "--out", "out")[0] == 0
        own = imported()[0].episode_id
        (tmp_path / "seatau.db").unlink()
        shutil.rmtree(tmp_path / "in")
    assert sorted(path.stem for path in (tmp_path / "out").rglob("*.json")) == [own, "results"]
