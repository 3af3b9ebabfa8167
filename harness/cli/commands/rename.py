import shlex

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import StoreSettings


class RenameOptions(StoreSettings):
    essentials = ("name", "contestant", "to")
    example = "rename --name pilot --contestant step-400 --to step-4000"

    name: str = Field(description="The sweep")
    contestant: str | None = Field(None, description="Rename this contestant of it, by its label")
    to: str = Field(min_length=1, max_length=200, description="The new name or label")


Options = RenameOptions


def run(options: RenameOptions) -> int:
    from seatau_harness.common.terminal import say
    from seatau_harness.common.wording import counted
    from seatau_harness.store.claims import changing
    from seatau_harness.studies.renaming import rename_contestant, rename_sweep

    name, label, new = options.name, options.contestant, options.to
    with changing(options.store, [name]) as store:
        if label is None:
            count, what, flag = rename_sweep(store, name, new), f"The sweep {name}", "--name"
        else:
            count = rename_contestant(store, name, label, new)
            what, flag = f"The contestant {label} of {name}", "--label"
    say(
        f"{what} is now {new} ({counted(count, 'episode')}).",
        f"To go on with it, give {flag} {shlex.quote(new)}. Nothing will be paid for again.",
    )
    return DONE
