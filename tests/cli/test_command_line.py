"""Settings, bad input, the demo and the paper's preset."""

import argparse
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from seatau_harness import InputError, SweepSettings
from seatau_harness.cli.commands.sweep import load
from seatau_harness.cli.flags import parse_options, sections
from seatau_harness.cli.main import COMMANDS, command_module
from seatau_harness.results.reader import Results
from seatau_harness.scheduler.planning.plan import trial_seeds
from seatau_harness.settings.base import FileOnly, Positional, Section, Settings
from seatau_harness.store.store import Store
from support.sweeps import episodes, finish, start

SCRIPTED = (
    "--agent-llm",
    "scripted/gold",
    "--user-llm",
    "scripted/gold",
    "--judge-llm",
    "scripted/gold",
)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--data", "nowhere.tar.xz"), "nowhere.tar.xz"),
        (("--languages", "thia"), "Did you mean 'thai'?"),
        (("--domains", "retial"), "Did you mean 'retail'?"),
        (("--domains", "retail", "--task-ids", 99), "has no task '99'"),
        (("--num-trails", 2), "Did you mean '--num-trials'?"),
        (("--num-trials", 0), "num_trials"),
        (("--agent", "reakt"), "Did you mean 'react'?"),
        (("--agent", "llm_agent_solo", "--domains", "retail"), "solo"),
        (("--user-llm", "openrouter/some/model"), "set OPENROUTER_API_KEY"),
        (("--user-llm", "scripted/golf"), "Did you mean 'scripted/gold'?"),
        (("--user-llm", "no-such-model"), "names no provider"),
        (("--user-llm", "openai/x", "--api-base", "localhost:8000"), "not a URL"),
        (("--user-llm-args", "{temperature: 1}"), "should be a JSON object"),
        (("--shard", "0/2"), "from 1 to N"),
        (("--only", "nobody"), "Unknown contestant"),
        (("--max-time", "soon"), "such as 90, 45m"),
    ],
)
def test_bad_input_gives_one_message_and_runs_nothing(cli, flags, message):
    status, output = cli("sweep", *SCRIPTED, *flags)
    assert (status, list(Path().iterdir())) == (2, [])
    assert message in output and len(output.splitlines()) == 1


