import shutil
import subprocess
from pathlib import Path

import pytest

from seatau_harness.cli.reference import REGENERATE, command_reference


def test_the_command_reference_is_fresh():
    page = Path(__file__).parents[2] / "docs/reference/commands.md"
    assert page.read_text("utf-8") == command_reference(), f"Run `{REGENERATE}`."


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sw", "sweep"),
        ("data f", "fetch"),
        ("sweep --num-tr", "--num-trials"),
        ("export --format pa", "parquet"),
    ],
)
def test_the_completion_script_completes_in_bash(cli, typed, offered):
    script = cli("completion", "bash")[1]
    words = typed.split()
    ask = f"""COMP_WORDS=(seatau-harness {typed}); COMP_CWORD={len(words)}
        _shtab_seatau_harness; echo "${{COMPREPLY[@]}}" """
    answer = subprocess.run(["bash"], input=f"{script}\n{ask}", capture_output=True, text=True)
    assert answer.stdout.split() == [offered]
