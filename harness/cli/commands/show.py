from seatau_harness.cli.status import DONE
from seatau_harness.settings.episodes import ShowSettings

Options = ShowSettings


def run(options: ShowSettings) -> int:
    from seatau_harness.analysis.show import show

    show(options)
    return DONE
