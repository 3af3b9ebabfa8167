"""`data check`."""

from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import BAD_INPUT, DONE
from seatau_harness.settings.base import Positional, Settings, UserPath, from_environment


class Options(Settings):
    pack: Annotated[UserPath | None, Positional] = Field(None, description="The same as --data")
    data: UserPath | None = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack: a folder, an archive, a SEATauBench checkout, or `starter` "
        "(default: $SEATAU_DATA, else the fetched release)",
    )
    strict: bool = Field(False, description="Exit with 2 if any cell cannot run, not only if all")


def run(options: Options) -> int:
    from seatau_harness.datasets.check import check_pack
    from seatau_harness.datasets.locate import locate_pack
    from seatau_harness.datasets.summary import print_check

    checked = check_pack(locate_pack(options.pack or options.data, fetch=False))
    print_check(checked)
    return BAD_INPUT if not checked.tasks or (options.strict and checked.problems) else DONE
