"""The closing screen is short, ranks like with like, and loads nothing heavy."""

import subprocess
import sys

MODELS = "--data", "starter", "--user-llm", "scripted/gold", "--judge-llm", "scripted/gold"
FLAGS = (*MODELS, "--store", "s.db", "--no-report")


def rows(output, word):
    return [line.split() for line in output.splitlines() if word in line.split()]


def test_many_contestants_and_cells_fit_one_screen_with_the_best_first(cli):
    agents = [f"scripted/{name}" for name in ("idle", "drifting", "fallible", "gold")]
    status, output = cli(
        "sweep", *FLAGS, "--domains", "retail", "--sample", 2, "--agent-llm", *agents
    )
    lines = [line for line in output.splitlines() if " live, " not in line]  # not the progress
    assert status == 0 and len(lines) <= 30 and max(map(len, lines)) <= 80
    assert rows(output, "scripted/gold")[0][:3] == ["1", "scripted/gold", "100.0"]
    assert "gap to English" in output and "!  " not in output and "other 4 rows" in output


def test_one_model_on_different_tasks_ties_with_itself(cli):
    same = (*FLAGS, "--scenarios", "english", "--agent-llm", "scripted/fallible")
    assert cli("sweep", *same, "--label", "few", "--domains", "retail", "--sample", 3)[0] == 0
    output = cli("sweep", *same, "--label", "many")[1]
    (few,), (many,) = rows(output, "few"), rows(output, "many")
    assert few[0] == many[0] == "1" and few[2] == many[2]
    assert "Ranked on what all share: 3 tasks of retail" in output and "Nobody is" in output
    assert "Incomplete" not in output


def test_a_race_and_its_screen_need_no_numpy(tmp_path):
    script = (
        "import sys; from seatau_harness.cli.main import main; main(sys.argv[1:]); "
        "assert not {'numpy', 'pyarrow', 'seatau_harness.reports'} & sys.modules.keys()"
    )
    flags = *FLAGS, "--domains", "retail", "--languages", "th", "--race", "--race-margin", "0.5"
    agents = "--agent-llm", "scripted/gold", "scripted/idle"
    blind = (
        "import seatau_harness.scheduler.execution as e; e.find_detector_file = lambda _: None; "
    )
    command = [sys.executable, "-c", blind + script, "sweep", *flags, *agents]  # fastText has numpy
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "gap to English" in done.stdout, done.stderr
