"""`data fetch`."""

import sys
from typing import Literal

from pydantic import Field

from seatau_harness.cli.status import DONE, INCOMPLETE
from seatau_harness.common.errors import InputError
from seatau_harness.settings.base import Settings


class Options(Settings):
    lid: Literal["bin", "ftz", "none"] = Field(
        "bin", description="The fastText model: the paper's (131 MB), the small one (1 MB), or none"
    )
    release_url: str | None = Field(
        None,
        description="A mirror that serves the repository's files by path "
        "(default: $SEATAU_RELEASE_URL, else GitHub)",
    )
    lid_url: str | None = Field(
        None,
        description="A mirror's folder that holds the model "
        "(default: $SEATAU_LID_URL, else fastText's own)",
    )


def run(options: Options) -> int:
    from seatau_harness.datasets.fetch import fetch_model, fetch_release

    print(f"The benchmark is in {fetch_release(options.release_url)}")
    if options.lid == "none":
        return DONE
    try:
        print(f"The fastText model is {fetch_model(f'lid.176.{options.lid}', options.lid_url)}")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return INCOMPLETE
    return DONE
