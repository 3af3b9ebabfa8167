"""Episodes as JSON, for `show --json`."""

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.results.episode import StoredEpisode


def episode_json(episode: StoredEpisode, *, whole: bool) -> Json:
    """The names are those of the exported `episodes` table."""
    plan = episode.plan
    mode, tool, argument = episode.failure or (None, None, None)
    fields: Json = episode.columns._asdict() | {
        "protocol": episode.sweep.protocol,
        "edition": episode.sweep.edition,
        "simulated": any(map(is_scripted, (plan.agent_llm, plan.user_llm, episode.judge_llm))),
        "early_stop": bool(episode.early_stop),
        "redone": episode.redone,
        "redone_by_outcome": bool(episode.redone_by_outcome),
        "warnings": episode.warnings,
        "failure_mode": mode,
        "failure_tool": tool,
        "failure_argument": argument,
    }
    if whole:
        fields["messages"] = [one.to_json(turn) for turn, one in enumerate(episode.messages)]
        fields["checks"] = [check._asdict() for check in episode.checks]
        fields["differences"] = episode.score.differences
        fields["reviews"] = [review._asdict() for review in episode.reviews]
    return {name: value for name, value in fields.items() if name not in _INTERNAL}


_INTERNAL = ("identity", "task_digest", "context_digest")
