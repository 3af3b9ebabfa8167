"""Which models play which roles."""

from typing import Literal

from pydantic import Field

from seatau_harness.settings.base import JsonObject, Section, Settings
from seatau_harness.settings.calls import Price

DEFAULT_USER = "openrouter/qwen/qwen3-235b-a22b-2507"
DEFAULT_JUDGE = "openrouter/openai/gpt-4.1"
ARGUMENTS = 'arguments, merged over {"temperature": 0.0}'


class Model(Settings):
    """A model and how to reach it."""

    model: str = Field(min_length=1)
    args: JsonObject = Field({}, description="Its arguments")
    api_base: str | None = None
    api_key_env: str | None = Field(None, description="The variable that holds the key")
    price: Price | None = None


class Contestant(Model):
    """An `[[agents]]` table. Its endpoint, key and price are not part of its identity."""

    label: str | None = Field(None, min_length=1, description="Its name in reports")
    strategy: str | None = None
    revision: str | None = Field(None, coerce_numbers_to_str=True)


class UserSettings(Settings):
    section = Section.MODELS

    user_llm: str = Field(DEFAULT_USER, min_length=1, description="The simulated user's model")
    user_llm_args: JsonObject = Field({}, description=f"The user's {ARGUMENTS}")
    user_api_base: str | None = Field(None, description="The user's endpoint")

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
