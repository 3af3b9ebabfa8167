from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import DataSettings, Names, Positional, UserPath


class AnnotateImportOptions(DataSettings):
    workbooks: Annotated[tuple[UserPath, ...], Positional] = Field(
        min_length=1, description="Workbooks of one language: ours, or the reference's"
    )
    out: UserPath = Field(description="A new folder, for the reviewed pack")
    domains: Names = Field((), description="The workbooks' domains (default: all installed ones)")
    reviewer: tuple[str, ...] = Field(
        (), description="Who reviewed each workbook (default: the name on its first sheet)"
    )
    prefer: tuple[str, ...] = Field((), description="Whose word settles a conflict, in order")
    list_all: bool = Field(False, description="List every disagreement with the pack")


Options = AnnotateImportOptions


def run(options: AnnotateImportOptions) -> int:
    from seatau_harness.authoring.annotate import import_workbooks
    from seatau_harness.authoring.auditing import detector, print_audit
    from seatau_harness.localization.fetching.locate import locate_pack

    model = detector(options.lid_model)
    imported = import_workbooks(
        locate_pack(options.data, fetch=False),
        options.workbooks,
        options.reviewer,
        options.prefer,
        options.out,
        domains=options.domains,
        list_all=options.list_all,
    )
    if imported.domains:
        print_audit(options.out, imported.code, imported.domains, model)
    return DONE
