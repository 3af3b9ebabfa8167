"""The flags of `tau2 run`, with its defaults."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from seatau_harness.settings.base import (
    DataSettings,
    JsonObject,
    Names,
    Section,
    Settings,
    UserPath,
    from_environment,
)
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.duplex import DuplexSettings
from seatau_harness.settings.edition import EditionSettings
from seatau_harness.settings.models import (
    ARGUMENTS,
    DEFAULT_USER,
    JudgeSettings,
    ReviewerSettings,
    ReviewMode,
    UserSettings,
)
from seatau_harness.settings.retrieval import RetrievalSettings
from seatau_harness.settings.speech import SpeechSettings
from seatau_harness.settings.sweep import RuleSettings

Word = Annotated[str, Field(min_length=1, max_length=200)]
RUN_STORE = "seatau.db"


def simulations_folder() -> Path:
    return Path(os.environ.get("TAU2_DATA_DIR") or "data", "simulations")


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [pair.partition("=") for pair in value.split(",") if pair.strip()]
    if not all(name.strip() and number for name, _, number in pairs):
        raise ValueError("should be written like openai=8,anthropic=4")
    return {name.strip(): number for name, _, number in pairs}


class CellSettings(EditionSettings):
    section = Section.MATRIX

    domain: Word = Field(
        description="airline, retail, telecom, telecom-workflow or banking_knowledge"
    )
    seatau_scenario: Word | None = Field(
        None, description="english, l2_interaction, l2_tools, l2_tools_mix or l2_domain"
    )
    lang_id: Word | None = Field(
        None, description="The language. With no scenario or components, all is in it"
    )
    lang_components: Names = Field(
        (),
        description="user_system, agent_system, greeting, tools, tool_mix, policy, db, tasks, "
        "context or all",
    )
    tool_mix_config: Word | None = Field(None, description="The mix, for the component tool_mix")
    task_set_name: Word | None = Field(
        None, description="The domain's own, or one of its splits, as in telecom_small"
    )
    task_split_name: str = Field("base", description="The split of tasks")
    task_ids: Names = Field((), description="Only these tasks")
    num_tasks: int | None = Field(None, gt=0, description="Only the first N tasks")
    num_trials: int = Field(1, gt=0, description="Trials of each task")
    seed: int = Field(300, description="Gives the trials' seeds")


class RunAgentSettings(Settings):
    section = Section.MODELS

    agent: Word = Field("llm_agent", description="llm_agent, llm_agent_gt, llm_agent_solo, ...")
    agent_llm: Word = Field(DEFAULT_USER, description="The agent's model")
    agent_llm_args: JsonObject = Field({}, description=f"The agent's {ARGUMENTS}")
    agent_api_base: str | None = Field(None, description="The agent's endpoint")
    user: Word = Field("user_simulator", description="user_simulator, dummy_user, ...")


class AudioNativeSettings(DuplexSettings, SpeechSettings):
    section = Section.SPEECH

    audio_native: bool = Field(False, description="Play full-duplex calls, as --channels duplex")
    audio_native_provider: Word = Field("openai", description="Only openai: see --agent-api-base")
    audio_native_model: Word = Field("gpt-realtime-1.5", description="The agent's model in a call")
    reasoning_effort: Word | None = Field(None, description="That model's reasoning effort")


class OutputSettings(Settings):
    section = Section.FILES

    save_to: Word | None = Field(
        None,
        description="Write data/simulations/NAME/results.json, and resume it if it is there "
        "(default: the time, domain, language and models)",
    )
    auto_resume: bool = Field(False, description="Changes nothing: a run resumes without asking")
    auto_review: Annotated[bool, Section.REVIEW] = Field(
        False, description="Have a model tag the errors in each conversation"
    )
    review_mode: Annotated[ReviewMode, Section.REVIEW] = Field(
        "full", description="Review both sides, or the user alone"
    )


class RunSettings(
    AudioNativeSettings,
    CallSettings,
    RuleSettings,
    RetrievalSettings,
    ReviewerSettings,
    JudgeSettings,
    UserSettings,
    DataSettings,
    OutputSettings,
    RunAgentSettings,
    CellSettings,
):
    essentials = ("domain", "seatau_scenario", "lang_id", "agent_llm", "num_tasks", "save_to")
    example = (
        "run --domain retail --seatau-scenario l2_domain --lang-id vi \\\n"
        "    --agent-llm openrouter/openai/gpt-5.4-mini --num-tasks 5"
    )

    store: UserPath | None = Field(
        default_factory=from_environment("SEATAU_STORE"),
        description="The SQLite store (default: $SEATAU_STORE, else seatau.db beside results.json)",
    )
    max_concurrency: int = Field(3, gt=0, description="Conversations alive at once, a worker")
    workers: Annotated[int, Section.LIMITS] = Field(
        1, ge=0, le=1024, description="Processes to run on"
    )
    provider_limit: Annotated[
        dict[str, Annotated[int, Field(gt=0)]], BeforeValidator(_pairs), Section.LIMITS
    ] = Field({}, description="Calls open at once for single providers, as in openai=8,gemini=4")
    max_retries: int = Field(3, ge=0, description="Further attempts after a provider's failure")
    cache: bool = Field(False, description="Reuse the replies that other sweeps in the store got")
