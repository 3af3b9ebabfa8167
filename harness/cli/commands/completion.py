from typing import Annotated, Literal

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import Positional, Settings


class CompletionOptions(Settings):
    shell: Annotated[Literal["bash", "zsh", "tcsh"], Positional] = Field(
        description="bash, zsh or tcsh"
    )


Options = CompletionOptions


def run(options: CompletionOptions) -> int:
    from seatau_harness.cli.reference import completion_script

    print(completion_script(options.shell))
    return DONE
