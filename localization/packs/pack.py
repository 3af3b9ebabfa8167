"""A pack: benchmark data in a folder or an archive. It is read lazily, and never written.

What is parsed stays on the pack and is shared by its cells, so nobody may change it.
"""

import copy
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, TypeVar, cast

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.files import decode_text, parse_json, parse_toml, parse_yaml
from seatau_harness.common.process import in_bulk
from seatau_harness.domains.domain import Databases, Domain, domain_names, get_domain
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.packs import layout, release, upstream
from seatau_harness.localization.packs.components import MIX_SCENARIO, expand_components
from seatau_harness.localization.packs.contents import Content, Held, hash_all, list_folder, read
from seatau_harness.localization.packs.domain_yaml import DomainFile, files_from_yaml
from seatau_harness.localization.packs.editions import (
    LATER_TOOLS,
    SEATAU,
    TAU2,
    Edition,
    get_edition,
)
from seatau_harness.localization.packs.shapes import Language, Prompt, ScenarioFile, validate
from seatau_harness.localization.packs.task_file import TaskFile, name_some, task_id
from seatau_harness.localization.packs.tree import Tree, open_tree

T = TypeVar("T")
STARTER = "starter"
_PARSERS = {".toml": parse_toml, ".yaml": parse_yaml}
_ALWAYS_PORTABLE = 100_000  # bytes: prompts and policies, which a cell may read late
# A pack that lacks the first file of a row borrows the row from the starter pack.
_BORROWABLE = (
    (layout.PROMPTS, layout.GUIDELINES, layout.GUIDELINES_WITH_TOOLS),
    (layout.LANGUAGES,),
    (layout.SCENARIOS,),
)


def open_pack(path: Path | str) -> "Pack":
    if means_starter(path):
        return starter_pack()
    tree = open_tree(Path(path))
    if tree.is_checkout:
        raise InputError(f"{path} is a checkout. Make a pack of it with `data import`.")
    return Pack(tree)


def means_starter(path: Path | str) -> bool:
    """The word names the built-in pack, unless the current folder has a pack of that name."""
    return str(path) == STARTER and not Path(STARTER, layout.DOMAINS).is_dir()


def starter_pack() -> "Pack":
    return Pack(Tree(STARTER, list_folder(_starter_folder(), layout.TOP_LEVEL)))


def _starter_folder() -> Path:
    return Path(str(package_files("seatau_harness.data") / STARTER))


