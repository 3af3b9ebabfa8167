import sys
from typing import Literal

from pydantic import Field

from seatau_harness.cli.status import DONE, INCOMPLETE
from seatau_harness.common.errors import InputError
from seatau_harness.settings.base import Settings
from seatau_harness.settings.edition import EditionName


class DataFetchOptions(Settings):
    edition: EditionName = Field("seatau", description="SEATauBench, or tau2-bench 1.0.1")
    lid: Literal["bin", "ftz", "none"] | None = Field(
        None,
        description="The fastText model: the paper's (131 MB), the small one (1 MB), or none "
        "(default: bin, or ftz for the edition tau2)",
    )
    release_url: str | None = Field(
        None,
        description="A mirror that serves the repository's files by path. For the edition tau2, it "
        "serves COMMIT.tar.gz, or is the archive's own address "
        "(default: $SEATAU_RELEASE_URL, else GitHub)",
    )
    lid_url: str | None = Field(
        None,
        description="A mirror's folder that holds the model "
        "(default: $SEATAU_LID_URL, else fastText's own)",
    )


Options = DataFetchOptions


def run(options: DataFetchOptions) -> int:
    from seatau_harness.localization.fetching.fetch import fetch_model, fetch_release
    from seatau_harness.localization.fetching.fetch_upstream import fetch_upstream

    fetch, usual = (fetch_upstream, "ftz") if options.edition == "tau2" else (fetch_release, "bin")
    print(f"The benchmark is in {fetch(options.release_url)}")
    if (lid := options.lid or usual) == "none":
        return DONE
    try:
        print(f"The fastText model is {fetch_model(f'lid.176.{lid}', options.lid_url)}")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return INCOMPLETE
    return DONE
