"""Which models play which roles."""

from hashlib import blake2b
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from seatau_harness.common.callables import is_importable, name_of
from seatau_harness.settings.base import JsonObject, Section, Settings
from seatau_harness.settings.calls import Price

DEFAULT_USER = "openrouter/qwen/qwen3-235b-a22b-2507"
DEFAULT_JUDGE = "openrouter/openai/gpt-4.1"
FUNCTION, REMOTE = "function", "remote"  # in place of a provider, for agents that are no model
ARGUMENTS = 'arguments, merged over {"temperature": 0.0}'


class Model(Settings):
    """A model and how to reach it."""

    model: str = Field(min_length=1)
    args: JsonObject = Field({}, description="Its arguments")
    api_base: str | None = None
    api_key_env: str | None = Field(None, description="The variable that holds the key")
    price: Price | None = None


class ContestantSettings(Model):
    """An `[[agents]]` table. Its endpoint, key and price are not part of its identity."""

    label: str | None = Field(None, min_length=1, description="Its name in reports")
    strategy: str | None = None
    revision: str | None = Field(None, coerce_numbers_to_str=True)
    url: str | None = Field(None, exclude=True, description="The address of an A2A agent")
    function: Any = Field(None, exclude=True, description="One that cannot be imported by name")

    @property
    def is_outside(self) -> bool:
        return self.model.startswith((f"{FUNCTION}/", f"{REMOTE}/"))

    @model_validator(mode="before")
    @classmethod
    def _name_an_outside_agent(cls, table: Any) -> Any:
        """A table may give a `function` or a `url` in place of a `model`."""
        if not isinstance(table, dict):
            return table
        table = cls.spelt_as_fields(table)
        if sum(table.get(key) is not None for key in ("model", "function", "url")) > 1:
            raise ValueError("give only one of model, function and url")
        if (url := table.get("url")) is not None:
            return table | {"model": f"{REMOTE}/{_short_name(str(url))}"}
        if (function := table.get("function")) is not None:
            kept = None if is_importable(function) else function
            return table | {"model": f"{FUNCTION}/{name_of(function)}", "function": kept}
        return table


def _short_name(url: str) -> str:
    """A digest, since names are shown in reports and an address is private."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("an agent's URL should be written like http://localhost:9999")
    place = parts.netloc.rpartition("@")[2].lower() + parts.path.rstrip("/")
    return blake2b(place.encode(errors="replace"), digest_size=3).hexdigest()


class UserCallSettings(Settings):
    section = Section.MODELS

    user_llm_args: JsonObject = Field({}, description=f"The user's {ARGUMENTS}")
    user_api_base: str | None = Field(None, description="The user's endpoint")


class UserSettings(UserCallSettings):
    """One simulated user."""

    section = Section.MODELS

    user_llm: str = Field(DEFAULT_USER, min_length=1, description="The simulated user's model")

    @property
    def user_model(self) -> Model:
        return Model(model=self.user_llm, args=self.user_llm_args, api_base=self.user_api_base)


class JudgeSettings(Settings):
    section = Section.MODELS

    judge_llm: str = Field(
        DEFAULT_JUDGE, min_length=1, description="The model that judges NL assertions"
    )
    judge_llm_args: JsonObject = Field({}, description=f"The judge's {ARGUMENTS}")
    judge_api_base: str | None = Field(None, description="The judge's endpoint")

    @property
    def judge_model(self) -> Model:
        return Model(model=self.judge_llm, args=self.judge_llm_args, api_base=self.judge_api_base)


ReviewMode = Literal["full", "user"]


class ReviewerSettings(Settings):
    section = Section.REVIEW

    review_llm: str | None = Field(
        None, min_length=1, description="The model that tags errors (default: the sweep's judge)"
    )
    review_llm_args: JsonObject = Field({}, description=f"The reviewer's {ARGUMENTS}")
    review_api_base: str | None = Field(None, description="The reviewer's endpoint")

    def review_model(self, judge: Model) -> Model:
        if self.review_llm:
            judge = Model(model=self.review_llm)
        args, api_base = judge.args | self.review_llm_args, self.review_api_base or judge.api_base
        return judge.model_copy(update={"args": args, "api_base": api_base})
