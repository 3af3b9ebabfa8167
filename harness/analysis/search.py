"""The filters that look inside an episode: at its words, languages, tags and English twin."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from seatau_harness.results.episode import StoredEpisode


def folded(text: str) -> str:
    """Thai and Chinese have no spaces, so a phrase is any run of characters."""
    return unicodedata.normalize("NFKC", text).lower()


def holds_phrase(episode: StoredEpisode, phrase: str) -> bool:
    wanted = folded(phrase)
    return any(wanted in folded(text) for text in _texts(episode))


def _texts(episode: StoredEpisode) -> Iterator[str]:
    for message in episode.messages:
        yield (content := message.content or "")
        if message.role == "tool" and "\\u" in content:  # as the benchmark spells Thai there
            yield content.encode("ascii", "backslashreplace").decode("unicode_escape", "replace")
        for call in message.tool_calls:
            yield f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def has_drifted(episode: StoredEpisode) -> bool:
    """Whether a turn of the agent's own is in an unexpected language."""
    accepted, messages = episode.context.agent_labels, episode.messages
    return any(
        messages[turn].role == "assistant" and label not in accepted
        for turn, label, _ in episode.score.labels
        if turn < len(messages) and (turn or not episode.is_greeted)
    )


def tags_of(episode: StoredEpisode) -> list[str]:
    errors = (error for review in episode.reviews for error in review.body.get("errors") or ())
    return [tag for error in errors for tag in error.get("error_tags") or ()]


def regressed(stored: Iterable[StoredEpisode]) -> Callable[[StoredEpisode], bool]:
    """A test for episodes that did not pass, where an English trial of the same task did."""

    def twin(one: StoredEpisode) -> tuple[object, ...]:
        plan = one.plan
        return plan.sweep, plan.agent_label, plan.user_strategy, plan.domain, plan.task_id

    passed = {twin(one) for one in stored if one.plan.scenario == "english" and one.has_passed}
    return lambda one: (
        one.plan.scenario != "english"
        and one.reward is not None
        and not one.has_passed
        and twin(one) in passed
    )
