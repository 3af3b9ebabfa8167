import argparse
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from seatau_harness.cli.flags import add_flags
from seatau_harness.cli.main import COMMANDS, command_module
from seatau_harness.cli.reference import REGENERATE, command_reference


def test_the_command_reference_is_fresh():
    page = Path(__file__).parents[2] / "docs/reference/commands.md"
    assert page.read_text("utf-8") == command_reference(), f"Run `{REGENERATE}`."


def test_a_shared_flag_is_described_once_and_named_under_each_command():
    page = command_reference()
    assert page.count("| `--rpm NUMBER` |") == 1
    for name in COMMANDS:
        section = page.split(f"\n## {name}\n")[1].split("\n## ")[0]
        for action in add_flags(argparse.ArgumentParser(), command_module(name).Options).values():
            for flag in action.option_strings[:1]:
                assert re.search(f"`{flag}[`, ]", section), (name, flag)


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
