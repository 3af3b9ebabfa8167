from pathlib import Path
from typing import Annotated

from pydantic import Field

from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import Positional, Settings, UserPath


class DomainNewOptions(Settings):
    example = "domain new bank --language th --out my-bank"

    name: Annotated[str, Positional] = Field(description="The domain's name, such as bank")
    language: str = Field("en", description="The language that you write it in")
    out: UserPath | None = Field(None, description="The folder to write it to (default: NAME)")


Options = DomainNewOptions


def run(options: DomainNewOptions) -> int:
    from seatau_harness.authoring.new_domain import new_domain

    print(*new_domain(options.name, options.language, options.out or Path(options.name)), sep="\n")
    return DONE
