"""Turns a checkout of SEATauBench or tau2-bench into a pack.

Data files are taken as they are. What cannot be found or read is left out and noted, so that only
the cells that need it are lost.
"""

import ast
import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import clean, parse_json
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.common.wording import listed
from seatau_harness.domains.domain import domain_names, get_domain
from seatau_harness.localization.fetching import banking
from seatau_harness.localization.fetching.python_source import (
    parse_python,
    schema_file,
    text_of,
    tool_docstrings,
)
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import Content, Held, blob_hash, read
from seatau_harness.localization.packs.editions import TAU2
from seatau_harness.localization.packs.pack import starter_pack
from seatau_harness.localization.packs.tree import Tree

_MIXES = "src/seatau/l2_tools_mix"
_AGENT = "src/tau2/agent/llm_agent.py"
_LANGUAGE = "src/seatau/translation/language.py"
_JUDGE = "src/tau2/evaluator/evaluator_nl_assertions.py"
_REVIEW = "src/tau2/evaluator/review_llm_judge.py"
_USER_REVIEW = "src/tau2/evaluator/review_llm_judge_user_only.py"
_AUTH_REVIEW = "src/tau2/evaluator/auth_classifier.py"
PROMPT_SOURCES = {
    "agent_instruction": (_AGENT, "AGENT_INSTRUCTION"),
    "agent_system": (_AGENT, "SYSTEM_PROMPT"),
    "solo_agent_instruction": (_AGENT, "AGENT_SOLO_INSTRUCTION"),
    "solo_agent_system": (_AGENT, "SYSTEM_PROMPT_SOLO"),
    "solo_agent_done_tool": (_AGENT, "LLMSoloAgent.add_stop_tool.done.__doc__"),
    "oracle_plan_agent_instruction": (_AGENT, "AGENT_GT_INSTRUCTION"),
    "oracle_plan_agent_system": (_AGENT, "SYSTEM_PROMPT_GT"),
    "user_system": ("src/tau2/user/user_simulator.py", "SYSTEM_PROMPT"),
    "user_language_instruction": (_LANGUAGE, "DEFAULT_USER_SYSTEM_INSTRUCTION_TEMPLATE"),
    "agent_language_instruction": (_LANGUAGE, "DEFAULT_AGENT_SYSTEM_INSTRUCTION_TEMPLATE"),
    "judge_system": (_JUDGE, "NLAssertionsEvaluator.evaluate_nl_assertions.system_prompt"),
    "judge_user": (_JUDGE, "NLAssertionsEvaluator.evaluate_nl_assertions.user_prompt"),
    "review_system": (_REVIEW, "SYSTEM_PROMPT"),
    "review_user": (_REVIEW, "USER_PROMPT"),
    "user_review_system": (_USER_REVIEW, "SYSTEM_PROMPT"),
    "user_review_user": (_USER_REVIEW, "USER_PROMPT"),
    "auth_review_system": (_AUTH_REVIEW, "SYSTEM_PROMPT"),
    "auth_review_user": (_AUTH_REVIEW, "USER_PROMPT"),
}
_SHARED_FILES = ("LICENSE", layout.GUIDELINES, layout.GUIDELINES_WITH_TOOLS)
_SEATAU_PARTS = ("src/seatau/", "data/seatau/")
_UPSTREAM_2_PARTS = ("data/tau2/benchmarks/text.json", "src/tau2/user/guidelines.py")
_EXTRACTED_FILES = (layout.TOOLS, layout.USER_TOOLS, *layout.SCHEMA_FILES)
_DOMAIN_FILES = (
    *(layout.TASKS, layout.SPLITS, layout.TOOL_GROUPS, layout.TOOL_RETURNS, layout.MANIFEST),
    *_EXTRACTED_FILES,
)

# A name that is, or ends in, a tag: `ko`, `tasks_ko`, `tasks.ko-KR` or `tasks_kor_Hang`.
_LANGUAGE_TAG = re.compile(
    r"(?:^|[_.-])([a-z]{2}(?=$|[_-][A-Z])|[a-z]{3}(?=_[A-Z]))(?:[_-][A-Z][A-Za-z]{1,3})?$"
)
_NO_LANGUAGES = {"db", layout.ENGLISH}
_FOREIGN = (
    "No cell reads these, which seem to be in other languages. A language needs an entry in "
    "seatau/languages.json, and its files in DOMAIN/CODE/:"
)


class Converted(NamedTuple):
    tree: Tree
    notes: list[str]  # what was left out, and why


def checkout_path(name: str) -> str:
    """Where a checkout keeps a file that a pack copies."""
    if name.startswith(f"{layout.MIXES}/"):
        return _MIXES + name.removeprefix(layout.MIXES)
    return name if name in layout.NOTES else f"data/{name}"


