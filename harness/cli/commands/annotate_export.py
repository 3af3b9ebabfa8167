from pathlib import Path

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.common.errors import InputError
from seatau_harness.settings.base import DataSettings, Names, UserPath


class AnnotateExportOptions(DataSettings):
    language: str = Field(description="The language to review")
    domains: Names = Field((), description="The domains to list (default: all)")
    task_split_name: str = Field("base", description="The split whose tasks are listed")
    reviewer: str = Field("", description="Who will review it; they may fill this in themselves")
    out: UserPath | None = Field(None, description="The workbook (default: annotation_CODE.xlsx)")
    overwrite: bool = Field(False, description="Replace the workbook if it exists")


Options = AnnotateExportOptions


def run(options: AnnotateExportOptions) -> int:
    from seatau_harness.authoring.annotate import export_workbook
    from seatau_harness.authoring.auditing import detector
    from seatau_harness.localization.fetching.locate import locate_pack

    pack = locate_pack(options.data, fetch=False)
    out = options.out or Path(f"annotation_{pack.language(options.language).code}.xlsx")
    if out.suffix.lower() != ".xlsx" or out.is_dir():
        raise InputError(f"--out {out} should be a file that ends in .xlsx.")
    if out.exists() and not options.overwrite:
        raise InputError(
            f"{out} exists, and may hold a review. Pass --overwrite, or another --out."
        )
    split, model = options.task_split_name, detector(options.lid_model)
    export_workbook(pack, options.language, options.domains, split, options.reviewer, out, model)
    return DONE
