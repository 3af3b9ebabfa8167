from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.common.errors import InputError
from seatau_harness.settings.base import ReadSettings, UserPath, from_environment


class Options(ReadSettings):
    out: UserPath | None = Field(
        None, description="The folder to write (default: beside the store or the cell table)"
    )
    data: UserPath | None = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack, for the audit, if it is no longer where the sweep found it "
        "(default: $SEATAU_DATA)",
    )
    cells: UserPath | None = Field(
        None, description="Report on a CSV table like experiments.csv, in place of a store"
    )


def run(options: Options) -> int:
    from seatau_harness.analysis.report import PAGE, default_folder, report_cells, report_store
    from seatau_harness.datasets.locate import locate_pack
    from seatau_harness.reports.terminal import print_summary

    out = options.out or default_folder(options.cells or options.store, options.name)
    if options.cells:
        if extra := sorted(options.model_fields_set & {"store", "name", "data"}):
            raise InputError(f"--cells reads no store and no pack, so it takes no --{extra[0]}.")
        results = report_cells(options.cells, out)
    else:
        pack = locate_pack(options.data, fetch=False) if options.data else None
        results = report_store(options.store, options.name, out, pack)
    print_summary(results, out / PAGE)
    return DONE
