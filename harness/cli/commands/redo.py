from seatau_harness.cli.confirm import Confirmed
from seatau_harness.cli.status import DONE
from seatau_harness.settings.episodes import Filters


class RedoOptions(Confirmed, Filters):
    essentials = ("name", "contestants", "yes")
    example = "redo --name pilot --contestants ours --languages th"


Options = RedoOptions


def run(options: RedoOptions) -> int:
    from seatau_harness.analysis.redo import plan_redo
    from seatau_harness.common.terminal import say
    from seatau_harness.common.wording import counted
    from seatau_harness.store.claims import changing
    from seatau_harness.store.store import Store
    from seatau_harness.studies.attempts import set_aside

    with Store(options.store) as store:
        redo = plan_redo(store, options)
    say(*redo.lines)
    if not redo.episodes:
        return DONE
    options.confirm("Set them aside?")
    with changing(options.store, {episode.sweep for episode in redo.episodes}) as store:
        set_aside(store, redo.episodes, by_outcome=redo.is_by_outcome)
    say(f"Set aside {counted(len(redo.episodes), 'episode')}. Run the sweep again to play them.")
    return DONE
