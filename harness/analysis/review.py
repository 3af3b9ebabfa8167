"""Reviewing stored episodes.

Each review is stored as it comes. One that this reviewer has given is not asked for again, and one
that it cannot give is left out: an episode with no review never passes for one with no errors.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from seatau_harness.analysis.passes import PassSummary, each_sweep, judge_of, skipped, work_through
from seatau_harness.common.jsontext import encode
from seatau_harness.common.wording import amount, counted, dollars
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.review.manner import own_words
from seatau_harness.metrics.review.reviewer import review, review_request
from seatau_harness.metrics.review.subject import Kind, ReviewSubject
from seatau_harness.metrics.review.tally import ReviewTally
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.prices.catalog import cost_of
from seatau_harness.providers.routing.routes import Route, resolve
from seatau_harness.providers.spending.meter import BYTES_A_TOKEN
from seatau_harness.reports.terminal.review_counts import count_lines
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.fact_table import refresh
from seatau_harness.results.reader import Results
from seatau_harness.settings.episodes import ReviewSettings
from seatau_harness.store.rows import review_row
from seatau_harness.store.store import Store
from seatau_harness.store.values import Review, Sweep
from seatau_harness.studies.sweep_pack import pack_of

KINDS: dict[str, tuple[Kind, ...]] = {
    "full": ("full", "auth", "attribution"),
    "user": ("user",),
    "attribution": ("attribution",),
    "language": ("language",),
}
MOST_REASONS = 5
LIKELY_REPLY_TOKENS = {"full": 600, "user": 300, "auth": 60, "attribution": 120, "language": 300}


class _Job(NamedTuple):
    episode: StoredEpisode
    kinds: list[Kind]  # those that are still to be asked for


async def review_store(settings: ReviewSettings) -> PassSummary:
    kinds = KINDS[settings.mode]
    if settings.mode == "full" and not settings.attribution:
        kinds = kinds[:-1]
    with Results(settings.store, settings) as results:
        # All that could be refused is looked at before anything is paid for.
        works = [_prepared(results, sweep, kinds, settings) for sweep in results.sweeps()]
        summary = await each_sweep(works, settings, None if settings.dry_run else settings.store)
    if not (settings.dry_run or summary.received):
        with Store(settings.store) as store:
            refresh(store)
    return summary


async def review_sweep(session: CallSession, route: Route, mode: str, pack: Pack) -> PassSummary:
    """All of the session's played episodes, with a route that it has already."""
    store = session.store
    assert store and session.writer
    await session.writer.flushed()
    (sweep,) = store.sweeps([session.name])
    work = _Reviewing(sweep, Results(store).episodes(sweep), KINDS[mode], route, lambda: pack)
    return await work.review(session, brief=True)


def _prepared(
    results: Results, sweep: Sweep, kinds: Sequence[Kind], settings: ReviewSettings
) -> "_Reviewing":
    route = resolve("review", settings.review_model(judge_of(sweep)), settings)
    is_named = "data" in settings.model_fields_set
    work = _Reviewing(
        sweep,
        results.episodes(sweep),
        kinds,
        route,
        partial(pack_of, sweep, settings.data, is_named=is_named),
    )
    if work.jobs and not settings.dry_run:
        route.require()
    return work


