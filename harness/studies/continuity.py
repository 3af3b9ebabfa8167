"""A sweep may grow under its name, but nothing that could change a stored score may change."""

import json
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import without_secrets
from seatau_harness.common.user_profile import TEXT, UserProfile
from seatau_harness.common.wording import listed
from seatau_harness.store.rows import literals
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep
from seatau_harness.studies.attempts import remove_rows

MOST_SHOWN = 10
_USER = [f"e.{name}" for name in UserProfile._fields]
_SPOKEN = "the prompts of channel "
_CHANGE_BACK = (
    "Change them back, or start a new sweep with --name. Limits, budget, keys and endpoints may "
    "change, and tasks, trials, cells, contestants and users may be added."
)


class Changed(InputError):
    """The first line of advice is for whoever runs the sweep."""

    def __init__(self, differences: str, advice: list[str]) -> None:
        super().__init__("\n".join([differences, *advice]))
        self.differences, self.advice = differences, advice


def extend_sweep(store: Store, sweep: Sweep, episodes: Iterable[Planned]) -> Sweep:
    """Return the stored sweep of this name with the new one added to it, or raise `Changed`."""
    stored = store.sweep(sweep.name)
    # A contestant that never got a reply, perhaps for a slip in its name, is free to change or go.
    played = played_labels(store, sweep.name)
    if stored is None or not played:
        return sweep
    contestants = {label: who for label, who in stored.contestants.items() if label in played}
    unplayed = stored.contestants.keys() - played
    code = {name: digest for name, digest in stored.code.items() if name not in unplayed}
    edited = [name for name, digest in sweep.code.items() if code.get(name, digest) != digest]
    heard = {one.user_llm for one in played_users(store, sweep.name)}  # the same goes for a user
    users = {model: args for model, args in stored.users.items() if model in heard}
    judge = stored.judge if store.is_judged(sweep.name) else sweep.judge
    stored = _without_unheard_speech(store, stored)
    judge_changes = _differences("judge ", judge, sweep.judge)
    speech_changes = _differences("speech in ", stored.speech, sweep.speech, additions=True)
    found = [
        *_differences("", {"origin": stored.origin}, {"origin": sweep.origin}),
        *_differences("", {"edition": stored.edition}, {"edition": sweep.edition}),
        *_differences("", stored.retrieval or sweep.retrieval, sweep.retrieval or stored.retrieval),
        *_differences("", stored.conditions, sweep.conditions),
        *_differences("contestant ", contestants, sweep.contestants, additions=True),
        *(f"{name}: its code differs" for name in edited),
        *user_changes(users, sweep.users),
        *speech_changes,
        *_differences("", stored.calls, sweep.calls, additions=True),
        *judge_changes,
        *(
            f"{name}: its texts or data differ"
            for name, digest in sweep.cells.items()
            if stored.cells.get(name, digest) != digest
            if not (speech_changes and name.startswith(_SPOKEN))  # whose digests hold the voices
        ),
        *_changed_tasks(store, sweep.name, episodes),
    ]
    if found:
        advice = [_CHANGE_BACK]
        if sweep.contestants.keys() & edited:
            advice.append(
                "To measure the new code beside the old, give it its own --revision, and its own "
                "--label if it has one."
            )
        if judge_changes:
            advice.append(
                f"A sweep has one judge, and this one's is {judge.get('model')}. `seatau-harness "
                f"score --name {shlex.quote(sweep.name)} --judge-llm MODEL` moves it to another."
            )
        title = f"The sweep {sweep.name!r} in {store.path} was run with other settings:"
        raise Changed(listed(title, found, MOST_SHOWN), advice)
    return replace(
        sweep,
        created_at=stored.created_at,
        contestants=contestants | sweep.contestants,
        users=users | sweep.users,
        speech=stored.speech | sweep.speech,
        calls=stored.calls | sweep.calls,
        retrieval=sweep.retrieval or stored.retrieval,
        cells=stored.cells | sweep.cells,
        languages=stored.languages | sweep.languages,
        sent_args=stored.sent_args | sweep.sent_args,
        renamed={
            old: new
            for old, new in (stored.renamed | sweep.renamed).items()
            if new in contestants | sweep.contestants and old not in contestants | sweep.contestants
        },
        adaptations=stored.adaptations | sweep.adaptations,
        endpoints=sorted({*stored.endpoints, *sweep.endpoints}),
        code=code | sweep.code,
        runs=sorted({(start, plan) for start, plan in (*stored.runs, *sweep.runs)}),
        shards=_united(stored.shards, sweep.shards),
        left_out=_united(stored.left_out, sweep.left_out),
        raced=stored.raced | sweep.raced,
        blended=stored.blended | sweep.blended,
        compared=stored.compared,
    )


