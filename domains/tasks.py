"""A task: what the user wants, the state it starts from, and how the outcome is judged.

Unknown keys are ignored. A missing list and an empty one are different things to scoring.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from seatau_harness.common.files import NESTING_LIMIT
from seatau_harness.common.jsontext import Json, nests_deeper
from seatau_harness.domains.messages import Message, Side
from seatau_harness.domains.rules import Rule

Component = Literal[
    "DB", "ENV_ASSERTION", "ACTION", "COMMUNICATE", "NL_ASSERTION", "LANGUAGE_CORRECTNESS", "RULES"
]
Id = Annotated[str, Field(coerce_numbers_to_str=True)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Description(_Frozen):
    purpose: str | None = None
    relevant_policies: str | None = None
    notes: str | None = None


class Instructions(_Frozen):
    domain: str
    reason_for_call: str
    known_info: str | None = None
    unknown_info: str | None = None
    task_instructions: str


class UserScenario(_Frozen):
    persona: str | None = None
    instructions: Instructions | str


class Action(_Frozen):
    """A tool call that a perfect conversation would hold."""

    action_id: Id
    requestor: Side = "assistant"
    name: str
    arguments: Json
    info: str | None = None
    compare_args: list[str] | None = None


class FunctionCall(_Frozen):
    """A call to any function of one side's toolkit, tool or not."""

    env_type: Side
    func_name: str
    arguments: Json


class Assertion(FunctionCall):
    assert_value: bool = True
    message: str | None = None


class InitializationData(_Frozen):
    agent_data: Json | None = None
    user_data: Json | None = None


class InitialState(_Frozen):
    initialization_data: InitializationData | None = None
    initialization_actions: list[FunctionCall] | None = None
    message_history: list[Json] | None = None


class Criteria(_Frozen):
    actions: list[Action] | None = Field(
        None, description="Calls that lead to the right final state. Any other way there passes."
    )
    env_assertions: list[Assertion] | None = Field(
        None, description="Functions of the toolkit that must give true at the end."
    )
    communicate_info: list[str] | None = Field(
        None, description="Numbers or texts that the agent must say."
    )
    nl_assertions: list[str] | None = Field(
        None, description="Sentences about the conversation, which a judge model must find true."
    )
    reward_basis: list[Component] = Field(
        ["DB", "COMMUNICATE"], description="The checks that count. Your own domain needs none."
    )
    # Left out of a dump when absent, since a task's dump is part of its episodes' identities.
    rules: list[Rule] | None = Field(
        None, description="Rules for this task alone.", exclude_if=lambda rules: rules is None
    )


class Task(_Frozen):
    id: Id
    description: Description | None = None
    user_scenario: UserScenario
    ticket: str | None = None
    initial_state: InitialState | None = None
    evaluation_criteria: Criteria | None = None
    issues: list[Any] | None = None
    required_documents: list[str] | None = None
    user_tools: list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_shallow(cls, fields: Any) -> Any:
        if nests_deeper(fields, NESTING_LIMIT):
            raise ValueError(f"it is nested more deeply than the limit of {NESTING_LIMIT} levels")
        return fields

    @property
    def actions(self) -> list[Action]:
        return (self.evaluation_criteria and self.evaluation_criteria.actions) or []

    @property
    def rules(self) -> list[Rule]:
        return (self.evaluation_criteria and self.evaluation_criteria.rules) or []

    @property
    def history(self) -> list[Message]:
        """The messages that open the transcript in place of the greeting, if any do."""
        stored = self.initial_state and self.initial_state.message_history
        return [Message.from_json(fields) for fields in stored or ()]


def absent_task(task_id: str) -> Task:
    """Return what stands for a task that an imported file names but does not hold."""
    return Task(id=task_id, user_scenario=UserScenario(instructions=""))
