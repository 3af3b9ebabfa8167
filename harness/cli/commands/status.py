from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import JsonSettings, ReadSettings


class StatusOptions(JsonSettings, ReadSettings):
    watch: bool = Field(False, description="Keep the dashboard up while a sweep runs")


Options = StatusOptions


def run(options: StatusOptions) -> int:
    from seatau_harness.common.terminal import plain_console
    from seatau_harness.dashboard.status import print_json, print_status, watch
    from seatau_harness.store.store import Store

    console = plain_console(stderr=options.json)  # standard output is for the JSON alone
    with Store(options.store) as store:
        if options.watch:
            watch(console, store, store.sweeps(options.name))
        sweeps = store.sweeps(options.name)
        if options.json:
            print_json(store, sweeps)
        else:
            print_status(console, store, sweeps, in_detail=bool(options.name))
    return DONE
