from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import BAD_INPUT, DONE
from seatau_harness.settings.base import Names, Positional, Settings, UserPath, from_environment
from seatau_harness.settings.edition import EditionName


class DataCheckOptions(Settings):
    pack: Annotated[UserPath | None, Positional] = Field(None, description="The same as --data")
    data: UserPath | None = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack: a folder, an archive, a checkout, or `starter` "
        "(default: $SEATAU_DATA, else the fetched release)",
    )
    edition: EditionName | None = Field(
        None, description="The edition to check it under (default: what the pack is)"
    )
    domains: Names = Field((), description="Only these domains. Name your own as module:OBJECT")
    strict: bool = Field(False, description="Exit with 2 if any cell cannot run, not only if all")


Options = DataCheckOptions


def run(options: DataCheckOptions) -> int:
    from seatau_harness.authoring.pack_check import check_pack
    from seatau_harness.authoring.pack_summary import print_check
    from seatau_harness.localization.fetching.locate import locate_pack

    pack = locate_pack(options.pack or options.data, fetch=False, edition=options.edition)
    checked = check_pack(pack, options.domains)
    print_check(checked)
    is_unsound = any(proof.problems for proof in checked.proofs.values())
    return (
        BAD_INPUT
        if is_unsound or not checked.tasks or (options.strict and checked.problems)
        else DONE
    )
