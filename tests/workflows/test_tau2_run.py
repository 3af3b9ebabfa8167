import re
from pathlib import Path

import pytest

from seatau_harness.settings.run import RunSettings
from seatau_harness.workflows.tau2_run import as_sweep
from support.results import SCRIPTED, load, rows, save
from support.server import CALLS_AN_EPISODE, Provider, error

GOLD = ["run", "--domain", "retail", "--agent-llm", "scripted/gold", *SCRIPTED, "--num-tasks", 1]
RESULTS = Path("data/simulations/r/results.json")
MIX = "5lang_uniform_en-th-vi-id-zh"
DIALOGUE = "agent_system greeting user_system"
ALL = "agent_system db greeting policy tasks tools user_system"


@pytest.mark.parametrize(
    ("flags", "cell", "components"),
    [
        ("", "english retail en", ""),
        ("--seatau-scenario english --lang-id en", "english retail en", ""),
        ("--lang-id TH", "l2_domain retail th", ALL),
        ("--lang-id en", "english retail en", ALL),
        ("--lang-id zh --lang-components tools", "l2_tools retail zh", "tools"),
        ("--lang-id id --lang-components greeting", "l2_interaction retail id", "greeting"),
        (
            f"--seatau-scenario l2_interaction --lang-id vi --lang-components {DIALOGUE}",
            "l2_interaction retail vi",
            DIALOGUE,
        ),
        (
            "--seatau-scenario l2_tools --lang-id vi --lang-components tool_mix "
            f"--tool-mix-config {MIX}",
            f"l2_tools retail en {MIX}",
            "tool_mix",
        ),
        (
            f"--seatau-scenario l2_tools_mix --lang-id vi --tool-mix-config {MIX}",
            f"l2_tools retail en {MIX}",
            "tool_mix",
        ),
        (
            "--seatau-scenario l2_tools --lang-id vi --lang-components tools",
            "l2_tools retail vi",
            "tools",
        ),
    ],
)
def test_flags_choose_the_cell_as_in_tau2(cli, flags, cell, components):
    assert cli(*GOLD, *flags.split(), "--save-to", "r")[0] == 0
    document = load(RESULTS)
    assert list(filter(None, document["info"]["seatau_harness"]["cell"])) == cell.split()
    assert document["info"]["lang_components"] == components.split()
    assert [one["reward_info"]["reward"] for one in document["simulations"]] == [1.0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--audio-native", "name the agent's model by --audio-native-model"),
        ("--audio-taps", "--audio-taps is not supported: use --keep-audio"),
        ("--reasoning-effort low", "is for --audio-native"),
        ("--timeout=30", "--timeout is not supported"),
        ("--task-set-name airline", "--task-set-name airline is not supported"),
        ("--seatau-scenario l2_domain", "needs --lang-id"),
        ("--seatau-scenario l2_domain --lang-id th --lang-components tools", "has the components"),
        ("--seatau-scenario l2_domian --lang-id th", "Did you mean 'l2_domain'"),
        ("--lang-components tool_mix", "needs --tool-mix-config"),
        (f"--tool-mix-config {MIX}", "needs the scenario l2_tools"),
        ("--seatau-scenario l2_tools_mix --lang-id th", "needs --tool-mix-config"),
        ("--agent asyncio:sleep", "use `sweep`"),
        ("--provider-limit openai", "like openai=8"),
        ("--task-set-name retail_train --task-split-name test", "takes no other"),
        ("--lang-id th,vi", "use `sweep`"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(cli, flags, cause):
    status, output = cli(*GOLD, *flags.split())
    assert status == 2 and cause in output
    assert not Path("data").exists()


def test_default_models_and_folder_need_one_key_and_one_endpoint(cli, monkeypatch):
    def name_the_part(call):
        asked.add((call.model, call.request.headers["Authorization"]))
        call.body["model"] = parts[call.model]

    asked = set()
    parts = {"a/b": "agent", "qwen/qwen3-235b-a22b-2507": "user", "openai/gpt-4.1": "judge"}
    with Provider(name_the_part) as provider:
        monkeypatch.setenv("OPENROUTER_API_BASE", provider.url)
        monkeypatch.setenv("OPENROUTER_API_KEY", "sk-or-secret")
        monkeypatch.setenv("SEATAU_DATA", "starter")
        assert cli("run", "--domain", "retail", "--agent-llm", "openrouter/a/b")[0] == 0
    assert asked == {(model, "Bearer sk-or-secret") for model in parts}
    [path] = Path("data/simulations").glob("*-*_retail_en_b_qwen3-235b-a22b-2507/results.json")
    assert len(load(path)["simulations"]) == 8


def _flags(provider):
    models = [w for role in ("agent", "user", "judge") for w in (f"--{role}-llm", f"openai/{role}")]
    return [
        "run", "--domain", "airline", "--data", "starter", *models, "--api-base", provider.url,
        "--no-preflight", "--max-retries", 0, "--save-to", "r", "--auto-resume", "--num-tasks", 2,
    ]  # fmt: skip


def test_a_stopped_run_writes_what_it_has_and_resumes(cli):
    with Provider(lambda call: error(500) if call.number == 8 else None) as provider:
        assert cli(*_flags(provider))[0] == 3
        endings = sorted(one["termination_reason"] for one in load(RESULTS)["simulations"])
        assert endings == ["infrastructure_error", "user_stop"]
        assert cli(*_flags(provider))[0] == cli(*_flags(provider))[0] == 0
    assert len(provider.calls) == 2 * CALLS_AN_EPISODE + 2  # the failed call, its health check
    assert all(one["reward_info"] for one in load(RESULTS)["simulations"])


def test_a_file_from_tau2_is_resumed_and_never_overwritten_with_less(cli):
    with Provider() as provider:
        cli(*_flags(provider), "--store", "other.db")
        theirs = load(RESULTS)
        del theirs["info"]["seatau_harness"], theirs["simulations"][1]
        theirs["simulations"][0] |= {"id": "a-uuid", "mode": "half_duplex"}
        save(RESULTS, theirs | {"tasks": [task | {"ticket": "Old."} for task in theirs["tasks"]]})
        assert "another text for the task '0'" in cli(*_flags(provider))[1]
        before = save(RESULTS, theirs).read_bytes()
        provider.calls.clear()

        for change, cause in [
            (["--max-steps", 50], "--max-steps was 200, now 50"),
            (["--agent-llm", "openai/agent2"], "--agent-llm was openai/agent"),
            (["--edition", "tau2"], "--edition was seatau, now tau2"),
            (["--task-ids", 1], "other trials of the task '0'"),
            (["--store", "other.db"], "other conversations"),
        ]:
            status, output = cli(*_flags(provider), *change)
            assert status == 2 and cause in output
        assert RESULTS.read_bytes() == before
        assert cli(*_flags(provider))[0] == 0
    assert len(provider.calls) == CALLS_AN_EPISODE
    kept, new = load(RESULTS)["simulations"]
    assert (kept["id"], kept["mode"], new["task_id"]) == ("a-uuid", "half_duplex", "1")
    assert rows("episodes", "status", store=RESULTS.with_name("seatau.db")) == ["scored"] * 2


def test_a_solo_run_is_reviewed_and_resumes(cli):
    flags = [*GOLD, "--domain", "telecom", "--agent", "llm_agent_solo", "--user", "dummy_user"]
    assert (
        cli(*flags, "--save-to", "r")[0] == cli(*flags, "--save-to", "r", "--auto-review")[0] == 0
    )
    document = load(RESULTS)
    assert document["info"]["user_info"]["implementation"] == "dummy_user"
    assert document["simulations"][0]["review"]["has_errors"] is False


def test_the_later_flags_of_tau2_work(cli):
    flags = ["--provider-limit", "openai=1", "--review-model=openai/judge2", "--num-tasks", 99]
    with Provider(latency=0.002) as provider:
        cli(*_flags(provider), *flags, "--task-set-name", "airline_test", "--workers", 0)
    assert provider.peak_in_flight == 1
    assert set(rows("episodes", "split", "status", store=RESULTS.with_name("seatau.db"))) == {
        ("test", "scored")
    }


def test_each_worker_has_its_own_concurrency():
    run = RunSettings.parse(
        {"domain": "telecom-workflow", "workers": 4, "task_set_name": "telecom_small"}
    )
    settings, _ = as_sweep(run)
    assert (settings.workers, settings.max_concurrency, settings.task_split_name) == (
        4,
        12,
        "small",
    )


def test_the_edition_tau2_has_its_own_default_models_and_folder():
    settings, path = as_sweep(RunSettings.parse({"domain": "retail", "edition": "tau2"}))
    model = "gpt-4.1-2025-04-14"
    assert (*settings.agent_llm, *settings.user_llm, settings.judge_llm) == (model,) * 3
    name = rf"\d{{8}}_\d{{6}}_retail_llm_agent_{model}_user_simulator_{model}"
    assert re.fullmatch(name, path.parent.name)


def test_show_finds_the_latest_run_and_other_commands_name_it(cli):
    cli(*GOLD, "--save-to", "r")
    status, output = cli("show")
    assert status == 0 and "From the latest run" in output and "english/retail/en" in output
    status, output = cli("review")
    assert status == 2 and f"--store {RESULTS.with_name('seatau.db')}" in output
    assert "There is no store at seatau.db. Name" in cli("show", "--store", "seatau.db")[1]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("view", "`show`"), ("submit", "--format submission"), ("evaluate-trajs", "`score`")],
)
def test_a_command_of_tau2_names_its_equivalent(cli, theirs, ours):
    status, output = cli(theirs, "results.json")
    assert status == 2 and ours in output and "review" not in output


def test_an_episode_that_is_set_aside_does_not_come_back_from_the_file(cli):
    with Provider() as provider:
        cli(*_flags(provider))
        assert (
            cli("redo", "--store", RESULTS.with_name("seatau.db"), "--task-ids", 0, "--yes")[0] == 0
        )
        assert cli(*_flags(provider))[0] == 0
    assert len(provider.calls) == 3 * CALLS_AN_EPISODE
