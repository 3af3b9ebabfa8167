from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import UserPath
from seatau_harness.settings.episodes import Filters
from seatau_harness.settings.submission import SubmissionSettings

Format = Literal["parquet", "csv", "jsonl", "tau2", "chat", "submission"]


class ExportOptions(SubmissionSettings, Filters):
    essentials = ("format", "out")

    format: Annotated[Format, BeforeValidator(str.lower)] = Field(
        "parquet",
        description="Five tables, a `results.json` for each run, chats to train on, or the folder "
        "for tau2-bench's leaderboard",
    )
    out: UserPath = Field(Path("export"), description="The folder to write to (default: export)")
    data: UserPath | None = Field(
        None, description="For chats: the pack that was played, if it has moved"
    )
    greeting: bool = Field(
        True, description="For chats: keep what comes before the user's first message"
    )


Options = ExportOptions


def run(options: ExportOptions) -> int:
    from seatau_harness.common.terminal import say
    from seatau_harness.results.reader import Results

    with Results(options.store, options) as results, results.snapshot():
        results.require_match()
        if options.format == "submission":
            from seatau_harness.interchange.submission import export_submissions

            lines = export_submissions(results, options.out, options)
        else:
            from seatau_harness.interchange.export import export

            lines = export(results, options.format, options.out, options.data, options.greeting)
        for line in lines:
            say(line)
    return DONE
