from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import Positional, StoreSettings, UserPath
from seatau_harness.settings.edition import EditionName

Word = Annotated[str, Field(min_length=1, max_length=200)]


class ImportOptions(StoreSettings):
    paths: Annotated[tuple[UserPath, ...], Positional] = Field(
        description="Result files, folders of them, or zip or tar archives"
    )
    name: Word = Field("imported", description="The sweep to add them to")
    label: Word | None = Field(
        None, description="The contestant's name in reports (default: its model's)"
    )
    agent_llm: Word | None = Field(
        None, description="The agent's model, for files that do not hold it, such as tau-bench's"
    )
    domain: Word | None = Field(
        None, description="The domain of tau-bench files (default: from their policy or name)"
    )
    edition: EditionName | None = Field(
        None, description="Whose tools made tau2 files (default: recognised from each file)"
    )


Options = ImportOptions


def run(options: ImportOptions) -> int:
    from seatau_harness.common.terminal import say
    from seatau_harness.interchange.importing import import_results
    from seatau_harness.interchange.runs import Hints

    hints = Hints(options.domain, options.agent_llm, options.label, options.edition)
    for line in import_results(options.paths, options.store, options.name, hints):
        say(line)
    return DONE
