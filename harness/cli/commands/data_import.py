"""`data import`."""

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
    from seatau_harness.common.terminal import say
    from seatau_harness.localization.fetching.importing import import_pack

    pack, notes = import_pack(options.source, options.to)
    say(*notes, f"Imported. Use it with --data {options.to}", "")
    print_check(check_pack(pack))
    return DONE