def _united(old: dict[str, list[str]], new: dict[str, list[str]]) -> dict[str, list[str]]:
    return {key: sorted({*old.get(key, ()), *new.get(key, ())}) for key in old | new}


def _without_unheard_speech(store: Store, sweep: Sweep) -> Sweep:
    """Until an agent has heard it, speech may change: the preflight may have stopped a voice."""
    if not sweep.speech or any(one.channel != TEXT for one in played_users(store, sweep.name)):
        return sweep
    cells = {name: digest for name, digest in sweep.cells.items() if not name.startswith(_SPOKEN)}
    return replace(sweep, speech={}, calls={}, cells=cells)


def user_changes(old: Json, new: Json) -> list[str]:
    """Return how the arguments of the user models that both have differ."""
    return _differences("user_llm_args of ", old, new, additions=True)


def refuse_old_labels(stored: Sweep, sweep: Sweep) -> None:
    """A command that was not brought up to date after `rename` would pay for everything again."""
    for old, new in stored.renamed.items():
        if old in sweep.contestants and sweep.contestants[old] == stored.contestants.get(new):
            raise InputError(
                f"The contestant {old!r} of {sweep.name!r} has been renamed. Give --label "
                f"{shlex.quote(new)}, or that `label` in the settings file. If this is another "
                "checkpoint of the model, give it a --revision."
            )


def forget_unplayed(store: Store, sweep: str, keep: set[str]) -> None:
    """Remove the plans, other than these, of contestants and users that have nothing stored."""
    labels, users = played_labels(store, sweep), played_users(store, sweep)
    planned = store.of_sweep(sweep, ", ".join(["e.episode_id", "e.agent_label", *_USER]))
    unplayed = {
        key
        for key, label, *user in planned
        if key not in keep and not (label in labels and tuple(user) in users)
    }
    with store.transaction():
        forget(store, unplayed)


def forget(store: Store, episode_ids: set[str]) -> None:
    remove_rows(store, ("episodes", "transcripts"), episode_ids)


def played_labels(store: Store, sweep: str) -> set[str]:
    return {label for (label,) in _played(store, sweep, "e.agent_label")}


def played_users(store: Store, sweep: str) -> set[UserProfile]:
    """A user who speaks has played only once an agent has heard it."""
    found = set(map(UserProfile._make, _played(store, sweep, *_USER, roles=("agent", "user"))))
    if spoken := {one for one in found if one.channel != TEXT}:
        found -= spoken - set(map(UserProfile._make, _played(store, sweep, *_USER)))
    return found


def _played(
    store: Store, sweep: str, *columns: str, roles: tuple[str, ...] = ("agent",)
) -> Iterator[Any]:
    """Yield these columns' values in episodes that have ended, or have a reply in these roles."""
    replied = f"""EXISTS (SELECT 1 FROM calls c
        WHERE c.owner = e.identity AND c.sweep = e.sweep AND c.role IN {literals(roles)})"""
    same = " AND ".join(f"{column} IS ?" for column in columns)
    first = f"AND {same} AND (t.termination_reason IS NOT NULL OR {replied}) LIMIT 1"
    distinct = f"DISTINCT {', '.join(columns)}"
    for values in store.query(f"SELECT {distinct} FROM episodes e WHERE sweep = ?", sweep):
        if store.of_sweep(sweep, "1", first, *values):
            yield values
    yield from store.earlier_attempts(sweep, distinct)


def _differences(prefix: str, old: Json, new: Json, *, additions: bool = False) -> list[str]:
    """Earlier releases could store a key that was nested among a model's arguments."""
    shown = list(_changes(prefix, without_secrets(old), without_secrets(new), additions))
    if not shown and any(_changes(prefix, old, new, additions)):
        return [f"{prefix}arguments: they held a key, which is no longer a part of them"]
    return shown


def _changes(prefix: str, old: Json, new: Json, additions: bool = False) -> Iterator[str]:
    for key in old.keys() & new.keys() if additions else {**old, **new}:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _changes(f"{prefix}{key} ", was, now)
        elif was != now:
            yield f"{prefix}{key}: was {json.dumps(was)}, now {json.dumps(now)}"


def _changed_tasks(store: Store, sweep: str, episodes: Iterable[Planned]) -> list[str]:
    rows = store.of_sweep(sweep, "DISTINCT scenario, domain, language, task_id, task_digest")
    stored = {tuple(row[:-1]): row[-1] for row in rows}
    changed = {
        f"{e.domain} task {e.task_id}: its text differs": None
        for e in episodes
        if stored.get((e.scenario, e.domain, e.language, e.task_id), e.task_digest) != e.task_digest
    }
    return list(changed)