class Pack:
    def __init__(self, tree: Tree) -> None:
        self.location = tree.location
        lacking = [name for row in _BORROWABLE if row[0] not in tree.contents for name in row]
        self.borrowed = tuple(name for name in lacking if name not in tree.contents)
        self._contents = tree.contents | list_folder(_starter_folder(), self.borrowed)
        from_yaml = files_from_yaml(tree.contents)
        self._contents |= {name: content for name, (_, content) in from_yaml.items()}
        # The JSON files that are not on disk, each with the YAML file that stands for it.
        self.written_in = {name: source for name, (source, _) in from_yaml.items()}
        self._known_hashes = tree.hashes
        self._used: set[str] = set()
        self._shared: dict[object, Any] = {}

    # Files

    def files(self) -> list[str]:
        return sorted(self._contents)

    def exists(self, name: str) -> bool:
        return name in self._contents

    def require(self, *names: str) -> None:
        """The files will be read, now or later."""
        if missing := [name for name in names if name not in self._contents]:
            raise InputError(f"The pack has no {', no '.join(missing)}.")
        self._used.update(names)

    def read(self, name: str) -> bytes:
        self.require(name)
        return read(self._contents[name])

    def text(self, name: str) -> str:
        return self.share(("text", name), lambda: decode_text(self.read(name), name))

    def parse(self, name: str) -> Any:
        """A JSON, TOML or YAML file, parsed afresh: the caller may change it."""
        return _PARSERS.get(Path(name).suffix, parse_json)(self.read(name), name)

    def load(self, name: str, shape: type[T]) -> T:
        return self.share((name, shape), lambda: validate(shape, self.parse(name), name))

    def share(self, key: object, make: Callable[[], T]) -> T:
        """`make()`, called once for each key in the pack's life."""
        if key not in self._shared:
            with in_bulk():
                self._shared[key] = make()
        return cast(T, self._shared[key])

    # Identity

    @cached_property
    def hashes(self) -> dict[str, str]:
        """File name -> git's hash of it."""
        rest = {n: c for n, c in self._contents.items() if n not in self._known_hashes}
        return self._known_hashes | (hash_all(rest) if rest else {})

    @cached_property
    def fingerprint(self) -> str:
        data = sorted(item for item in self.hashes.items() if item[0] not in layout.NOTES)
        return hashlib.sha256(ascii(data).encode()).hexdigest()

    @cached_property
    def own_edition(self) -> Edition:
        """Upstream's if its prompts were read from a checkout that had no part of SEATauBench."""
        entries = self.load(layout.PROMPTS, dict[str, Any]).values()
        files = [str(e["file"]) for e in entries if isinstance(e, dict) and "file" in e]
        read_from = {"/".join(name.split("/")[:2]) for name in files}
        is_upstream = read_from == {layout.CHECKOUT_MARK} and layout.SCENARIOS in self.borrowed
        return TAU2 if is_upstream else SEATAU

    @cached_property
    def edition(self) -> Edition:
        """The edition whose tools and rules its cells have."""
        return self.own_edition

    def under(self, edition: str | None) -> "Pack":
        """The same data, played by this edition's tools and rules. None changes nothing."""
        if edition is None or (chosen := get_edition(edition)) == self.edition:
            return self

        def twin() -> Pack:
            other = copy.copy(self)  # which shares nothing that was parsed or compiled
            other.edition = chosen
            vars(other).pop("release_differences", None)
            return other

        return self.share(chosen, twin)

    @cached_property
    def release_differences(self) -> dict[str, str]:
        """File name -> `changed`, `missing` or `added`, against its edition's release."""

        def content(name: str) -> bytes:
            return read(self._contents[name])

        if self.edition == SEATAU:
            return release.differences(self.hashes, content)
        prompts = self.load(layout.PROMPTS, dict[str, Prompt])
        return upstream.differences(self.hashes, content, prompts)

    @property
    def is_release(self) -> bool:
        return not self.release_differences

    def is_as_released(self, name: str) -> bool:
        return self.hashes[name] == release.release().copied.get(name)

    def portable(self) -> "Pack":
        """A picklable copy that needs no disk for the files read so far, or for small ones."""
        contents: dict[str, Content] = dict(self._contents)
        for name, path in self._contents.items():
            if isinstance(path, Path) and (
                name in self._used or path.stat().st_size < _ALWAYS_PORTABLE
            ):
                contents[name] = Held(read(path))
        other = Pack(Tree(self.location, contents, hashes=self.hashes))
        other.borrowed, other.release_differences = self.borrowed, self.release_differences
        other.edition = self.edition
        return other

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_shared": {}}

    # Languages, scenarios, mixes and prompts

    @cached_property
    def languages(self) -> dict[str, Language]:
        entries = validate(
            dict[str, dict[str, Any]], self.parse(layout.LANGUAGES), layout.LANGUAGES
        )
        entries = {code: entry | {"code": code} for code, entry in entries.items()}
        if layout.ENGLISH not in entries:
            raise InputError(f"{layout.LANGUAGES} has no entry for {layout.ENGLISH!r}.")
        return validate(dict[str, Language], entries, layout.LANGUAGES)

    @property
    def second_languages(self) -> list[str]:
        """All but English. Of a borrowed list, only those that the pack has files for."""
        codes = [code for code in self.languages if code != layout.ENGLISH]
        if layout.LANGUAGES not in self.borrowed:
            return codes
        paths = (name.split("/") for name in self._under(layout.DOMAINS) if name.count("/") > 3)
        folders = {parts[3] for parts in paths if parts[3] != self.source_language(parts[2])}
        return [code for code in codes if code in folders]

    def language(self, name: str) -> Language:
        """By code or by name, in any letter case."""
        languages = self.languages.values()
        spellings = {entry.display_name.lower(): entry for entry in languages}
        spellings |= {entry.code.lower(): entry for entry in languages}
        if found := spellings.get(name.strip().lower()):
            return found
        raise unknown("language", name, spellings if len(name) > 3 else self.languages)

    @cached_property
    def scenarios(self) -> dict[str, frozenset[str]]:
        """Later versions of SEATauBench split `l2_tools` in two. Here it stays one."""
        listed = self.load(layout.SCENARIOS, ScenarioFile).scenarios
        try:
            found = {key: expand_components(s.lang_components or ()) for key, s in listed.items()}
        except InputError as error:
            raise InputError(f"{layout.SCENARIOS}: {error}") from None
        if list(found.get("l2_tools", ())) == ["tools"] and "tool_mix" in found.get(
            MIX_SCENARIO, ()
        ):
            found["l2_tools"] = found.pop(MIX_SCENARIO)
        return found

    @property
    def mixes(self) -> list[str]:
        return [Path(name).stem for name in self._under(layout.MIXES) if name.endswith(".json")]

    def prompt(self, key: str, default: str | None = None) -> str:
        text = self.load(layout.PROMPTS, dict[str, Prompt]).get(key, default)
        if text is None:
            raise InputError(f"{layout.PROMPTS} of the pack {self.location} has no {key!r}.")
        return text

    # Domains

    @cached_property
    def domain_folders(self) -> list[str]:
        names = (name.split("/") for name in self._under(layout.DOMAINS))
        return list(dict.fromkeys(parts[2] for parts in names if len(parts) > 3))

    @cached_property
    def domains(self) -> list[str]:
        """The installed domains that have data here, variants such as telecom-workflow included."""
        folders = self.domain_folders
        return [name for name in sorted(domain_names()) if get_domain(name).folder in folders]

    def domain_file(self, folder: str) -> DomainFile:
        name = layout.domain_file(folder, layout.DOMAIN)
        return self.load(name, DomainFile) if self.exists(name) else DomainFile()

    def source_language(self, folder: str) -> str:
        """Return the code of the language that a domain is written in."""
        stated = self.domain_file(folder).language
        try:
            return stated if stated == layout.ENGLISH else self.language(stated).code
        except InputError as error:
            name = layout.domain_file(folder, layout.DOMAIN)
            raise InputError(f"{name}, at language: {error}") from None

    def other_languages(self, folder: str) -> list[str]:
        """Return the second languages of one domain, among which English may be."""
        source = self.source_language(folder)
        if source == layout.ENGLISH:
            return self.second_languages
        codes = (code for code in self.languages if code != source)
        return [code for code in codes if self._under(f"{layout.DOMAINS}/{folder}/{code}")]

    def domain(self, name: str) -> Domain:
        """With the tools of the pack's edition."""
        domain = get_domain(name)
        domain = domain.editions.get(self.edition.name, domain)
        docs = layout.domain_file(domain.folder, layout.TOOLS, layout.ENGLISH)
        later = LATER_TOOLS & domain.agent_tools.keys()
        if not (later and self.own_edition == TAU2 and self.exists(docs)):
            return domain
        absent = later - self.load(docs, dict[str, str]).keys()
        tools = [tool for tool in domain.agent.tools if tool.name not in absent]
        return self.share(
            ("domain", name), lambda: replace(domain, agent=replace(domain.agent, tools=tools))
        )

    def databases(self, domain: Domain, language: str | None = None) -> Databases:
        names = {n: layout.domain_file(domain.folder, n, language) for n in domain.database_files}

        def load() -> Databases:
            parsed = {short: self.parse(name) for short, name in names.items()}
            try:
                return domain.load(parsed)
            except InputError as error:
                raise InputError(
                    f"In {layout.domain_file(domain.folder, '', language)}: {error}"
                ) from None

        return self.share(("databases", *names.values()), load)

    def task_file(self, domain: str, language: str | None = None) -> TaskFile:
        name = layout.domain_file(get_domain(domain).folder, layout.TASKS, language)
        shown = self.written_in.get(name, name)
        return self.share(("tasks", name), lambda: TaskFile(shown, self.parse(name)))

    def splits(self, domain: str) -> dict[str, list[str]]:
        """With no split file, `base` is every task."""
        name = layout.domain_file(get_domain(domain).folder, layout.SPLITS)
        if not self.exists(name):
            return {"base": self.task_file(domain).ids}
        listed = self.load(name, dict[str, list[Any]])
        return self.share(
            ("splits", name),
            lambda: {split: [task_id(k) or repr(k) for k in ids] for split, ids in listed.items()},
        )

    def task_ids(
        self, domain: str, split: str | None, ids: Iterable[str] = (), limit: int | None = None
    ) -> list[str]:
        """The split (None for all), then the requested ids, then the limit, in the file's order."""
        tasks = self.task_file(domain)
        chosen = tasks.ids
        if split is not None:
            splits = self.splits(domain)
            members = splits.get(split, splits.get(split.lower()))
            if members is None:
                raise unknown(f"{domain} split", split, splits)
            if missing := [key for key in members if key not in tasks]:
                lacks = f"{tasks.name} lacks the {name_some('task', missing)}"
                raise InputError(f"{lacks} of the split {split!r}.")
            chosen = _only(chosen, members)
        if requested := [str(key) for key in ids]:
            if outside := _only(requested, set(requested).difference(chosen)):
                where = f"The split {split!r} of {domain}" if split else f"The domain {domain}"
                raise InputError(f"{where} has no {name_some('task', outside)}.")
            chosen = _only(chosen, requested)
        if not chosen[:limit]:
            raise InputError(f"No task of {domain} is selected.")
        return chosen[:limit]

    def tasks(self, domain: str, split: str | None = "base") -> list[Task]:
        """In the domain's source language."""
        return self.task_file(domain).select(self.task_ids(domain, split))

    def _under(self, folder: str) -> list[str]:
        return [name for name in self.files() if name.startswith(f"{folder}/")]


def _only(keys: list[str], allowed: Iterable[str]) -> list[str]:
    return list(filter(set(allowed).__contains__, keys))
