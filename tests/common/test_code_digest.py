import importlib
import sys
from functools import partial

import pytest

from seatau_harness.common.code_digest import code_digest

FILES = {
    "mine.py": """
import json
from pathlib import Path
from own_parts import prompts
TOOLS = []
TOOLS.append("first")
LIMIT = 3
TRIALS = 10
HERE = Path(__file__).parent
PROMPT = (HERE / "own_parts" / "prompt.md").read_text()

def helper():
    from own_parts.late import word
    open(HERE / "notes.json", "w").write(open(HERE / "notes.json").read())
    return LIMIT, TOOLS, word, PROMPT

async def solve(session, mood="calm"):
    await session.say(json.dumps([prompts.OPENING, helper()]))  # says it

async def other(session):
    await session.say("other")

agent = solve
""",
    "own_parts/prompt.md": "Be brief.",
    "notes.json": "[5]",
    "own_parts/__init__.py": "",
    "own_parts/prompts.py": "from .words import HELLO\nOPENING = HELLO",
    "own_parts/words.py": "HELLO = 'Hello'",
    "own_parts/late.py": "word = 'late'",
    "own_parts/unused.py": "word = 'unused'",
}


@pytest.fixture
def digest_after(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own_parts").mkdir()

    def digest(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        try:
            return code_digest(importlib.import_module("mine").agent, "mine:agent")
        finally:
            for name in [name for name in sys.modules if name.startswith(("mine", "own_parts"))]:
                del sys.modules[name]

    return digest


@pytest.mark.parametrize(
    ("old", "new"),
    [("calm", "rude"), ("= 3", "= 4"), ("first", "second"), ("'Hello'", "'Hi'"),
     ("'late'", "'later'"), ("agent = solve", "agent = other"), ("brief", "thorough")],
)  # fmt: skip
def test_an_edit_to_anything_that_the_function_uses_changes_the_digest(digest_after, old, new):
    assert digest_after(old, new) != digest_after()


@pytest.mark.parametrize(
    ("old", "new"),
    [("# says it", "\n"), ("= 10", "= 20"), ('"other"', '"another"'), ("'unused'", "'idle'"),
     ("[5]", "[6]")],
)  # fmt: skip
def test_comments_and_code_that_it_does_not_use_are_free_to_change(digest_after, old, new):
    assert digest_after(old, new) == digest_after()


def test_a_function_without_a_file_is_known_by_its_code_and_its_bound_values():
    def typed(prompt="Hi", helper="1"):
        cell = {"__name__": "a_notebook"}
        lines = f"P = {prompt!r}\ndef helper(): return {helper}\nasync def f(s, n=0): P, helper()"
        exec(lines, cell)
        return cell["f"]

    functions = typed(), typed("Ho"), typed(helper="2"), partial(typed(), n=1)
    assert len(set(map(code_digest, functions))) == 4
    assert code_digest(typed()) == code_digest(typed())