def convert(checkout: Tree) -> Converted:
    _refuse_upstream_2(checkout)
    is_upstream = not any(path.startswith(_SEATAU_PARTS) for path in checkout.contents)
    names = (name for name in domain_names() if name != banking.FOLDER)
    databases = {d.folder: d.database_files for d in map(get_domain, names)}
    shared = (*_SHARED_FILES, *(() if is_upstream else (layout.LANGUAGES, layout.SCENARIOS)))
    sources = {name: checkout_path(name) for name in shared}
    folders: set[str] = set()
    for path in map(PurePosixPath, checkout.contents):
        if str(path.parent) == _MIXES and path.suffix == ".json":
            sources[f"{layout.MIXES}/{path.name}"] = str(path)
        elif path.is_relative_to(f"data/{layout.DOMAINS}") and len(path.parts) in (5, 6):
            folders.add(folder := path.parts[3])
            if folder in databases and (
                path.suffix == ".md" or path.name in (*_DOMAIN_FILES, *databases[folder])
            ):
                sources[str(path.relative_to("data"))] = str(path)

    extractor = _Extractor(checkout)
    of_banking = extractor.banking(is_upstream) if banking.FOLDER in folders else {}
    if not (folders & databases.keys() or of_banking):
        lack = f"{checkout.location} has no installed domain in data/{layout.DOMAINS}/."
        raise InputError(" ".join([lack, *extractor.notes]))
    prompts = PROMPT_SOURCES | (banking.PROMPT_SOURCES if of_banking else {})
    extracted = {layout.PROMPTS: extractor.prompts(prompts, is_upstream)}
    for folder in sorted(folders & databases.keys()):
        extracted |= extractor.domain(folder)
    extracted[layout.ORIGINS] = json_bytes(extractor.origins)

    notes = list(dict.fromkeys(extractor.notes))
    notes += [f"{path} is missing." for path in sources.values() if path not in checkout.contents]
    if others := sorted(folders - {*databases, banking.FOLDER}):
        notes.append(f"Left out, since no such domain is installed: {', '.join(others)}.")
    taken = {*sources.values(), *map(checkout_path, of_banking)}
    if foreign := _in_other_languages(checkout, folders, taken):
        notes.append(
            listed(
                _FOREIGN,
                foreign,
            )
        )
    contents: dict[str, Content] = {
        name: checkout.contents[path] for name, path in sources.items() if path in checkout.contents
    }
    contents |= of_banking | {name: Held(data) for name, data in extracted.items()}
    hashes = {
        name: checkout.hashes[path]
        for name, path in sources.items()
        if path in checkout.hashes and name not in extracted
    }
    return Converted(Tree(checkout.location, contents, hashes=hashes), notes)


def _in_other_languages(checkout: Tree, folders: set[str], taken: set[str]) -> list[str]:
    """The data that a fork keeps for a language: files that no cell of the pack would read."""
    listing = checkout.contents.get(checkout_path(layout.LANGUAGES))
    known = {layout.ENGLISH}
    with suppress(InputError, TypeError):
        known.update(parse_json(read(listing), "") if listing else starter_pack().languages)
    found = []
    for path in map(PurePosixPath, sorted(checkout.contents)):
        if not path.is_relative_to("data") or path.suffix not in (".json", ".md", ".toml", ".yaml"):
            continue
        if {"results", "simulations", "documents"}.isdisjoint(path.parts):
            names = [*path.parts[1:-1], path.stem]
            tags = {tag[1] for name in names if (tag := _LANGUAGE_TAG.search(name))} - _NO_LANGUAGES
            is_read = str(path) in taken and (len(path.parts) != 6 or path.parts[4] in known)
            if tags and not is_read and any(folder in str(path) for folder in folders):
                found.append(str(path))
    return found


def _refuse_upstream_2(checkout: Tree) -> None:
    paths = checkout.contents
    has_languages = any(path.startswith("data/tau2/multilingual/") for path in paths)
    has_moved_prompts = has_languages and checkout_path(layout.GUIDELINES) not in paths
    if has_moved_prompts or any(part in paths for part in _UPSTREAM_2_PARTS):
        raise InputError(
            f"{checkout.location} is a checkout of tau2-bench 2.0, which is not supported: its "
            "prompts, tools and scoring differ. `seatau-harness data fetch --edition tau2` gets "
            "1.0.1, and `import` reads the result files of 2.0."
        )


class _Extractor:
    def __init__(self, checkout: Tree) -> None:
        self._contents = checkout.contents
        self._module = cache(self._parse)
        self.notes: list[str] = []
        self.origins: dict[str, dict[str, str]] = {}

    def prompts(self, places: dict[str, tuple[str, str]], is_upstream: bool) -> bytes:
        found = {}
        for key, (path, symbol) in places.items():
            if is_upstream and path.startswith(_SEATAU_PARTS):
                continue
            if module := self._module(path):
                if (text := text_of(module, symbol)) is None:
                    self.notes.append(f"{path} does not set {symbol} to plain text.")
                else:
                    found[key] = {"text": text, "file": path, "symbol": symbol}
        return json_bytes(found)

    def domain(self, folder: str) -> dict[str, bytes]:
        files = {}
        for name in _EXTRACTED_FILES:
            path = f"src/tau2/domains/{folder}/{name.removesuffix('.json')}.py"
            if (name == layout.TOOLS or path in self._contents) and (module := self._module(path)):
                is_schema = name in layout.SCHEMA_FILES
                data = json_bytes(
                    schema_file(module, path) if is_schema else tool_docstrings(module)
                )
                files[layout.domain_file(folder, name, layout.ENGLISH)] = data
                sha256 = hashlib.sha256(clean(read(self._contents[path]))).hexdigest()
                self.origins[path] = {"sha256": sha256, "extracted": blob_hash(data)}
        return files

    def banking(self, is_upstream: bool) -> dict[str, Content]:
        reason = (
            f"it is an older copy, whose scores are not comparable. Import {TAU2.title} for it."
        )
        try:
            if is_upstream:
                return banking.banking_files(self._contents)
        except InputError as error:
            reason = str(error)
        self.notes.append(f"Left out {banking.FOLDER}: {reason}")
        return {}

    def _parse(self, path: str) -> ast.Module | None:
        try:
            if path not in self._contents:
                raise InputError(f"{path} is missing.")
            return parse_python(read(self._contents[path]), path)
        except InputError as error:
            self.notes.append(str(error))
            return None
