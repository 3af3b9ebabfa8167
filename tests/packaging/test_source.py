"""Rules that the source keeps as a whole."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from seatau_harness.common.grouping import grouped

ROOT = Path(__file__).parents[2]
FOLDERS = ("harness", "domains", "localization", "metrics", "reports")
# The docs show both, so programs import both.
DOCUMENTED = {"SeaTauEnv": ["harness/gym/env.py", "harness/gym/verifiers.py"]}


def test_no_two_classes_share_a_name():
    classes = sorted(
        (node.name, path.relative_to(ROOT).as_posix())
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    named = grouped(classes, lambda one: one[0])
    shared = {name: [path for _, path in some] for name, some in named.items() if len(some) > 1}
    assert shared == DOCUMENTED


def test_every_library_that_is_imported_is_declared():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [some for name, some in project["optional-dependencies"].items() if name != "dev"]
    declared = {plain(one) for some in (project["dependencies"], *extras) for one in some}
    imported = {
        name.partition(".")[0]
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if hasattr(node, "module") else [a.name for a in node.names])
    } - {*sys.stdlib_module_names, "seatau_harness", "verifiers"}  # see docs/guides/training.md
    owners = packages_distributions()
    assert [name for name in imported if not declared & set(map(plain, owners[name]))] == []
