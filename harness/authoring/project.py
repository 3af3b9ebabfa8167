"""One language of one workspace, as `translate` works on it.

The files are read again before each write, so that an edit made during a long run is kept.
"""

from collections.abc import Callable, Mapping

from seatau_harness.authoring.workspace import Workspace
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.fetching.locate import locate_pack
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.translation.corpus import (
    GLOSSARY,
    domain_corpus,
    domains_by_folder,
    expand_components,
    greeting_corpus,
)
from seatau_harness.localization.translation.draft import TranslationDraft
from seatau_harness.localization.translation.languages import (
    NO_GREETING,
    with_instructions,
    with_language,
)
from seatau_harness.localization.translation.memory import MemoryEntry, load_memory, memory_file
from seatau_harness.localization.translation.todo import take_answers, todo_file, todo_list
from seatau_harness.localization.translation.translation import Translation
from seatau_harness.localization.translation.translator import Translations
from seatau_harness.settings.translation import TranslateSettings


class Project:
    def __init__(self, settings: TranslateSettings, notify: Callable[[str], None]) -> None:
        self.settings, self._notify = settings, notify
        components = expand_components(settings.components)
        self._components = {GLOSSARY} if settings.glossary_only else components
        self.workspace = Workspace(settings.out)
        self._bases: list[Pack] = []
        if settings.data or not self.workspace.exists:
            fetch = not settings.dry_run
            self._bases = [locate_pack(settings.data, fetch=fetch, lid_model=settings.lid_model)]
            for notice in self.workspace.follow(self._bases[0]):
                notify(notice)
        self._fresh: set[str] | None = set() if settings.redo else None
        pack = self._pack()
        self.domains = list(domains_by_folder(pack, self.language.code, settings.domains).values())
        self._corpora = [domain_corpus(pack, name, self.language.code) for name in self.domains]
        self._open(pack, {})
        for draft in self.drafts:
            draft.refuse_ambiguity()
            for path in draft.displaced():
                notify(
                    f"{path}: the original of a text that a person wrote or reviewed has changed. "
                    f"The old translation stays in {memory_file(self.language.code)}."
                )
        if any(draft.pending(terms=False) for draft in self.drafts):
            self._rehearse()

    def _rehearse(self) -> None:
        """Refuse a pack that would not run once translated. The originals stand in for it."""
        stand_ins = {d.path: d.original for corpus in self._corpora for d in corpus.documents}
        pack = self._pack(stand_ins)
        for name in self.domains:
            cell_id = CellId("l2_domain", name, self.language.code)
            try:
                cell = compile_cell(pack, cell_id, components=["all"])
                for task in cell.tasks("base" if "base" in pack.splits(name) else None):
                    Dialogue(cell, task)  # which fills in the prompts and applies the initial state
            except InputError as error:
                raise InputError(f"Nothing was translated, since {error}") from None

    def save(self, outcomes: Mapping[str, Translations], *, terms: bool) -> list[str]:
        """Take each corpus's outcome, and write the files that are whole. Returns their names."""
        pack, code = self._pack(), self.language.code
        self._open(pack, {name: outcome.translations for name, outcome in outcomes.items()})
        changes = dict(self._instructions)
        if self.language.greeting != NO_GREETING:
            changes[layout.LANGUAGES] = pack.read(layout.LANGUAGES)
        for draft in self.drafts:
            changes.update(draft.write(terms=terms))
        for name, outcome in outcomes.items():
            if outcome.failures or pack.exists(todo_file(code, name)):
                changes[todo_file(code, name)] = todo_list(outcome.failures)
        changes[memory_file(code)] = self._memory.to_bytes()
        own = self.workspace.pack()
        is_unchanged = changes.get(layout.LANGUAGES) == own.read(layout.LANGUAGES)
        if is_unchanged and layout.LANGUAGES in own.borrowed:  # so that it keeps all our languages
            del changes[layout.LANGUAGES]
        for name in changes.keys() & pack.written_in.keys():  # a person's translation, in YAML
            data = changes.pop(name)
            if data != pack.read(name):
                self._notify(f"{pack.written_in[name]} lacks texts or terms, and is left to you.")
        return self.workspace.commit(changes, code)

    def _pack(self, changes: Mapping[str, bytes] | None = None) -> Pack:
        packs = [self.workspace.pack(), *self._bases]
        self.language, listed = with_language(packs, self.settings.language, self.settings.entry)
        self._instructions = with_instructions(packs[0])
        return self.workspace.pack(
            {layout.LANGUAGES: listed, **self._instructions, **(changes or {})}
        )

    def _open(self, pack: Pack, translations: Mapping[str, Mapping[str, str]]) -> None:
        code, model = self.language.code, self.settings.translate_llm
        self._memory = load_memory(pack, code)
        self.drafts = []
        for corpus in (greeting_corpus(pack, code), *self._corpora):
            translation = Translation(pack, code, corpus, self._memory.of(corpus.name))
            take_answers(pack, code, translation)
            for source, text in translations.get(corpus.name, {}).items():
                entry = translation.memory.add(
                    MemoryEntry(source=source, text=text, origin="model", model=model)
                )
                if self._fresh is not None:
                    self._fresh.add(entry.id)
            self.drafts.append(TranslationDraft(translation, self._components, fresh=self._fresh))
