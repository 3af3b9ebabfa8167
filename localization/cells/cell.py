"""A cell: all that its episodes share, compiled once and never changed.

A cell whose translation is missing is refused by name. It never runs untranslated instead.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from seatau_harness.common.cell_id import SOURCE, CellId
from seatau_harness.common.code_digest import code_digest
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import clean
from seatau_harness.common.jsontext import Json, encode
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.environment import Environment
from seatau_harness.domains.messages import Side, ToolCall
from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.domains.tasks import Action, Task
from seatau_harness.localization.cells.mapping import Mapper
from seatau_harness.localization.cells.matrix import domain_name, spelt
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.cells.sound_tasks import SoundTasks, sound_domain
from seatau_harness.localization.cells.tool_mix import tool_languages
from seatau_harness.localization.cells.toolset import compile_tools
from seatau_harness.localization.cells.vocabulary import (
    Vocabulary,
    load_vocabulary,
    vocabulary_files,
)
from seatau_harness.localization.cells.worlds import Worlds
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.components import expand_components
from seatau_harness.localization.packs.contents import blob_hash
from seatau_harness.localization.packs.domain_files import LanguageFolders, PackFolder
from seatau_harness.localization.packs.editions import SEATAU
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.personas import Persona, persona_of
from seatau_harness.localization.packs.shapes import Language
from seatau_harness.localization.packs.task_file import TaskFile

DEFAULT_GREETING = "Hi! How can I help you today?"
_REFERENCE = Repairs()
_DEFAULT_VARIANT = Retrieval()


def compile_cell(
    pack: Pack,
    cell_id: CellId,
    *,
    repairs: Repairs = _REFERENCE,
    components: Iterable[str] | None = None,
    retrieval: Retrieval = _DEFAULT_VARIANT,
    sound_scoring: bool = True,
) -> "Cell":
    """`components` replaces the scenario's own. Only a domain with documents uses `retrieval`.

    `sound_scoring` applies only to a domain that is not built in.
    """
    with _blaming(cell_id):
        if components is None and cell_id.scenario == SOURCE:
            chosen = frozenset[str]()
        elif components is None:
            chosen = pack.scenarios[spelt("scenario", cell_id.scenario, pack.scenarios)]
        else:
            chosen = expand_components(components)
        if cell_id.tool_mix and "tool_mix" not in chosen:
            raise InputError("Only a scenario with the component tool_mix takes a mix.")
        if "tool_mix" in chosen and not cell_id.tool_mix:  # one language instead of a mix
            chosen = (chosen - {"tool_mix"}) | {"tools"}
        return Cell(pack, cell_id, chosen, repairs, retrieval, sound_scoring)


@contextmanager
def _blaming(cell_id: CellId) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{cell_id} cannot run. {error}") from None


def _content_hash(pack: Pack, name: str) -> str:
    """The same however the file was saved, so that a sweep resumes on another system's checkout."""
    if pack.is_as_released(name):
        return pack.hashes[name]
    return pack.share(("hash", name), lambda: blob_hash(clean(pack.read(name))))


def _code_of(domain: Domain) -> list[str]:
    """Return digests of a domain's functions, so that an edited tool has new episodes."""
    functions = [one for kit in domain.toolkits.values() for one in kit.callables.values()]
    functions += filter(None, [domain.synchronize])
    kinds = (tool.kind for kit in domain.toolkits.values() for tool in kit.tools)
    return [*map(code_digest, functions), *kinds]


