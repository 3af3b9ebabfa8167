"""What `show`, `score` and `review` can be told. All three choose episodes in the same way."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seatau_harness.settings.base import (
    DataSettings,
    JsonObject,
    JsonSettings,
    Names,
    Positional,
    ReadSettings,
    Section,
    UserPath,
    from_environment,
)
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import ARGUMENTS, ReviewerSettings


class Filters(ReadSettings):
    """An episode has to pass every filter, and to fit any one of a filter's values."""

    section = Section.FILTERS

    episodes: Annotated[Names, Positional] = Field(
        (), description="Episode ids, or their first characters (default: all)"
    )
    failed: bool = Field(False, description="Only episodes that were played and did not pass")
    passed: bool = Field(False, description="Only episodes with reward 1")
    cells: Names = Field((), description="Only these cells, as in l2_domain/retail/th")
    scenarios: Names = Field((), description="Only these scenarios")
    domains: Names = Field((), description="Only these domains")
    languages: Names = Field((), description="Only these languages, by code or name")
    tool_mixes: Names = Field((), description="Only these tool mixes")
    task_ids: Names = Field((), description="Only these tasks")
    trials: Names = Field((), description="Only these trials, counted from 0")
    contestants: Names = Field((), description="Only these contestants, by label or model")
    user_llm: Names = Field((), description="Only episodes with these user models")
    user: Names = Field((), description="Only episodes with these user strategies")
    personas: Names = Field((), description="Only episodes with these personas")
    channels: Names = Field((), description="Only episodes over these channels")
    status: Names = Field((), description="Only these of: scored, unscored, failed, pending")
    termination: Names = Field((), description="Only these endings, such as max_steps")
    modes: Names = Field((), description="Only these failure modes, such as wrong_argument")
    tools: Names = Field(
        (), description="Only failures that are put down to these tools, or to TOOL.ARGUMENT"
    )
    called: Names = Field((), description="Only episodes in which these tools were called")
    warnings: Names = Field((), description="Only episodes with these warnings, such as cut_off")
    user_checks: Names = Field((), description="Only episodes whose user failed these checks")
    tags: Names = Field((), description="Only episodes whose reviews have these tags")
    drifted: bool = Field(False, description="Only episodes where the agent left its language")
    regressed: bool = Field(False, description="Only failures whose task passed in English")
    phrase: str | None = Field(None, min_length=1, description="Only episodes that hold this text")
    limit: int | None = Field(None, gt=0, description="Only the first N that match")

    @property
    def narrows(self) -> bool:
        """Whether any filter but `name` is given."""
        names = Filters.model_fields.keys() - ReadSettings.model_fields.keys()
        return any(getattr(self, name) for name in names)

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.failed and self.passed:
            raise ValueError("Give --failed or --passed, not both.")
        return self


class ShowSettings(JsonSettings, Filters):
    essentials = ("failed", "each", "long")
    example = "show --failed --cells l2_domain/airline/th --limit 1"

    each: bool = Field(False, description="Print each episode that matches, not a list of them")
    long: bool = Field(False, description="Cut no tool result, value or list short")
    as_task: bool = Field(False, description="Print the episode as a task to edit, in YAML")


class ScoreSettings(CallSettings, DataSettings, Filters):
    section = Section.SCORING
    essentials = ("name", "judge_llm", "dry_run")
    example = "score --domains retail --dry-run"

    stage: Literal["all", "languages"] = Field(
        "all", description="`languages` leaves rewards as they are, and needs no pack"
    )
    tasks: Literal["stored", "pack"] = Field(
        "stored", description="Score against the task as it was played, or the pack's of that id"
    )
    nl_assertions: bool = Field(True, description="Count NL assertions where the task does")
    judge_llm: str | None = Field(
        None,
        min_length=1,
        description="Judge again with this model (default: keep the stored verdicts, and ask the "
        "sweep's judge for missing ones)",
    )
    judge_llm_args: Annotated[JsonObject, Section.MODELS] = Field(
        {}, description=f"The judge's {ARGUMENTS}"
    )
    judge_api_base: Annotated[str | None, Section.MODELS] = Field(
        None, description="The judge's endpoint"
    )
    published: bool = Field(False, description="Put an imported file's own rewards and checks back")
    dry_run: bool = Field(False, description="List what would change; store and call nothing")

    @property
    def judges_again(self) -> bool:
        return bool(self.judge_llm or self.judge_llm_args)

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.judge_llm and not self.nl_assertions:
            raise ValueError("--no-nl-assertions leaves nothing for --judge-llm to judge.")
        changes_rewards = self.judges_again or self.tasks == "pack" or not self.nl_assertions
        if self.published and (changes_rewards or self.stage == "languages"):
            raise ValueError("--published takes no judge, tasks or stage.")
        if self.stage == "languages" and changes_rewards:
            raise ValueError("--stage languages leaves rewards alone: it takes no judge or tasks.")
        return self


class ReviewSettings(CallSettings, ReviewerSettings, Filters):
    section = Section.REVIEW
    essentials = ("name", "mode", "review_llm", "budget", "dry_run")
    example = "review --mode user --languages th --dry-run"

    mode: Literal["full", "user", "attribution", "language"] = Field(
        "full",
        description="Both sides' errors, the user's alone, whose fault failures are, or the "
        "agent's politeness, register and fluency",
    )
    attribution: bool = Field(True, description="In mode full, also ask whose fault a failure is")
    data: Annotated[UserPath | None, Section.FILES] = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack whose prompts are used (default: the sweep's, else $SEATAU_DATA)",
    )
    dry_run: bool = Field(False, description="Count the calls and estimate their cost; make none")
