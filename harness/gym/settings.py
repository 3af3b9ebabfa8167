"""What an environment can be told. Names are those of `sweep`, or of the reference's gym."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from seatau_harness.common.names import normalised
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.settings.base import DataSettings, JsonObject, Names, UserPath
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.edition import EditionSettings
from seatau_harness.settings.models import JudgeSettings, Model, UserSettings
from seatau_harness.settings.retrieval import RetrievalSettings
from seatau_harness.settings.sweep import RuleSettings


class GymSettings(
    CallSettings,
    RuleSettings,
    JudgeSettings,
    UserSettings,
    RetrievalSettings,
    EditionSettings,
    DataSettings,
):
    plays: Literal["agent", "user"] = "agent"
    domain: str | None = None
    scenario: str | None = None
    language: str | None = None
    tool_mix: str | None = None
    domains: Names = ()
    scenarios: Names = ()
    languages: Names = ()
    tool_mixes: Names = ()
    task_split_name: str = "base"
    task_id: str | None = Field(None, coerce_numbers_to_str=True)
    solo_mode: bool = False
    all_messages_as_observation: bool = False
    max_steps: int = Field(100, gt=0)

    persona: str = PLAIN
    user: Any = "llm"
    agent: Any = "llm_agent"  # these two may be classes
    agent_llm: str | None = Field(None, min_length=1)
    agent_llm_args: JsonObject = Field({})
    agent_api_base: str | None = None

    store: UserPath | None = None
    name: str = Field("gym", min_length=1, max_length=200)
    record: bool = False
    label: str | None = Field(None, min_length=1)
    preflight: bool = False

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if not (self.domain or self.domains):
            raise ValueError("Name a domain, or several with domains.")
        if self.record and not self.store:
            raise ValueError("To record episodes, name a store.")
        if self.plays == "user" and self.solo_mode:
            raise ValueError("There is no user to play in solo mode.")
        if self.plays == "user" and not self.agent_llm:
            raise ValueError("To play the user, name the agent's model with agent_llm.")
        if normalised(self.persona) != PLAIN and (self.solo_mode or self.plays == "user"):
            raise ValueError("A persona is for the simulated user, and here there is none.")
        if self.max_time:
            raise ValueError("max_time is for sweeps: the caller decides when to stop stepping.")
        return self

    def chosen(self, one: str, several: str) -> list[str]:
        """The values of a setting that has a singular and a plural form."""
        return [*filter(None, [getattr(self, one)]), *getattr(self, several)]

    @property
    def partner(self) -> Model | None:
        """The model on the other side, if there is one."""
        if self.plays == "user" and self.agent_llm:
            args, api_base = self.agent_llm_args, self.agent_api_base
            return Model(model=self.agent_llm, args=args, api_base=api_base)
        return None if self.solo_mode else self.user_model
