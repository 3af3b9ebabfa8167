from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import Positional, StoreSettings, UserPath


class MergeOptions(StoreSettings):
    sources: Annotated[tuple[UserPath, ...], Positional] = Field(
        description="The stores to add to --store. They are left as they are"
    )


Options = MergeOptions


def run(options: MergeOptions) -> int:
    from seatau_harness.common.errors import InputError
    from seatau_harness.common.terminal import plain_console
    from seatau_harness.dashboard.status import print_sweeps
    from seatau_harness.store.store import Store
    from seatau_harness.studies.blends import mark_blends
    from seatau_harness.studies.merge import merge

    names: set[str] = set()
    for path in options.sources:  # first, so that a slip in a name leaves no empty store behind
        with Store(path) as source:
            names.update(sweep.name for sweep in source.sweeps())
    with Store(options.store, create=True) as target:
        for path in options.sources:
            print(f"{path}: {merge(target, path):,} episodes added or brought forward")
        blends = [line for name in sorted(names) for line in mark_blends(target, name)]
        print_sweeps(plain_console(), target, target.sweeps())
    if blends:
        raise InputError("\n".join(blends))
    return DONE