class Cell:
    def __init__(
        self,
        pack: Pack,
        cell_id: CellId,
        components: frozenset[str],
        repairs: Repairs,
        retrieval: Retrieval = _DEFAULT_VARIANT,
        sound_scoring: bool = True,
    ) -> None:
        self.id = cell_id
        self.pack = pack
        self.components = components
        self.repairs = repairs
        self._domain_name = domain_name(pack, cell_id.domain)
        self.edition = pack.edition
        self.domain = pack.domain(self._domain_name)
        self.language = pack.language(cell_id.language)
        self.source = pack.languages[pack.source_language(self.domain.folder)]
        if configure := self.domain.configure:
            folders = LanguageFolders(*map(self._folder, LanguageFolders._fields))
            self.domain = configure(PackFolder(pack, self.domain.folder, folders), retrieval)

        # The prompts around a domain are English, so any other language has to be asked for.
        asks = self.source.code != ENGLISH
        self.greeting = self.source.greeting if asks else DEFAULT_GREETING
        if "greeting" in components:
            self.greeting = self.language.greeting
        self.user_instruction = ""
        if "user_system" in components or asks:
            self.user_instruction = self._instruction("user", self._spoken("user"))
        self._advice = ""
        if "agent_system" in components or repairs.same_advice or asks:
            self._advice = "\n\n" + self._instruction("assistant", self._spoken("assistant"))
        if sound_scoring:
            self.domain = sound_domain(pack, self.domain)
        self._require_files()
        self._policies = {False: self._policy(solo=False)}

        self._compile_tools()
        self._databases = [self._file(n, self._folder("db")) for n in self.domain.database_files]
        # A released database is known to be valid, so a sweep starts without waiting for it.
        if not all(map(pack.is_as_released, self._databases)):
            pack.databases(self.domain, self._folder("db"))

    def __repr__(self) -> str:
        return f"<Cell {self.id}>"

    # What the models read

    def policy(self, solo: bool = False, task: Task | None = None) -> str:
        """Give the task if there is one: a domain with documents may put its own in the policy."""
        if task and not solo and (knowledge := self.domain.knowledge):
            policy = knowledge.policy(task)
            return policy + self._advice if self._advice else policy
        if solo not in self._policies:
            with _blaming(self.id):
                self._policies[solo] = self._policy(solo)
        return self._policies[solo]

    def user_guidelines(self, with_tools: bool) -> str:
        return self.pack.text(layout.GUIDELINES_WITH_TOOLS if with_tools else layout.GUIDELINES)

    def persona(self, name: str) -> Persona:
        """Return a persona in the language that the user speaks here."""
        return persona_of(self.pack, name, self.expected_language("user"))

    def expected_language(self, side: Side) -> str:
        return self._spoken(side).code

    def expected_labels(self, side: Side) -> tuple[str, ...]:
        return self._spoken(side).labels

    @cached_property
    def digest(self) -> str:
        """Of what a model could see or a tool could use, but for tasks and prompt frames."""
        domain, pack = self.domain, self.pack
        files = [*self._databases, layout.GUIDELINES, layout.GUIDELINES_WITH_TOOLS]
        files += [self._file(name, self._folder("policy")) for name in domain.solo_policies]
        if language := self._folder("db") or self._folder("tools"):
            files += [self._file(name, language) for name in vocabulary_files(pack, domain.folder)]
        repairs = self.repairs
        seen = [
            [domain.name, self.greeting, self.user_instruction, self.policy()],
            [self.agent_schemas, self.user_schemas, sorted(self.components)],
            [_content_hash(pack, name) for name in files if pack.exists(name)],
            [repairs.documented_values, repairs.utf8_replies, repairs.error_reasons],
        ]
        if self.edition != SEATAU:  # whose digests are older than editions
            seen.append([self.edition.name])
        if domain.is_sound:
            seen.append(pack.share(("code", domain), lambda: _code_of(domain)))
        if domain.knowledge:
            seen.append([domain.knowledge.digest])
        return hashlib.sha256(encode(seen)).hexdigest()

    # Tasks and their worlds

    def tasks(
        self, split: str | None = "base", ids: Iterable[str] = (), limit: int | None = None
    ) -> list[Task]:
        """The split (None for all), then the requested ids, then the limit, then translations."""
        chosen = self.pack.task_ids(self._domain_name, split, ids, limit)
        with _blaming(self.id):
            return (self._sound_tasks or self._task_file).select(chosen)

    def task(self, task_id: str) -> Task:
        if task_id not in self._task_file:
            return self.tasks(None, [task_id])[0]
        return (self._sound_tasks or self._task_file)[task_id]

    def adopt(self, task: Task) -> Task:
        """Return a task from outside the pack as this cell scores it."""
        return self._sound_tasks.prepared(task, f"Task {task.id!r}") if self._sound_tasks else task

    @property
    def _task_file(self) -> TaskFile:
        return self.pack.task_file(self._domain_name, self._folder("tasks"))

    @cached_property
    def _sound_tasks(self) -> SoundTasks | None:
        if not self.domain.is_sound:
            if self._task_file.has_rules or self.pack.domain_file(self.domain.folder).rules:
                raise InputError("Rules are checked only in your own domain, under sound scoring.")
            return None
        key = self.domain, self._task_file, self._folder("db")
        return self.pack.share(("sound", *key), lambda: SoundTasks(self.pack, *key))

    def environment(self, task: Task, solo: bool = False) -> Environment:
        """Initialised, and the caller's own to change."""
        return self._worlds.start(task, self.mapping, solo=solo)

    def expected_environment(self, task: Task) -> Environment:
        """The state after the expected actions. It is shared: fork it to change it."""
        return self._worlds.expected(task, self.mapping)

    @cached_property
    def _worlds(self) -> Worlds:
        pack, key = self.pack, (self.domain, self._folder("db"))
        return pack.share(("worlds", *key), lambda: Worlds(self.domain, pack.databases(*key)))

    # Arguments

    def canonical_arguments(self, call: ToolCall) -> Json:
        """As the tool receives them."""
        return self.mapping.arguments(call)

    def as_labels_are_written(self, call: ToolCall) -> Json:
        """With each label in the pack's Unicode form."""
        tool = self._tools.get(call.name)
        return tool.as_labels_are_written(call.arguments) if tool else call.arguments

    def localized_arguments(self, action: Action) -> Json:
        """As a model that follows the schemas' enums writes them."""
        tool = self._tools.get(action.name)
        return tool.localized_arguments(action.arguments) if tool else action.arguments

    def documented_arguments(self, action: Action) -> Json:
        """As a model that also follows the values quoted in descriptions writes them."""
        tool = self._tools.get(action.name)
        return tool.documented_arguments(action.arguments) if tool else action.arguments

    # Compiling

    def language_of(self, component: str) -> str:
        """Return the code of the language that a component is in."""
        return self._folder(component) or self.source.code

    def _folder(self, component: str) -> str | None:
        """The language folder that a component reads, or None for the source's files."""
        code = self.language.code
        return code if component in self.components and code != self.source.code else None

    def _file(self, name: str, language: str | None) -> str:
        return layout.domain_file(self.domain.folder, name, language)

    def _require_files(self) -> None:
        """Refuse a cell that lacks files, and name them all."""
        domain, tools = self.domain, self._folder("tools")
        policies = () if domain.knowledge else domain.policy_files()
        names = [self._file(name, self._folder("policy")) for name in policies]
        if language := tools or self._folder("db"):
            names += [self._file(n, language) for n in vocabulary_files(self.pack, domain.folder)]
        if tools:
            names.append(self._file(layout.TOOLS, tools))
        names += [self._file(name, self._folder("db")) for name in domain.database_files]
        names += [self._file(layout.TASKS, folder) for folder in (None, self._folder("tasks"))]
        self.pack.require(*dict.fromkeys(names))

    def _spoken(self, side: Side) -> Language:
        component = "agent_system" if side == "assistant" else "user_system"
        return self.language if component in self.components else self.source

    def _instruction(self, side: Side, language: Language) -> str:
        own = language.user_instruction if side == "user" else language.agent_instruction
        key = f"{'user' if side == 'user' else 'agent'}_language_instruction"
        return own or (
            self.pack.prompt(key)
            .strip()
            .replace("{instruction_label}", language.instruction_label)
            .replace("{display_name}", language.display_name)
        )

    def _policy(self, solo: bool) -> str:
        files = [self._file(n, self._folder("policy")) for n in self.domain.policy_files(solo)]
        if knowledge := self.domain.knowledge:
            return knowledge.policy(None) + self._advice
        texts = [self.pack.text(name) for name in files]
        if self.domain.is_sound and files and not "".join(texts).strip():
            raise InputError(f"The policy in {', '.join(files)} is empty.")
        return self.domain.policy(texts) + self._advice

    def _compile_tools(self) -> None:
        pack, domain, mix = self.pack, self.domain, self.id.tool_mix
        tools, database = self._folder("tools"), self._folder("db")
        source = self.source.code
        mapped = load_vocabulary(pack, domain.folder, tools or database or source)
        shown = mapped if tools else Vocabulary()

        self.tool_languages = dict.fromkeys(domain.agent_tools, tools or source)
        if mix:
            self.tool_languages = tool_languages(pack, domain, mix)
        for_user = tools if tools and self.repairs.user_tools else source
        user_languages = dict.fromkeys(domain.user_tools, for_user)

        agent = compile_tools(
            pack, domain, "assistant", self.tool_languages, shown, mapped, is_mix=bool(mix)
        )
        user = compile_tools(pack, domain, "user", user_languages, shown, mapped)
        self.agent_schemas = [tool.schema for tool in agent.values()]
        self.user_schemas = [tool.schema for tool in user.values()]
        self._tools = user | agent
        repairs = self.repairs
        if domain.is_sound:
            repairs = replace(
                repairs, documented_values=True, utf8_replies=True, error_reasons=True
            )
        self.mapping = Mapper(self._tools, mapped, repairs, localizes_replies=bool(database))
