"""`Filters` as SQL. A value that no episode could have is an error, not an empty list."""

import json
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import get_args

from seatau_harness.common.cell_id import SOURCE
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.names import normalised, short_domain_name
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.domains.domain import domain_names, get_domain
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.metrics.diagnosis.user_checks import CHECKS
from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.metrics.review.tags import AGENT_TAGS
from seatau_harness.metrics.stats.passk import TOLERANCE
from seatau_harness.settings.episodes import Filters
from seatau_harness.store.rows import literal, literals, unpack_messages
from seatau_harness.store.schema import Transcripts
from seatau_harness.store.store import Store
from seatau_harness.store.values import Status, Sweep

MOST_NAMED = 5
PASSED = f"(f.reward IS NOT NULL AND f.reward >= {1 - TOLERANCE!r})"
IS_BASELINE = f"e.scenario IN ('english', '{SOURCE}')"
_CELL = "e.scenario || '/' || e.domain || '/' || coalesce(e.tool_mix, e.language)"
_PLACE = "f.failure_tool || '.' || f.failure_argument"
USER = ", ".join(f"e.{name}" for name in UserProfile._fields)
_TWIN = f"e.sweep, e.agent_label, json_array({USER}), e.domain, e.task_id"
_ESCAPE = re.compile(r"\\\\|\\u([0-9a-fA-F]{4})")


def matching(store: Store, source: str, sweeps: Sequence[Sweep], filters: Filters) -> list[str]:
    """Return the ids that pass the filters. `source` joins `episodes e` with its facts `f`."""
    scope = f"e.sweep IN {literals(sweep.name for sweep in sweeps)}"
    where = " AND ".join([scope, *_Compiler(store, source, scope, sweeps).conditions(filters)])
    rows = store.query(f"SELECT e.sweep, e.episode_id FROM {source} WHERE {where} ORDER BY e.rowid")
    ids: Iterable[str] = (key for sweep in sweeps for name, key in rows if name == sweep.name)
    if filters.phrase:  # the only filter that has to read transcripts
        phrase = _folded(filters.phrase)
        ids = (key for key in ids if _holds(store.body(Transcripts, key, unpack_messages), phrase))
    return list(islice(ids, filters.limit))


