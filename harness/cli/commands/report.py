from pathlib import Path
from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.settings.base import FileOnly, Names, Section, UserPath, from_environment
from seatau_harness.settings.episodes import Filters


class ReportOptions(Filters):
    section = Section.FILES
    essentials = ("name", "out")
    example = "report --name demo --contestants scripted/drifting --languages en th"

    out: UserPath | None = Field(
        None, description="The folder to write (default: beside the store or the cell table)"
    )
    data: UserPath | None = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack, for the audit, if it is no longer where the sweep found it "
        "(default: $SEATAU_DATA)",
    )
    cells: Names = Field(
        (),
        description="Only these cells, as in l2_domain/retail/th. Or a CSV table like "
        "experiments.csv, to report on in place of a store",
    )
    table: Annotated[UserPath | None, FileOnly] = None  # `cells`, where that is a file
    footers: bool = Field(
        True, description="Print caveats and conditions under each figure; the simulated mark stays"
    )


Options = ReportOptions


def load(flags: Json) -> ReportOptions:
    match flags.get("cells"):
        case [word] if Path(word).suffix or Path(word).exists() or word.count("/") < 2:
            flags = flags | {"cells": (), "table": word}
    return ReportOptions.parse(flags)


def run(options: ReportOptions) -> int:
    from seatau_harness.analysis.report import PAGE, default_folder, report_cells, report_store
    from seatau_harness.localization.fetching.locate import locate_pack
    from seatau_harness.reports.terminal.tables import print_summary

    out = options.out or default_folder(options.table or options.store, options.name)
    if options.table:
        if extra := sorted(options.model_fields_set - {"cells", "table", "out", "footers"}):
            flag = "episode ids" if extra[0] == "episodes" else f"--{extra[0].replace('_', '-')}"
            raise InputError(f"--cells reads no store and no pack, so it takes no {flag}.")
        results = report_cells(options.table, out, footers=options.footers)
    else:
        pack = locate_pack(options.data, fetch=False) if options.data else None
        results = report_store(
            options.store, options.name, out, pack, options, footers=options.footers
        )
    print_summary(results, out / PAGE)
    return DONE
