"""One sweep holds several users, can grow by them, and never takes one for another."""

import json
from collections import Counter
from pathlib import Path

import pytest

from seatau_harness.analysis.rerun import rerun_file
from seatau_harness.localization.packs.layout import PERSONAS
from seatau_harness.store.store import Store
from support.packs import RETAIL, files_of, write_files
from support.server import error
from support.sweeps import episodes, statuses

MATRIX = (
    *("--data", "starter", "--scenarios", "english", "--domains", "retail", "--num-tasks", 1),
    *("--agent-llm", "scripted/gold", "--judge-llm", "scripted/gold", "--no-report"),
)
GOLD, IDLE = "scripted/gold", "scripted/idle"
FOUR = [(model, persona) for model in (GOLD, IDLE) for persona in ("plain", "terse")]


def users(store="s.db", name="default"):
    return sorted((one.user_llm, one.persona) for one in episodes(store, name))


@pytest.fixture
def play(cli):
    return lambda *flags: cli("sweep", *MATRIX, "--store", "s.db", *flags)


@pytest.fixture
def four(play):
    assert play("--user-llm", GOLD, IDLE, "--personas", "plain", "terse")[0] == 0


def test_a_sweep_grows_by_users_and_each_gets_its_own_requests(sweep, provider):
    assert sweep()[0] == 0
    (first,), usual = episodes(), [call.body for call in provider.calls_to("user")]
    assert sweep("--user-llm", "openai/user-2", "--personas", "plain", "terse")[0] == 0
    assert (statuses(), episodes()[0].plan) == (["scored"] * 3, first.plan)
    asked = provider.calls_to("user")
    seen = Counter((call.model, "<persona>" in call.messages[0]["content"]) for call in asked)
    assert seen == dict.fromkeys([("user", False), ("user-2", False), ("user-2", True)], len(usual))
    assert "<persona>" not in json.dumps([call.body for call in provider.calls_to("agent")])


def test_a_user_that_never_answered_leaves_no_episodes_behind(sweep, provider):
    assert sweep()[0] == 0
    provider.behaviour = lambda call: error(404, "No such model") if "typo" in call.model else None
    assert sweep("--user-llm", "openai/user-typo", "--preflight")[0] == 2
    assert (sweep()[0], statuses()) == (0, ["scored"])


def test_a_resume_that_names_no_user_does_not_add_the_default(play, four):
    status, output = play()
    assert (status, f"--user-llm {GOLD} {IDLE}" in output, users()) == (2, True, FOUR)


def test_the_gate_status_and_filters_keep_users_apart(cli, play, four):
    status, output = play("--user-llm", GOLD, "--fail-under", 0.4)  # their mean would pass
    assert (status, f"with the terse user {IDLE} (simulated): 0, under" in output) == (4, True)
    (sweep,) = json.loads(cli("status", "--store", "s.db", "--json")[1])["sweeps"]
    scores = [(one["user_llm"], one["persona"], one["pass_1"]) for one in sweep["contestants"]]
    assert scores == [(model, persona, int(model == GOLD)) for model, persona in FOUR]
    output = cli("show", "--store", "s.db", "--user-llm", IDLE, "--personas", "terse")[1]
    assert [one.episode_id[:10] in output for one in episodes()] == [False, False, False, True]


def test_users_survive_export_import_rename_and_merge(cli, four):
    assert cli("export", "--store", "s.db", "--format", "tau2", "--out", "out")[0] == 0
    for _ in range(2):
        assert cli("import", "out", "--store", "t.db", "--name", "back")[0] == 0
    assert cli("rename", "--store", "t.db", "--name", "back", "--to", "new")[0] == 0
    assert cli("import", "out", "--store", "t.db", "--name", "new")[0] == 0
    assert cli("merge", "s.db", "--store", "t.db")[0] == 0
    assert users("t.db", "new") == users("t.db") == FOUR


def test_one_user_can_be_deleted_and_then_come_back_changed(cli, play, four):
    delete = "delete", "--store", "s.db", "--name", "default", "--yes"
    assert (cli(*delete, "--persona", "ters")[0], users()) == (2, FOUR)
    assert (cli(*delete, "--user-llm", IDLE, "--persona", "terse")[0], users()) == (0, FOUR[:3])
    changed = "--user-llm", IDLE, "--user-llm-args", '{"top_p": 0.5}'
    assert play(*changed)[0] == 2
    assert (cli(*delete, "--user-llm", IDLE)[0], users()) == (0, FOUR[:2])
    assert (play(*changed)[0], users()) == (0, FOUR[:3])


def test_a_renamed_contestant_is_not_played_again_with_any_user(cli, play, four):
    renaming = "--name", "default", "--contestant", GOLD, "--to", "mine"
    assert cli("rename", "--store", "s.db", *renaming)[0] == 0
    assert play("--label", "mine", "--user-llm", GOLD, IDLE, "--personas", "terse")[0] == 0
    assert users() == FOUR


def test_the_rerun_file_gives_each_user_its_own_part_and_arguments(cli, play):
    assert play("--user-llm", GOLD, "--personas", "plain", "terse")[0] == 0
    assert play("--user-llm", IDLE, "--user-llm-args", '{"top_p": 0.5}')[0] == 0
    with Store("s.db") as store:
        Path("again.toml").write_text(rerun_file(store.sweep("default"), episodes()))
    assert cli("sweep", "again.toml", "--store", "t.db", "--no-report")[0] == 0
    assert {one.identity for one in episodes("t.db")} == {one.identity for one in episodes()}


def test_a_persona_whose_text_has_changed_is_refused(play, starter):
    flags = "--data", "pack", "--user-llm", GOLD, "--personas", "formal"
    write_files(Path("pack"), files_of(starter, under=RETAIL))
    for text, wanted in ("Say sir.", 0), ("Say madam.", 2):
        write_files(Path("pack"), {PERSONAS: {"formal": {"guidance": {"en": text}}}})
        status, output = play(*flags)
        assert status == wanted
    assert "persona formal in english/retail/en: its texts or data differ" in output
