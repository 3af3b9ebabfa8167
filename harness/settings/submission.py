"""What a submission to tau2-bench's leaderboard says that no store knows."""

from pydantic import Field

from seatau_harness.settings.base import Section, Settings, UserPath, from_environment


class SubmissionSettings(Settings):
    section = Section.SUBMISSION

    organization: str | None = Field(None, min_length=1, description="Who submits it")
    model_organization: str | None = Field(None, min_length=1, description="Who made the model")
    contact_email: str | None = Field(None, min_length=1, description="Where to reach you")
    custom: str | None = Field(
        None,
        min_length=1,
        description="Mark it `custom` for this reason, such as training on the benchmark's tasks",
    )
    data: UserPath | None = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack to check it against (default: the one that the sweep ran on)",
    )
