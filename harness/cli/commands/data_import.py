from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import Positional, Settings, UserPath


class DataImportOptions(Settings):
    source: Annotated[UserPath, Positional] = Field(
        description="A checkout of SEATauBench or tau2-bench, or an archive of one or of a pack"
    )
    to: UserPath = Field(description="The new pack's folder")


Options = DataImportOptions


def run(options: DataImportOptions) -> int:
    from seatau_harness.authoring.pack_check import check_pack
    from seatau_harness.authoring.pack_summary import print_check
    from seatau_harness.common.errors import InputError
    from seatau_harness.common.terminal import say
    from seatau_harness.common.wording import listed
    from seatau_harness.localization.fetching.importing import import_pack
    from seatau_harness.localization.packs.pack import Pack

    def refuse_if_nothing_runs(pack: Pack, notes: list[str]) -> None:
        if not (checked := check_pack(pack)).tasks:
            reasons = list(dict.fromkeys([*checked.problems.values(), *notes]))
            raise InputError(listed(f"No cell of {options.source} can run:", reasons))

    pack, notes = import_pack(options.source, options.to, refuse_if_nothing_runs)
    say(*notes, f"Imported. Use it with --data {options.to}", "")
    print_check(check_pack(pack))
    return DONE
