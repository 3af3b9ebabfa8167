from contextlib import suppress
from importlib import import_module
from typing import Annotated, Literal

from pydantic import Field

from seatau_harness.cli.status import DONE, INCOMPLETE
from seatau_harness.common.names import AnyCase
from seatau_harness.settings.base import (
    DataSettings,
    JsonObject,
    Positional,
    Section,
    StoreSettings,
    UserPath,
)
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.edition import EditionSettings
from seatau_harness.settings.models import ARGUMENTS, JudgeSettings, UserSettings
from seatau_harness.settings.retrieval import RetrievalSettings
from seatau_harness.settings.sweep import RuleSettings


class PlayOptions(
    CallSettings,
    RuleSettings,
    JudgeSettings,
    UserSettings,
    RetrievalSettings,
    EditionSettings,
    StoreSettings,
    DataSettings,
):
    section = Section.MATRIX
    essentials = ("domain", "language", "task_id", "agent_llm", "user_llm")
    example = "play user --domain retail --language th --agent-llm openrouter/openai/gpt-5.4-mini"

    side: Annotated[Literal["user", "agent"], AnyCase, Positional] = Field(
        description="The side that you play: user or agent"
    )
    domain: str = Field(description="airline, retail, telecom, ...")
    language: str | None = Field(None, description="A code or a name (default: the domain's own)")
    scenario: str | None = Field(None, description="The scenario (default: all is translated)")
    tool_mix: str | None = Field(None, description="A mix of languages for the tools")
    task_split_name: str = Field("base", description="The split of tasks")
    task_id: str | None = Field(None, description="The task (default: any)")
    seed: int | None = Field(None, description="Picks the task, and is sent to the other side")
    solo_mode: bool = Field(False, description="As the agent, work from a ticket with no user")
    agent_llm: str | None = Field(None, description="The agent's model, when you are the user")
    agent_llm_args: Annotated[JsonObject, Section.MODELS] = Field(
        {}, description=f"The agent's {ARGUMENTS}"
    )
    agent_api_base: Annotated[str | None, Section.MODELS] = Field(
        None, description="The agent's endpoint"
    )
    preflight: bool = Field(False, description="Try each model before its first turn")
    record: Annotated[bool, Section.FILES] = Field(
        False, description="Keep the episode in the store, for `show`"
    )
    name: Annotated[str, Section.FILES] = Field("play", description="The sweep to keep it in")
    save_task: Annotated[UserPath | None, Section.FILES] = Field(
        None, description="Add the conversation to this YAML or JSON file, as a task to edit"
    )


Options = PlayOptions


def run(options: PlayOptions) -> int:
    from seatau_harness.common.asking import NoAnswer
    from seatau_harness.common.errors import InputError
    from seatau_harness.common.terminal import plain_console
    from seatau_harness.gym.blocking import BlockingArena, finished
    from seatau_harness.gym.terminal import Terminal

    with suppress(ImportError):  # it gives `input` line editing, and Windows has none
        import_module("readline")
    if options.side == "user" and not options.agent_llm:
        raise InputError("Name the agent's model with --agent-llm. scripted/gold needs no key.")
    settings = dict(options)
    side, seed = settings.pop("side"), settings.pop("seed")
    del settings["save_task"]
    settings["store"] = options.store if options.record else None
    arena = BlockingArena(plays=side, label="person" if side == "agent" else None, **settings)
    try:
        return (
            DONE
            if Terminal(arena, plain_console(), input).play(seed, options.save_task)
            else INCOMPLETE
        )
    except NoAnswer as error:
        raise OSError(str(error)) from None
    finally:
        finished(arena.close())
