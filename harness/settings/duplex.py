"""The timing of a full-duplex call, under tau2-bench's names."""

from typing import Annotated

from pydantic import Field

from seatau_harness.settings.base import Section, Settings

Seconds = Annotated[float, Field(ge=0, le=3600)]


class DuplexSettings(Settings):
    section = Section.DUPLEX

    tick_duration: float = Field(0.2, ge=0.02, le=1, description="Seconds in a tick")
    max_steps_seconds: int = Field(
        1200, ge=1, le=7200, description="Seconds on the line after which a call scores 0"
    )
    wait_to_respond_other: Seconds = Field(
        1, description="Seconds that the user waits after the agent's speech"
    )
    wait_to_respond_self: Seconds = Field(5, description="Seconds that it waits after its own")
    yield_when_interrupted: Seconds = Field(
        1, description="Seconds for which it talks on when the agent cuts in"
    )
    yield_when_interrupting: Seconds = Field(
        5, description="Seconds for which it talks on when it has cut in itself"
    )
    interruption_check_interval: Seconds = Field(
        2, description="Seconds between its decisions whether to cut in"
    )
    silence_annotation_threshold: Seconds = Field(
        4, description="Seconds of silence that it is told of"
    )
