from functools import partial

from seatau_harness.cli.ending import conclude
from seatau_harness.settings.episodes import ScoreSettings

Options = ScoreSettings


def run(options: ScoreSettings) -> int:
    from seatau_harness.analysis.rescore import rescore_store
    from seatau_harness.jobs.call_session import run_loop

    outcome = run_loop(partial(rescore_store, options))
    print(*outcome.lines, sep="\n", flush=True)
    return conclude(outcome.reasons, outcome.received, outcome.complete)
