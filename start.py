#!/usr/bin/env python3
"""Set up a virtual environment in this checkout, if need be, and run something in it.

python3 start.py sweep demo    any seatau-harness command
python3 start.py test          the tests; further words go to pytest
python3 start.py check         ruff, mypy and import-linter
"""

import hashlib
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SOURCE = VENV / "source"
PINS = ROOT / ".ci" / "constraints.txt"
TASKS = {
    "test": [
        "-m",
        "pytest",
        "--numprocesses",
        "auto",
        "--maxprocesses",
        "4",
        "--dist",
        "loadgroup",
    ],
    "check": [str(ROOT / ".ci" / "check")],
}


def install(extra: str) -> None:
    recipe = (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes() + bytes(ROOT)
    stamp = VENV / f"installed-{extra}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    pip = [str(PYTHON), "-m", "pip"]
    if subprocess.run([sys.executable, "-m", "venv", VENV], capture_output=True).returncode:
        # Debian's Python cannot put pip into an environment, but its pip can fill one.
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", VENV], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(PYTHON)]
    quietly = ["--quiet", "--disable-pip-version-check"]
    wanted = ["--constraint", str(PINS), "--editable", f".[{extra}]"]
    if subprocess.run([*pip, "install", *quietly, *wanted], cwd=ROOT).returncode:
        sys.exit("The installation failed: see pip's message above.")
    stamp.touch()


def link_source() -> None:
    """Lay the source folders out as one package, with links, and put it on the environment's path.

    An editable install joins the folders with an import hook, which mypy, import-linter and
    editors cannot see through.
    """
    import tomllib  # not at the top, so that an older Python gets as far as main's message

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    folders = project["tool"]["setuptools"]["package-dir"]
    top = ROOT / folders.pop("seatau_harness")
    package = SOURCE / "seatau_harness"
    package.mkdir(parents=True, exist_ok=True)
    for link in package.iterdir():
        if not link.exists():  # what it pointed to has been moved or deleted
            link.unlink()
    for target in [*top.iterdir(), *(ROOT / folder for folder in folders.values())]:
        link = package / target.name
        if target.name != "__pycache__" and not link.exists():
            link.symlink_to(os.path.relpath(target, package), target.is_dir())
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": VENV}))
    (site_packages / "seatau_harness_source.pth").write_text(os.path.relpath(SOURCE, site_packages))


def main(words: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything is installed)
        sys.exit("seatau-harness needs Python 3.11 or later.")
    if words and words[0] in TASKS:
        install("dev")
        link_source()
        os.chdir(ROOT)
        command = [str(PYTHON), *TASKS[words[0]], *words[1:]]
    else:
        install("demo")
        command = [str(PYTHON), "-m", "seatau_harness", *words]
    os.environ["PATH"] = f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if os.name == "nt":
        sys.exit(subprocess.run(command).returncode)
    os.execv(PYTHON, command)  # so that signals reach the command itself


if __name__ == "__main__":
    main(sys.argv[1:])
