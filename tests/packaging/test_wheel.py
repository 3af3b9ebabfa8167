import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = ("harness", "domains", "localization", "metrics", "reports", "data")


def test_an_installed_copy_has_one_name_and_every_file_and_runs_the_demo(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    for folder in SOURCES:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    shipped = sum(path.is_file() for path in source.rglob("*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, source],
        check=True,
    )

    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "bin",
        "seatau_harness",
    }
    assert sum(path.is_file() for path in (site / "seatau_harness").rglob("*")) == shipped

    empty.mkdir()
    script = """import seatau_harness as s
print(s.sweep("demo", num_tasks=1, languages="th", report=False).complete, s.__file__)"""
    ran = subprocess.run(
        [sys.executable, "-c", script],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        encoding="utf-8",
    )
    assert ran.stdout.endswith(f"True {site / 'seatau_harness' / '__init__.py'}\n"), ran.stderr