class _Reviewing:
    """One reviewer on some episodes of one sweep."""

    def __init__(
        self,
        sweep: Sweep,
        chosen: Sequence[StoredEpisode],
        kinds: Sequence[Kind],
        route: Route,
        find_pack: Callable[[], Pack],
    ) -> None:
        self.sweep, self.route = sweep, route
        self.episodes: Sequence[StoredEpisode] = chosen
        self.jobs: list[_Job] = []
        self._tally = ReviewTally()
        self._faults: Counter[str] = Counter()
        self._reviewed = self._wanted = 0
        self._unfinished = sum(not episode.termination_reason for episode in chosen)
        for episode in chosen:
            self._plan(episode, [kind for kind in kinds if _applies(kind, episode)])
        self.pack = find_pack() if self.jobs else None

    def _plan(self, episode: StoredEpisode, kinds: list[Kind]) -> None:
        if not kinds:
            return
        self._wanted += 1
        for _, kind, model, body in episode.reviews:
            is_ours = (model, body.get("review_llm_args")) == (self.route.model, self.route.args)
            if is_ours and kind in kinds:
                self._tally.add(kind, body, (episode.agent_label, episode.user))
                kinds = [other for other in kinds if other != kind]
        if kinds:
            self.jobs.append(_Job(episode, kinds))
        else:
            self._reviewed += 1

    async def run(self, session: CallSession) -> PassSummary:
        if not session.store:  # a dry run
            return self._estimate()
        if self.jobs:
            session.add([self.route])
        return await self.review(session)

    async def review(self, session: CallSession, *, brief: bool = False) -> PassSummary:
        work, route = partial(self._review, session), self.route if self.jobs else None
        paid = await work_through(session, self.jobs, work, self._progress, route)
        outcome = PassSummary(complete=self._reviewed == self._wanted)
        marking = "simulated" if is_scripted(self.route.model) else "model-labelled"
        outcome.say(f"{self._progress()} by {self.route.model} ({marking}; {paid}).")
        outcome.say(*skipped(0 if brief else self._unfinished))
        outcome.say(*count_lines(self._tally, brief=brief))
        if self._faults:
            outcome.say(f"{counted(self._faults.total(), 'review')} could not be had:")
        for reason, count in self._faults.most_common(MOST_REASONS):
            outcome.say(f"  {count:,} × {' '.join(reason.split())}")
        return outcome

    def _estimate(self) -> PassSummary:
        calls: Counter[Kind] = Counter()
        size = 0
        for subject in (subject for job in self.jobs for subject in self._subjects(job)):
            assert self.pack
            calls[subject.kind] += 1
            size += len(encode(review_request(self.pack, subject)))
        outcome, model, price = PassSummary(), self.route.model, self.route.likely_price
        outcome.say(f"{self._progress()} by {model}.")
        if calls:
            prompt = size / BYTES_A_TOKEN
            reply = sum(LIKELY_REPLY_TOKENS[kind] * count for kind, count in calls.items())
            cost = f"about {dollars(cost_of(price, prompt, reply))}" if price else "price unknown"
            each = ", ".join(f"{count:,} {kind}" for kind, count in calls.items())
            outcome.say(
                f"The rest would take {counted(calls.total(), 'call')}: {each}.",
                f"Roughly {amount(prompt)} tokens in and {amount(reply)} out; {cost}.",
            )
        return outcome

    def _progress(self) -> str:
        return (
            f"{self.sweep.name}: {self._reviewed:,} of {counted(self._wanted, 'episode')} reviewed"
        )

    async def _review(self, session: CallSession, job: _Job) -> None:
        assert self.pack
        plan, route, is_whole = job.episode.plan, self.route, True
        ask = session.journal(plan.identity).asker(route)
        for subject in self._subjects(job):
            try:
                body = await review(ask, self.pack, subject) | {"review_llm_args": route.args}
            except Unanswered as error:
                self._faults[f"{subject.kind}: {error}"] += 1
                is_whole = False
            else:
                session.write(
                    [review_row(Review(plan.episode_id, subject.kind, route.model, body))]
                )
                self._tally.add(subject.kind, body, (plan.agent_label, plan.user))
        self._reviewed += is_whole

    def _subjects(self, job: _Job) -> list[ReviewSubject]:
        episode = job.episode
        assert episode.termination_reason
        played = episode.task, episode.messages, episode.termination_reason
        texts = episode.context.policy, episode.context.user_guidelines
        outcome = episode.checks, episode.score.differences
        language = (
            episode.language
            if "agent_system" in episode.context.components
            else episode.context.agent_labels[0]
        )
        return [ReviewSubject(kind, *played, *texts, *outcome, language) for kind in job.kinds]


def _applies(kind: Kind, episode: StoredEpisode) -> bool:
    """A conversation that may yet go on is not reviewed."""
    if not episode.termination_reason:
        return False
    if kind == "attribution":
        return episode.reward is not None and not episode.has_passed
    has_user = episode.plan.user_strategy is not None
    if kind == "language":
        return has_user and bool(own_words(episode.task, episode.messages))
    return kind != "user" or has_user
