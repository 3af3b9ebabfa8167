"""The shape of tau2's `results.json`. What we read is checked, and anything else is carried along.

Under the key `seatau_harness`, which tau2 ignores, our exports add what it has no place for.
"""

import math
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from seatau_harness.common.jsontext import Json, well_formed
from seatau_harness.common.names import AnyCase
from seatau_harness.common.user_profile import PLAIN, TEXT
from seatau_harness.domains.messages import Side, Termination
from seatau_harness.domains.tasks import Action, Assertion, Task
from seatau_harness.localization.packs.task_file import task_id
from seatau_harness.metrics.rewards.score import Fault

OURS = "seatau_harness"
MOST_TRIALS = 1000
_YEAR_3000 = 32_503_680_000


def _name(value: Any) -> Any:
    text = task_id(value)
    return well_formed(text) if text else value


def _known(number: float | None) -> float | None:
    """pandas writes NaN for a missing number."""
    return number if number is not None and math.isfinite(number) else None


def _wrapped(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Name = Annotated[str, Field(min_length=1, max_length=2000), BeforeValidator(_name)]
Code = Annotated[Name, AnyCase]
Whole = Annotated[int, Field(gt=-(1 << 63), lt=1 << 63)]
Count = Annotated[int, Field(ge=0, lt=1 << 40)]
Trial = Annotated[int, Field(ge=0, lt=MOST_TRIALS)]
Amount = Annotated[float | None, AfterValidator(_known)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Tags = Annotated[list[str] | None, BeforeValidator(_wrapped)]


class Tau2Shape(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    def written(self, *, without: set[str] | None = None) -> Json:
        """With the keys that the file had, and no others."""
        return self.model_dump(exclude_unset=True, exclude=without)


class Tau2ToolCall(Tau2Shape):
    name: str
    arguments: Json
    id: str | None = None
    requestor: Side = "assistant"


class Tau2Usage(Tau2Shape):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None


class Tau2Message(Tau2Shape):
    role: Annotated[Literal["assistant", "user", "tool"], AnyCase]
    content: str | None = None
    tool_calls: list[Tau2ToolCall] | None = None
    id: str = ""
    requestor: Side | None = None
    error: bool | None = None
    cost: Amount = None
    usage: Tau2Usage | None = None
    generation_time_seconds: Amount = None

    def completed(self) -> Json:
        """Some files have no error flags on their tool results: there, the text tells."""
        fields = self.written(without={"raw_data"})
        if self.role != "tool":
            return fields
        failed = (self.content or "").startswith(("Error", "Unknown action"))
        return fields | {"id": self.id, "error": failed if self.error is None else self.error}


class DatabaseCheck(Tau2Shape):
    db_match: bool


class AssertionCheck(Tau2Shape):
    env_assertion: Assertion
    met: bool


class ActionCheck(Tau2Shape):
    action: Action
    action_match: bool
    tool_type: str | None = None


class SaidCheck(Tau2Shape):
    info: Annotated[str, BeforeValidator(_name)]
    met: bool


class Tau2Verdict(Tau2Shape):
    nl_assertion: str
    met: bool
    justification: str | None = None


class LanguageCheck(Tau2Shape):
    expected_language: str
    assistant_turn_count: Count
    correct_turn_count: Count
    score: Share | None = None
    incorrect_turn_indices: list[int] | None = None


class RewardNotes(Tau2Shape):
    language_correctness: LanguageCheck | None = None


class RewardInfo(Tau2Shape):
    reward: Share
    db_check: DatabaseCheck | None = None
    env_assertions: list[AssertionCheck] | None = None
    action_checks: list[ActionCheck] | None = None
    communicate_checks: list[SaidCheck] | None = None
    nl_assertions: list[Tau2Verdict] | None = None
    reward_basis: list[str] | None = None
    reward_breakdown: dict[str, float] | None = None
    info: RewardNotes | None = None


class ReviewError(Tau2Shape):
    source: str | None = None
    severity: str | None = None
    turn_idx: Whole | None = None
    error_tags: Tags = None
    raw_tags: Tags = None
    raw_severity: str | None = None
    reasoning: str = ""
    correct_behavior: str | None = None


class Tau2Review(Tau2Shape):
    summary: str | None = None
    errors: list[ReviewError] = []
    has_errors: bool | None = None

    @property
    def is_placeholder(self) -> bool:
        """tau2 stores a reply that it could not read as one error, in a review marked clean."""
        return self.has_errors is False and bool(self.errors)


class Authentication(Tau2Shape):
    status: str
    reasoning: str | None = None


class Difference(Tau2Shape):
    path: str
    expected: Any
    actual: Any


class OurSimulation(Tau2Shape):
    fault: tuple[Name, Name | None, str] | None = None
    differences: list[Difference] = []
    labels: list[tuple[Count, str, Share]] = []
    agent_language_correctness: Share | None = None
    user_language_correctness: Share | None = None
    judge_llm: Name | None = None
    lid_model: Name | None = None
    review_llms: dict[str, Name] = {}

    @property
    def stored_fault(self) -> Fault | None:
        return Fault(*self.fault) if self.fault else None


class LanguageContext(Tau2Shape):
    canonical_task_id: Name | None = None


class Simulation(Tau2Shape):
    id: Name | None = None
    task_id: Name
    trial: Trial | None = None
    seed: Whole | None = None
    termination_reason: Annotated[Termination, AnyCase]
    start_time: str | None = None
    duration: Amount = None
    agent_cost: Amount = None
    user_cost: Amount = None
    messages: list[Tau2Message] | None = None
    ticks: Any = None  # `tau2_ticks.read_call` makes a `Timeline` of them
    language_context: LanguageContext | None = None  # tau2-bench 2.0's
    reward_info: RewardInfo | None = None
    policy: str | None = None
    info: Json | None = None
    review: Tau2Review | None = None
    user_only_review: Tau2Review | None = None
    auth_classification: Authentication | None = None
    seatau_harness: OurSimulation = Field(default_factory=OurSimulation)

    @property
    def started_at(self) -> float | None:
        """tau2 writes local times with no zone, and never checks them."""
        with suppress(ValueError, OverflowError, OSError):
            seconds = datetime.fromisoformat(self.start_time or "").timestamp()
            return seconds if 0 < seconds < _YEAR_3000 else None
        return None


class Participant(Tau2Shape):
    implementation: Name
    llm: Name | None = None
    llm_args: Json | None = None
    global_simulation_guidelines: str | None = None


class EnvironmentInfo(Tau2Shape):
    domain_name: Code
    policy: str = ""


class ScenarioInfo(Tau2Shape):
    experiment_name: Code | None = None
    run_language: Code | None = None
    tool_mix_config: Name | None = None


class LanguageConfig(Tau2Shape):
    language_tag: Code | None = None
    language_name: Name | None = None


class OurInfo(Tau2Shape):
    cell: tuple[Name, Name, Name, Name | None]
    components: list[str]
    origin: Literal["tau2", "tau-bench"]
    edition: Literal["seatau", "tau2", "tau2-2.0", "tau-bench"] = "seatau"
    agent_label: Name
    language_name: Name
    protocol: Name
    agent_labels: list[str]
    user_labels: list[str]
    persona: Name = PLAIN
    channel: Name = TEXT


class AudioNativeConfig(Tau2Shape):
    tick_duration_seconds: Annotated[float, Field(ge=0.001, le=60)] | None = None


class Info(Tau2Shape):
    num_trials: Annotated[int, Field(ge=0, le=MOST_TRIALS)]
    max_steps: Whole | None = None
    max_errors: Whole | None = None
    seed: Whole | None = None
    agent_info: Participant
    user_info: Participant
    environment_info: EnvironmentInfo
    lang_id: Code | None = None
    lang_components: list[str] | None = None
    seatau_info: ScenarioInfo | None = None
    seatau_harness: OurInfo | None = None
    language: Code | None = None  # tau2-bench 2.0's
    language_config: LanguageConfig | None = None  # a multilingual fork's, as is the next
    data_lang: Code | None = None
    audio_native_config: AudioNativeConfig | None = None
    retrieval_config: Name | None = None
    retrieval_config_kwargs: Json | None = None

    @property
    def is_upstream_2(self) -> bool:
        return "language" in self.model_fields_set


class IndexEntry(Tau2Shape):
    id: Name


class Tau2Results(Tau2Shape):
    timestamp: str | None = None
    info: Info
    tasks: list[Task]
    simulations: list[Simulation] | None = None
    simulation_index: list[IndexEntry] | None = None


# Our names for reviews and user strategies, and tau2's.
REVIEW_KEYS = {"full": "review", "user": "user_only_review", "auth": "auth_classification"}
USER_NAMES = {"llm": "user_simulator", None: "dummy_user"}
