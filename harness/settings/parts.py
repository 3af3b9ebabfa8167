"""A sweep whose matrix is no single product of cells, tasks, trials and contestants."""

from pydantic import Field

from seatau_harness.common.user_profile import PLAIN, TEXT
from seatau_harness.settings.base import Names, Settings
from seatau_harness.settings.speech import Channels


class Part(Settings):
    """A `[[parts]]` table. What it leaves out is taken from the top of the file."""

    scenarios: Names = ()
    domains: Names = ()
    languages: Names = ()
    tool_mixes: Names = ()
    task_split_name: str = "base"
    task_ids: Names = ()
    num_tasks: int | None = Field(None, gt=0)
    sample: int | None = Field(None, gt=0)
    num_trials: int = Field(1, gt=0, le=10_000)
    user: Names = Field(("llm",), min_length=1)
    personas: Names = Field((PLAIN,), min_length=1)
    channels: Channels = Field((TEXT,), min_length=1)
    user_llm: Names = Field((), description="Those of the sweep's user models that play it")
    contestants: Names = Field((), description="The labels of those that play it (default: all)")
