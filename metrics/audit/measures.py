"""Rates that say how a language is handled. Every pack has them, so they are not findings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.audit.finding import Finding
from seatau_harness.metrics.audit.plays import expected_calls
from seatau_harness.metrics.audit.texts import leaves
from seatau_harness.metrics.languages.language import LanguageDetector, is_eligible
from seatau_harness.metrics.rewards.checks import check_actions

# Beyond this share, language correctness says as much about fastText as about the agent.
MISLABELLED_LIMIT = 0.25


class Share(NamedTuple):
    part: int
    whole: int


class Measures(NamedTuple):
    domain: str
    language: str
    escaped_replies: Share  # of the replies to expected actions, those with \uXXXX
    unmatched_tasks: Share  # of the tasks, those where perfect play misses an action check
    mislabelled_texts: Share | None  # of the scenarios' texts; None without a fastText model


def measure_cell(cell: Cell, tasks: Sequence[Task], model: LanguageDetector | None) -> Measures:
    escaped, unmatched = [], []
    for task in tasks:
        calls = tuple(expected_calls(cell, task))
        checks = check_actions(cell, task.actions, [Message("assistant", tool_calls=calls)])
        unmatched.append(not all(check["action_match"] for check in checks))
        try:
            environment = cell.environment(task)
        except InputError:
            continue
        escaped += ["\\u" in (environment.execute(call).content or "") for call in calls]
    return Measures(
        cell.domain.name,
        cell.language.code,
        Share(sum(escaped), len(escaped)),
        Share(sum(unmatched), len(unmatched)),
        _mislabelled(cell, tasks, model)[0] if model else None,
    )


def mislabelled_text(
    cell: Cell, tasks: Sequence[Task], model: LanguageDetector
) -> Iterator[Finding]:
    share, labels = _mislabelled(cell, tasks, model)
    if share.part > MISLABELLED_LIMIT * share.whole:
        yield Finding(
            "mislabelled_text",
            "warning",
            f"fastText takes {share.part} of the scenarios' {share.whole} texts for another "
            f"language, most often {labels.most_common(1)[0][0]!r}. If that label should count, "
            f"list it under `labels` in languages.json.",
        )


def _mislabelled(
    cell: Cell, tasks: Sequence[Task], model: LanguageDetector
) -> tuple[Share, Counter[str]]:
    """Scenario texts are the nearest thing in a pack to the turns of a conversation."""
    texts = {
        text.strip()
        for task in tasks
        for place, text in leaves(task.user_scenario.model_dump())
        if not place.endswith("/domain") and is_eligible(text.strip())
    }
    labels = (model.label(text)[0] for text in sorted(texts))
    wrong = Counter(label for label in labels if label not in cell.language.labels)
    return Share(wrong.total(), len(texts)), wrong
