from functools import partial

from seatau_harness.cli.ending import conclude
from seatau_harness.settings.episodes import ReviewSettings

Options = ReviewSettings
SHORT = {"--review-model": "--review-llm"}  # tau2's name for it


def run(options: ReviewSettings) -> int:
    from seatau_harness.analysis.review import review_store
    from seatau_harness.jobs.call_session import run_loop

    outcome = run_loop(partial(review_store, options))
    print(*outcome.lines, sep="\n", flush=True)
    return conclude(outcome.reasons, outcome.received, outcome.complete)
