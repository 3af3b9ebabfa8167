"""Runs a translation: first the glossary, then, with its terms, everything else.

A pass that is stopped writes nothing to the pack. The next run therefore forms the same batches,
and the store's journal answers those that were paid for.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from signal import Signals
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from seatau_harness.authoring.project import Project
from seatau_harness.common.asking import Ask
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.jobs.call_session import CallSession, open_session, within_file_limit
from seatau_harness.localization.translation import translator
from seatau_harness.localization.translation.draft import TranslationDraft
from seatau_harness.localization.translation.passage import Passage
from seatau_harness.localization.translation.slots import TERMS
from seatau_harness.localization.translation.translator import Translations, batches, clashes
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent

T = TypeVar("T")
Work = Mapping[TranslationDraft, Sequence[Passage]]


@dataclass
class TranslateResult:
    outcomes: dict[str, Translations] = field(default_factory=dict)  # by corpus
    written: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)  # why it is not complete
    signal: Signals | None = None
    complete: bool = False
    spent: Spent | None = None  # by all the runs for this language

    def outcome(self, draft: TranslationDraft) -> Translations:
        return self.outcomes.setdefault(draft.name, Translations())


async def translate(project: Project) -> TranslateResult:
    settings, account = project.settings, f"translate/{project.language.code}"
    if is_scripted(settings.translate_llm):
        raise InputError("A scripted model cannot translate. Name a real one, or use --dry-run.")
    async with open_session(
        within_file_limit(settings), store=settings.store, name=account
    ) as session:
        run = _Run(project, session)
        result = run.result
        result.complete = await run.finish(terms=True) and await run.finish(terms=False)
    result.reasons = list(dict.fromkeys([*session.reasons, *result.reasons]))
    result.signal = session.signal
    with Store(settings.store) as store:
        result.spent = store.spending(account).get("translate")
    return result


class _Run:
    def __init__(self, project: Project, session: CallSession) -> None:
        self.result = TranslateResult()
        self._project, self._session = project, session
        self._asker: Ask | None = None

    async def finish(self, *, terms: bool) -> bool:
        """One pass. Returns whether it left nothing to do."""
        project = self._project
        work = {draft: draft.pending(terms=terms) for draft in project.drafts}
        await self._translate(work, "Glossary" if terms else "Texts")
        if terms:
            await self._tell_apart(work)
        if self._session.switch.reason:
            return False
        new = {
            draft.name: Translations(self._new(draft, work), self.result.outcome(draft).failures)
            for draft in work
        }
        self.result.written += project.save(new, terms=terms)
        return not any(draft.pending(terms=terms) for draft in project.drafts)

    async def _translate(self, work: Work, title: str) -> None:
        size, language = self._project.settings.batch_size, self._project.language
        briefs = {draft: draft.brief(language) for draft in work}
        jobs = [(draft, batch) for draft in work for batch in batches(work[draft], size)]
        if not jobs:
            return
        if self._asker is None:  # a run with nothing to translate needs no key
            route = self._session.route("translate", self._project.settings.translator)
            self._asker = self._session.journal(self._session.name).asker(route)
            await self._session.preflight({route: False})
        ask, console = self._impatient(self._asker), Console(stderr=True)
        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
            bar = progress.add_task(title, total=sum(map(len, work.values())))

            async def work_on(job: tuple[TranslationDraft, list[Passage]]) -> None:
                draft, batch = job
                await translator.translate(ask, briefs[draft], batch, self.result.outcome(draft))
                progress.advance(bar, len(batch))

            await self._session.run(jobs, work_on)

    def _impatient(self, ask: Ask) -> Ask:
        """A smaller batch would not bring back a provider that is down, so the batch is left."""

        async def ask_once(
            messages: Sequence[Json], read: Callable[[str], T], *, subject: object = None
        ) -> T:
            try:
                return await ask(messages, read)
            except Unanswered as error:
                if error.fault.kind != "provider":
                    raise
                self.result.reasons[:] = [str(error)]
                raise Stopped(str(error)) from None

        return ask_once

    async def _tell_apart(self, work: Work) -> None:
        """Terms that came out alike are asked for again, and failing that carry their English."""
        again = {draft: list(self._noted(draft, work)) for draft in work}
        await self._translate(again, "Glossary")
        for draft in work:
            outcome = self.result.outcome(draft)
            for passage in again[draft]:
                outcome.failures.pop(passage.source, None)
            for term in self._alike(draft, work):
                outcome.translations[term] += f" ({term})"

    def _noted(self, draft: TranslationDraft, work: Work) -> Iterator[Passage]:
        new, alike = self._new(draft, work), self._alike(draft, work)
        for passage in work[draft]:
            if other := alike.get(passage.source):
                yield passage.noting(f"{new[passage.source]!r} already stands for {other!r}")

    def _alike(self, draft: TranslationDraft, work: Work) -> dict[str, str]:
        english = [
            text.source for text in draft.translation.corpus.texts.values() if text.kind in TERMS
        ]
        return clashes(self._new(draft, work), draft.glossary, english)

    def _new(self, draft: TranslationDraft, work: Work) -> dict[str, str]:
        """In the order of the pack, whichever reply came first."""
        done = self.result.outcome(draft).translations
        return {p.source: done[p.source] for p in work[draft] if p.source in done}