def test_a_flag_beats_the_file_and_lists_take_any_form(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("""
        num_trials = 3
        no-cache = true
        store = "runs/s.db"
        task_ids = [1, 2]
        [providers.openrouter]
        rpm = 10
        tpm = 99
        [[agents]]
        model = "openai/a"
    """)
    settings = load(
        {"preset": str(path), "num_trials": "2", "rpm": "5", "languages": ["th,vi", "id"]}
    )
    assert (settings.name, settings.num_trials, settings.cache) == ("mine", 2, False)
    assert (settings.store, settings.task_ids) == (tmp_path / "runs/s.db", ("1", "2"))
    assert settings.languages == ("th", "vi", "id")
    assert (settings.providers["openrouter"].rpm, settings.providers["openrouter"].tpm) == (
        None,
        99,
    )


def test_trials_get_the_references_seeds():
    assert trial_seeds(300, 3) == [626729, 373753, 361454]


def test_the_demo_covers_the_matrix_and_says_that_it_is_simulated(cli):
    status, output = cli("sweep", "demo", "--num-tasks", 1, "--no-report")
    found = episodes("seatau.db", "demo")
    assert (status, {episode.status for episode in found}) == (0, {"scored"})
    cells = {(e.plan.scenario, e.plan.domain, e.plan.tool_mix or e.plan.language) for e in found}
    assert len(cells) == 60
    assert "simulated" in output
    by_cell = cli("status", "--name", "demo")[1]
    assert "simulated" in by_cell and "pass^3" in by_cell and "ρ³" in by_cell
    assert max(len(line) for line in by_cell.splitlines() if line.startswith("l2_")) <= 80


def test_a_flag_turns_off_the_review_that_a_preset_asks_for(cli):
    words = "sweep", "demo", "--domains", "retail", "--languages", "th", "--num-tasks", 1
    for flag, is_reviewed in (("--no-review", False), ("--no-report", True)):
        assert cli(*words, flag, "--no-report")[0] == 0
        with Store("seatau.db") as store:
            assert {bool(episode.reviews) for episode in Results(store).episodes("demo")} == {
                is_reviewed
            }


def test_strategies_and_models_are_axes(cli):
    flags = (
        "--agent-llm",
        "scripted/idle",
        "--agent",
        "tool-calling",
        "react",
        "--user",
        "llm",
        "verify",
    )
    one = ("--scenarios", "english", "--domains", "retail", "--num-tasks", 1, "--no-report")
    assert cli("sweep", *SCRIPTED, *flags, *one)[0] == 0
    rewards = Counter((e.plan.agent_label, e.reward) for e in episodes("seatau.db"))
    assert rewards == {
        ("scripted/gold", 1): 2,
        ("scripted/gold+react", 1): 2,
        ("scripted/idle", 0): 2,
        ("scripted/idle+react", 0): 2,
    }


def test_the_paper_preset_plans_16680_episodes_in_60_cells(cli, shared):
    flags = ("--data", shared / "benchmark.tar.xz", "--agent-llm", "openai/gpt-5-mini")
    status, output = cli("sweep", "paper", *flags, "--dry-run")
    assert status == 0 and "16,680 episodes in 60 cells" in output


def test_an_ascii_locale_and_a_pipe_crash_nothing(tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    flags = ("--languages", "th", "--domains", "telecom", "--num-tasks", 1, "--no-report")
    status, output = finish(start("sweep", "demo", *flags, cwd=tmp_path))
    assert status == 0 and "pass^1" in output
    status, output = finish(start("status", "--name", "demo", cwd=tmp_path))
    assert status == 0 and "ρ³" in output


def test_help_imports_nothing_heavy():
    heavy = {"aiohttp", "litellm", "numpy", "pyarrow", "rich"}
    script = "import sys; from seatau_harness.cli import main as m\n"
    script += "for name in m.COMMANDS: m.command_module(name)\nprint(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert heavy & set(loaded.stdout.split()) == set()


@pytest.fixture
def help_of(cli, capsys):
    def read(command):
        with pytest.raises(SystemExit) as stop:
            cli(*command.split(), "--help")
        assert stop.value.code == 0
        return capsys.readouterr().out

    return read


def flags_by_heading(text):
    _, *parts = re.split(r"^([A-Z][a-z ]+):$", text, flags=re.M)
    flags = (re.findall(r"^  --([\w-]+)", part, flags=re.M) for part in parts[1::2])
    return dict(zip(parts[::2], flags, strict=True))


def test_a_sweeps_help_opens_with_an_example_and_the_flags_of_a_first_run(help_of):
    text = help_of("sweep")
    assert text.startswith("usage: seatau-harness sweep [PRESET] [options]\n")
    assert text.index("seatau-harness sweep --agent-llm") < text.index("Start with these:")
    groups = flags_by_heading(text)
    first = next(iter(groups.values()))
    assert first[0] == "agent-llm" and "dry-run" in first and len(first) <= 8
    assert "task-ids" in groups["What to run"]
    assert {"user-llm", "api-base"} <= set(groups["Models"])
    assert {"rpm", "prices"} <= set(groups["Limits and money"])
    assert groups["Clusters"] == ["workers", "ray", "only", "shard", "defer-judge"]
    assert "Other options" not in groups


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_listed_once(help_of, command):
    fields = command_module(command).Options.model_fields
    flags = [
        name.replace("_", "-")
        for name, field in fields.items()
        if FileOnly not in field.metadata and Positional not in field.metadata
    ]
    listed = [flag for group in flags_by_heading(help_of(command)).values() for flag in group]
    assert sorted(listed) == sorted(flags)


@pytest.mark.parametrize("command", ["sweep", "run", "show", "score", "review", "translate"])
def test_an_example_is_a_valid_command(command):
    module = command_module(command)
    name, *words = shlex.split(module.Options.example.replace("\\\n", ""))
    options = parse_options(argparse.ArgumentParser(add_help=False), module, words)
    assert name == command
    assert len(options.model_fields_set) == sum(word.startswith("--") for word in words)


def test_a_field_goes_where_the_class_that_first_declared_it_says():
    class Nodes(Settings):
        section = Section.CLUSTERS
        nodes: int = 1

    class Extended(Nodes, SweepSettings):
        max_retries: int = 0
        colour: bool = False

    grouped = sections(Extended)
    assert "nodes" in grouped["Clusters"]
    assert "max_retries" in grouped["Retries and waiting"]
    assert grouped["Other options"] == ["colour"]


def test_the_log_settings_take_any_case_and_are_not_stored():
    plain = {"agent_llm": "scripted/gold"}
    settings = SweepSettings.parse(plain | {"log_level": "DEBUG", "log_file": "calls.log"})
    assert (settings.log_level, settings.log_file.name) == ("debug", "calls.log")
    assert settings.model_dump() == SweepSettings.parse(plain).model_dump()
    with pytest.raises(InputError, match="log_level"):
        SweepSettings.parse(plain | {"log_level": "loud"})
