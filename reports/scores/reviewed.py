"""Which episodes a review covers, and who labelled them. Its shares mean nothing without that."""

from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.reports.scores.observations import Observations


def selection(seen: Observations) -> str:
    """How the reviewed episodes differ from all that were played. Empty if they are all."""
    played, reviewed = seen.counted("played"), seen.counted("reviewed")
    if reviewed.total() in (0, played.total()):
        return ""
    if not reviewed["pass"] and played["pass"]:
        return "failures only"
    if not reviewed["fail"] and played["fail"]:
        return "passes only"
    return f"with {reviewed['fail']:,} of the {played['fail']:,} failures"


def coverage(seen: Observations) -> str:
    """Such as "18 of 64 reviewed, failures only"."""
    reviewed, played = (seen.counted(kind).total() for kind in ("reviewed", "played"))
    return ", ".join(filter(None, [f"{reviewed:,} of {played:,} reviewed", selection(seen)]))


def labelled_by(seen: Observations) -> str:
    models = sorted(seen.counted("reviewer"))
    simulated = " (simulated)" if any(map(is_scripted, models)) else ""
    return f"Model-labelled, by {', '.join(models)}{simulated}."


def review_note(seen: Observations) -> str:
    return f"{coverage(seen)}. {labelled_by(seen)}"
