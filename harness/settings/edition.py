"""The choice of an edition, for everything that plays a pack."""

from typing import Annotated, Literal

from pydantic import Field

from seatau_harness.common.names import AnyCase
from seatau_harness.settings.base import Section, Settings

EditionName = Annotated[Literal["seatau", "tau2"], AnyCase]


class EditionSettings(Settings):
    section = Section.MATRIX

    edition: EditionName | None = Field(
        None,
        description="Whose tools and rules to play by: SEATauBench's, or those of tau2-bench "
        "1.0.1 (default: what the pack is; a sweep that has begun keeps its own)",
    )
