from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import UserPath
from seatau_harness.settings.episodes import Filters


class Options(Filters):
    format: Annotated[Literal["parquet", "csv", "jsonl", "tau2"], BeforeValidator(str.lower)] = (
        Field("parquet", description="Five tables, or a `results.json` for each run")
    )
    out: UserPath = Field(Path("export"), description="The folder to write to (default: export)")


def run(options: Options) -> int:
    from seatau_harness.analysis.select import chosen_ids
    from seatau_harness.common.terminal import say
    from seatau_harness.interchange.export import export

    for line in export(
        options.store, options.name, options.format, options.out, chosen_ids(options)
    ):
        say(line)
    return DONE
