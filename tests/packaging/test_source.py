"""Rules that the source keeps as a whole."""

import ast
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
