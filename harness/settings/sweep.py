"""Everything that `sweep` can be told."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from seatau_harness.common.names import AnyCase
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.settings.base import (
    BothWays,
    DataSettings,
    FileOnly,
    JsonObject,
    LastWins,
    Names,
    Section,
    Settings,
    StoreSettings,
)
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.duplex import DuplexSettings
from seatau_harness.settings.edition import EditionSettings
from seatau_harness.settings.models import (
    ARGUMENTS,
    DEFAULT_USER,
    ContestantSettings,
    JudgeSettings,
    Model,
    ReviewerSettings,
    ReviewMode,
    UserCallSettings,
)
from seatau_harness.settings.outside import OutsideAgentSettings
from seatau_harness.settings.parts import Part
from seatau_harness.settings.retrieval import RetrievalSettings
from seatau_harness.settings.speech import SpeechSettings


class MatrixSettings(EditionSettings):
    section = Section.MATRIX

    scenarios: Names = Field(
        (), description="english (or source), l2_interaction, l2_tools, l2_domain (default: all)"
    )
    domains: Names = Field(
        (),
        description="airline, retail, telecom, telecom-workflow, banking_knowledge, or your own as "
        "module:OBJECT (default: the first three)",
    )
    languages: Names = Field(
        (), description="Codes or names (default: the pack's second languages)"
    )
    tool_mixes: Names = Field((), description="Mixes to add to l2_tools")
    lang_components: Names = Field((), description="Components to use in place of the scenario's")
    sound_scoring: Annotated[bool, Section.RULES] = Field(
        True, description="Score your own domain soundly, and not with the benchmark's quirks"
    )
    task_split_name: str = Field("base", description="The split of tasks")
    task_ids: Names = Field((), description="Only these tasks")
    num_tasks: int | None = Field(None, gt=0, description="Only the first N tasks of each cell")
    sample: int | None = Field(
        None, gt=0, description="N tasks of each domain, drawn evenly from the kinds of task"
    )
    num_trials: int = Field(1, gt=0, le=10_000, description="Trials of each task")
    seed: int = Field(
        300, description="Gives the trials' seeds, the sample and the order of the tasks"
    )
    parts: Annotated[tuple[Part, ...], FileOnly] = Field(
        (), description="Several matrices, where one cannot say what to run"
    )

    @model_validator(mode="after")
    def _chooses_tasks_one_way(self) -> Self:
        if (self.sample and self.num_tasks) or any(p.sample and p.num_tasks for p in self.parts):
            raise ValueError("Give --sample or --num-tasks, not both.")
        return self


class RaceSettings(Settings):
    section = Section.MATRIX

    race: Annotated[bool, BothWays] = Field(
        False, description="Play in rounds, and drop each contestant once it is shown to be worse"
    )
    race_margin: float = Field(
        0.05, ge=0, lt=1, description="End the race once those left are this close in pass^1"
    )


class AgentSettings(Settings):
    section = Section.MODELS

    agent_llm: Names = Field((), description="The models to measure, by their LiteLLM names")
    agent_llm_args: JsonObject = Field({}, description=f"The agents' {ARGUMENTS}")
    agent_api_base: str | None = Field(None, description="The agents' endpoint")
    agent: Names = Field(
        ("llm_agent",),
        min_length=1,
        description="Agent strategies: llm_agent (or tool-calling), llm_agent_gt, llm_agent_solo, "
        "act, react, or module:Class. Or your own agent, as module:async_function",
    )
    label: str | None = Field(
        None,
        min_length=1,
        coerce_numbers_to_str=True,
        description="The contestant's name in reports, if there is only one",
    )
    revision: str | None = Field(
        None,
        min_length=1,
        coerce_numbers_to_str=True,
        description="Tells this checkpoint or version from others that are served under one name",
    )
    agents: Annotated[tuple[ContestantSettings, ...], FileOnly] = Field(
        (), description="Contestants, each with its own label, arguments and endpoint"
    )


class UserAxisSettings(UserCallSettings):
    """A sweep's users: each model, with each strategy, persona and channel."""

    section = Section.MODELS

    # A script that overrides an earlier --user-llm must not pay for both.
    user_llm: Annotated[Names, LastWins] = Field(
        (DEFAULT_USER,), min_length=1, description="The simulated user's models"
    )
    users: Annotated[tuple[Model, ...], FileOnly] = Field(
        (), description="The user's models, each with its own arguments and endpoint"
    )
    user: Names = Field(
        ("llm",),
        min_length=1,
        description="User strategies: llm, react, verify, reflection, or module:Class",
    )
    personas: Names = Field(
        (PLAIN,),
        min_length=1,
        description="How the user writes: plain, mixing, casual, terse, impatient, or a pack's own",
    )

    @property
    def user_models(self) -> list[Model]:
        """The models of the flag and of the tables. With tables, there is no default model."""
        names = self.user_llm if "user_llm" in self.model_fields_set or not self.users else ()
        given = [*(Model(model=name) for name in names), *self.users]
        return [
            one.model_copy(
                update={
                    "args": self.user_llm_args | one.args,
                    "api_base": one.api_base or self.user_api_base,
                }
            )
            for one in {one.model: one for one in given}.values()
        ]

    @field_validator("users")
    @classmethod
    def _each_model_once(cls, users: tuple[Model, ...]) -> tuple[Model, ...]:
        if len({one.model for one in users}) < len(users):
            raise ValueError("a user is known by its model, so two tables cannot name the same one")
        return users