class _Compiler:
    def __init__(self, store: Store, source: str, scope: str, sweeps: Sequence[Sweep]) -> None:
        self._store, self._source, self._scope = store, source, scope
        self._spoken = {code: name for sweep in sweeps for code, name in sweep.languages.items()}

    def conditions(self, filters: Filters) -> Iterator[str]:
        if filters.episodes:
            ids = sorted(self._present("e.episode_id"))
            yield f"e.episode_id IN {literals(_completed(one, ids) for one in filters.episodes)}"
        names = "".join(f"WHEN {literal(c)} THEN {literal(n)} " for c, n in self._spoken.items())
        spoken = f"CASE e.language {names}END" if names else "NULL"
        for kind, wanted, columns, always_valid in (
            ("cell", filters.cells, [_CELL], ()),
            ("scenario", filters.scenarios, ["e.scenario"], ()),
            ("domain", filters.domains, ["e.domain"], ()),
            ("language", filters.languages, ["e.language", spoken], ()),
            ("tool mix", filters.tool_mixes, ["e.tool_mix"], ()),
            ("task", filters.task_ids, ["e.task_id"], ()),
            ("trial", filters.trials, ["CAST(e.trial AS TEXT)"], ()),
            ("contestant", filters.contestants, ["e.agent_label", "e.agent_llm"], ()),
            ("user model", filters.user_llm, ["e.user_llm"], ()),
            ("user strategy", filters.user, ["e.user_strategy"], ()),
            ("persona", filters.personas, ["e.persona"], ()),
            ("channel", filters.channels, ["e.channel"], ()),
            ("status", filters.status, ["f.status"], get_args(Status)),
            ("ending", filters.termination, ["f.termination_reason"], get_args(Termination)),
            ("mode", filters.modes, ["f.failure_mode"], MODES),
            ("tool", filters.tools, ["f.failure_tool", _PLACE], self._tools()),
        ):
            if wanted:
                values = _meant(kind, wanted, [*self._present(*columns), *always_valid])
                yield f"({' OR '.join(f'{column} IN {values}' for column in columns)})"
        for kind, wanted, column, always_valid in (
            ("warning", filters.warnings, "f.warnings", ADVICE),
            ("check", filters.user_checks, "f.user_checks", CHECKS),
            ("tool", filters.called, "f.called", self._tools()),
            ("tag", filters.tags, "f.tags", AGENT_TAGS),
        ):
            if wanted:
                present = (word for words in self._present(column) for word in json.loads(words))
                values = _meant(kind, wanted, [*present, *always_valid])
                yield f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value IN {values})"
        if filters.failed:
            yield f"f.status != 'pending' AND NOT {PASSED}"
        if filters.passed:
            yield PASSED
        if filters.drifted:
            yield "f.drifted"
        if filters.regressed:  # it did not pass, where a baseline trial of the same task did
            twins = f"SELECT {_TWIN} FROM {self._source} WHERE {IS_BASELINE} AND {PASSED}"
            yield f"NOT {IS_BASELINE} AND f.reward IS NOT NULL AND NOT {PASSED}"
            yield f"({_TWIN}) IN ({twins})"

    def _present(self, *columns: str) -> list[str]:
        found = f"SELECT DISTINCT {', '.join(columns)} FROM {self._source} WHERE {self._scope}"
        return [value for row in self._store.query(found) for value in row if value]

    def _tools(self) -> Iterator[str]:
        for domain in set(self._present("e.domain")).intersection(domain_names()):
            for kit in get_domain(domain).toolkits.values():
                for tool in kit.tools:
                    yield tool.name
                    yield from (f"{tool.name}.{name}" for name in tool.parameters["properties"])


def _meant(kind: str, words: Sequence[str], names: Iterable[str]) -> str:
    """Return each name as it is written, else those that differ from it in case or hyphens."""
    valid, meant = list(dict.fromkeys(names)), []
    for word in words:
        alike = [name for name in valid if normalised(name) == normalised(word)]
        alike = alike or [name for name in valid if short_domain_name(name) == normalised(word)]
        if not alike:
            raise unknown(kind, word, valid)
        meant += [word] if word in alike else alike
    return literals(meant)


def _completed(start: str, ids: list[str]) -> str:
    start = start.lower()
    found = ids[bisect_left(ids, start) : bisect_left(ids, start + "\U0010ffff")]
    if not found:
        raise InputError(f"No episode's id starts with {start!r}. `seatau-harness show` lists ids.")
    if len(found) > 1 and start not in found:
        some = ", ".join(found[:MOST_NAMED]) + (", …" if len(found) > MOST_NAMED else "")
        raise InputError(f"{len(found):,} episodes' ids start with {start!r}: {some}")
    return found[0]


def _folded(text: str) -> str:
    """Thai and Chinese have no spaces, so a phrase is any run of characters."""
    return unicodedata.normalize("NFKC", text).lower()


def _holds(messages: Sequence[Message] | None, phrase: str) -> bool:
    return any(phrase in _folded(text) for text in _texts(messages or ()))


def _texts(messages: Sequence[Message]) -> Iterator[str]:
    """Yield what a phrase is looked for in. The page's `phrases.js` does just the same."""
    for message in messages:
        calls = (
            f"{c.name} {json.dumps(c.arguments, ensure_ascii=False)}" for c in message.tool_calls
        )
        for text in (message.content or "", *calls):
            yield text
            if "\\u" in text:  # as the benchmark spells Thai in tool results
                units = _ESCAPE.sub(lambda one: chr(int(one[1], 16)) if one[1] else one[0], text)
                yield units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
