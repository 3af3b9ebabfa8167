"""One thing should have one name, and one name should mean one thing."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.texts import Text, TranslatedTexts, is_name


def inconsistent_names(translation: TranslatedTexts) -> Iterator[Finding]:
    """A name's first place in the database, which is the catalogue, sets its translation."""
    names = (text for text in translation.records if is_name(text.address))
    for english, texts in grouped(names, lambda text: text.english).items():
        first = texts[0]
        if len(spellings := Counter(text.translated for text in texts)) > 1:
            listed = ", ".join(f"{excerpt(name)} ({n})" for name, n in spellings.most_common(4))
            message = f"{excerpt(english)} has {len(spellings)} names in the database: {listed}."
            yield first.finding("inconsistent_name", "warning", message)
        if ids := _tasks_without(first, translation.tasks):
            message = (
                f"The database's name for {excerpt(english)} is {excerpt(first.translated)}, "
                f"but scenarios call it something else."
            )
            yield replace(first.finding("inconsistent_name", "warning", message), task_ids=ids)


def _tasks_without(name: Text, task_texts: list[Text]) -> tuple[str, ...]:
    """The tasks whose English scenario has the name, and whose translation has not."""
    naming = re.compile(rf"\b{re.escape(name.english)}", re.IGNORECASE)
    scenarios = [text for text in task_texts if "/user_scenario/" in text.address]
    wanted = name.translated.casefold()
    keeping = {i for t in scenarios if wanted in t.translated.casefold() for i in t.task_ids}
    named = (i for text in scenarios if naming.search(text.english) for i in text.task_ids)
    return tuple(dict.fromkeys(task_id for task_id in named if task_id not in keeping))


def ambiguous_enums(translation: TranslatedTexts) -> Iterator[Finding]:
    for spelling, meanings in translation.words.reverse.items():
        if len(meanings) > 1:
            label = next(text for text in translation.labels if text.english in meanings)
            listed = " and ".join(map(excerpt, sorted(meanings)))
            message = f"{excerpt(spelling)} stands for {listed}."
            yield label.finding("ambiguous_enum", "warning", message)