class RuleSettings(Settings):
    section = Section.RULES

    max_steps: int = Field(200, gt=0, description="Steps after which a conversation scores 0")
    max_errors: int = Field(10, gt=0, description="Failed tool calls after which it scores 0")
    enforce_communication_protocol: bool = Field(
        False, description="End a conversation at a message with both text and a tool call"
    )
    model_fault_retries: int = Field(
        0, ge=0, description="Further draws after a malformed reply of the agent"
    )
    carry_reasoning: bool = Field(True, description="Send a model's reasoning back to it")
    protocol: Annotated[Literal["reference", "repaired"], AnyCase] = Field(
        "reference", description="`repaired` removes the confounds that a harness can"
    )
    repairs: Names = Field((), description="Single repairs to add to the reference protocol")


class ClusterSettings(Settings):
    section = Section.CLUSTERS

    workers: int = Field(1, gt=0, le=1024, description="Processes, or Ray actors, to run on")
    ray: str | None = Field(None, description="The address of a Ray cluster to run the workers on")
    only: Names = Field((), description="Run only the contestants with these labels for now")
    shard: str | None = Field(None, description="Run part I of N of the tasks, as in 1/4")
    defer_judge: Annotated[bool, BothWays] = Field(
        False, description="Leave judging to a later run"
    )

    @field_validator("shard")
    @classmethod
    def _part_of_whole(cls, shard: str | None) -> str | None:
        if shard is not None:
            parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard)
            if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
                raise ValueError("should be I/N with I from 1 to N, such as 1/4")
        return shard


class SweepSettings(
    ClusterSettings,
    CallSettings,
    RuleSettings,
    ReviewerSettings,
    JudgeSettings,
    OutsideAgentSettings,
    DuplexSettings,
    SpeechSettings,
    UserAxisSettings,
    AgentSettings,
    RetrievalSettings,
    RaceSettings,
    MatrixSettings,
    StoreSettings,
    DataSettings,
):
    """A sweep. Each field is a flag of `seatau-harness sweep` and a key of its TOML file."""

    essentials = (
        "agent_llm", "domains", "languages", "sample", "num_trials", "name", "budget", "dry_run",
    )  # fmt: skip
    example = (
        "sweep --agent-llm openrouter/openai/gpt-5.4-mini \\\n"
        "    --domains retail --languages th vi --sample 10 --name pilot --budget 20"
    )

    name: str = Field(
        "default",
        min_length=1,
        max_length=200,
        coerce_numbers_to_str=True,
        description="The sweep's name in the store (default: the preset's or file's, else default)",
    )
    review: Annotated[bool, Section.REVIEW, BothWays] = Field(
        False, description="Have a model tag the errors in each conversation"
    )
    review_mode: Annotated[ReviewMode, Section.REVIEW] = Field(
        "full", description="Review both sides, or the user alone"
    )
    report: Annotated[bool, Section.FILES] = Field(
        True, description="Write the report beside the store at the end"
    )
    fail_under: Annotated[float | None, Section.FILES] = Field(
        None,
        ge=0,
        le=1,
        exclude=True,
        description="Exit with 4 unless the sweep is complete and each contestant's mean pass^1 "
        "over its cells is at least this, such as 0.6",
    )
    dry_run: bool = Field(False, description="Print the matrix and an estimate; call no model")

    @property
    def own_budget(self) -> float | None:
        """Shards cannot see each other's spending, so each gets an equal part."""
        return self.budget and self.budget / int((self.shard or "1/1").partition("/")[2])

    @model_validator(mode="after")
    def _can_race(self) -> Self:
        if self.race and self.shard:
            raise ValueError("A race has to see every task, so it takes --workers but no --shard.")
        if self.race and self.defer_judge:
            raise ValueError("A race needs its scores as it goes, so it cannot --defer-judge.")
        return self

    @model_validator(mode="after")
    def _has_an_agent(self) -> Self:
        if not self.agent_llm and not self.agents:
            raise ValueError(
                "Name the models to measure with --agent-llm, or in [[agents]] tables of a "
                "settings file, or your own agent with --agent or --agent-url. "
                "`seatau-harness sweep demo` needs none."
            )
        return self
