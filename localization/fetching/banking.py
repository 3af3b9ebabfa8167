"""The files of `banking_knowledge` in a pack, from a checkout of upstream tau2-bench."""

import ast
from collections.abc import Mapping
from pathlib import PurePosixPath

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import parse_json
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.domains.banking import BANKING
from seatau_harness.domains.banking.texts import PASSAGES, TEXTS_FILE, TextLocation
from seatau_harness.localization.fetching.python_source import parse_python
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import Content, Held, read

FOLDER = BANKING.folder
PROMPT_SOURCES = {
    "reranker": (
        "src/tau2/knowledge/postprocessors/pointwise_llm_reranker.py",
        "DEFAULT_POINTWISE_PROMPT",
    ),
    "embedding_query_instruction": (
        "src/tau2/knowledge/embedders/openrouter_embedder.py",
        "DEFAULT_QWEN_QUERY_INSTRUCTION",
    ),
}
_DATA = f"data/{layout.DOMAINS}/{FOLDER}/"
_TOOLS = f"src/tau2/domains/{FOLDER}/tools.py"
_RETRIEVAL_TOOLS = f"src/tau2/domains/{FOLDER}/retrieval_mixins.py"
_COPIED = ("db.json", "documents/*.json", "prompts/*.md", "prompts/components/*.md")
_MARKS = ("is_tool", "is_discoverable_tool")


def banking_files(checkout: Mapping[str, Content]) -> dict[str, Content]:
    """By their names in the pack. Raises InputError unless all of them can be made."""
    for path in f"{_DATA}db.json", _TOOLS, _RETRIEVAL_TOOLS:
        if path not in checkout:
            raise InputError(f"{path} is missing.")
    files = {
        path.removeprefix(_DATA): checkout[path]
        for pattern in _COPIED
        for path in _matching(checkout, pattern)
    }
    # The checkout's own tasks.json is stale, and upstream never reads it.
    if not (task_files := _matching(checkout, "tasks/task_*.json")):
        raise InputError(f"{_DATA}tasks/ has no tasks.")
    tools, retrieval = (parse_python(read(checkout[p]), p) for p in (_TOOLS, _RETRIEVAL_TOOLS))
    made = {
        layout.TASKS: [parse_json(read(checkout[path]), path) for path in task_files],
        f"en/{layout.TOOLS}": _docstrings(retrieval) | _docstrings(tools, "KnowledgeTools"),
        f"en/{layout.USER_TOOLS}": _docstrings(tools, "KnowledgeUserTools"),
        TEXTS_FILE: _passages(tools),
    }
    files |= {name: Held(json_bytes(value)) for name, value in made.items()}
    return {layout.domain_file(FOLDER, name): content for name, content in files.items()}


def _matching(checkout: Mapping[str, Content], pattern: str) -> list[str]:
    inside = (path for path in checkout if path.startswith(_DATA))
    return sorted(path for path in inside if PurePosixPath(path).match(_DATA + pattern))


def _docstrings(module: ast.Module, owner: str | None = None) -> dict[str, str]:
    """Those of the tools of one class, or of all classes, as they are written."""
    return {
        method.name: ast.get_docstring(method, clean=False) or ""
        for node in module.body
        if isinstance(node, ast.ClassDef) and owner in (None, node.name)
        for method in node.body
        if isinstance(method, ast.FunctionDef)
        and any(ast.unparse(mark).partition("(")[0] in _MARKS for mark in method.decorator_list)
    }


def _passages(module: ast.Module) -> dict[str, str]:
    methods = {node.name: node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)}
    return {key: _passage(methods.get(place.tool), place) for key, place in PASSAGES.items()}


def _passage(method: ast.FunctionDef | None, place: TextLocation) -> str:
    after_docstring = method.body[1:] if method else []
    nodes = [
        node
        for statement in after_docstring
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    texts = [str(node.value) for node in sorted(nodes, key=lambda n: (n.lineno, n.col_offset))]
    holders = [position for position, text in enumerate(texts) if place.opening in text]
    if len(holders) != 1:
        raise InputError(
            f"{_TOOLS} should have one text with {place.opening!r} in {place.tool}, "
            f"but has {len(holders)}."
        )
    joined = "\n".join(texts[holders[0] : holders[0] + place.strings])
    return joined[joined.index(place.opening) :]
