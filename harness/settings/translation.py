"""What `translate` is asked to do."""

from pydantic import Field

from seatau_harness.common.jsontext import Json
from seatau_harness.settings.base import (
    DataSettings,
    JsonObject,
    Names,
    Section,
    Settings,
    StoreSettings,
    UserPath,
)
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import ARGUMENTS, DEFAULT_JUDGE, Model

_ENTRY = {"display_name", "instruction_label", "greeting", "labels"}


class _Translation(DataSettings):
    section = Section.TRANSLATION

    language: str = Field(min_length=1, description="The language's code, such as ms")
    out: UserPath = Field(
        description="The pack to write to. A new folder starts as a copy of --data"
    )
    display_name: str | None = Field(
        None, min_length=1, description="The language's English name, unless the pack has it"
    )
    instruction_label: str | None = Field(
        None, min_length=1, description="How the user's instruction names it (default: its name)"
    )
    greeting: str | None = Field(
        None, min_length=1, description="The agent's opening line (default: translated)"
    )
    labels: Names = Field(
        (), description="The fastText labels that count as it (default: its code)"
    )
    domains: Names = Field((), description="The domains to translate (default: all)")
    components: Names = Field(
        ("all",), min_length=1, description="tools, schema, policy, db, tasks, context or all"
    )
    glossary_only: bool = Field(False, description="Stop after the glossary and the greeting")
    redo: bool = Field(False, description="Translate again all that no person wrote or reviewed")
    dry_run: bool = Field(False, description="Count the work. Needs no key, and writes nothing")


class _Translator(Settings):
    section = Section.MODELS

    translate_llm: str = Field(DEFAULT_JUDGE, min_length=1, description="The model that translates")
    translate_llm_args: JsonObject = Field({}, description=f"The translator's {ARGUMENTS}")
    translate_api_base: str | None = Field(None, description="The translator's endpoint")
    batch_size: int = Field(24, gt=0, le=1000, description="The most texts in one request")


class TranslateSettings(CallSettings, StoreSettings, _Translator, _Translation):
    essentials = ("language", "display_name", "out", "translate_llm", "budget", "dry_run")
    example = "translate --language ms --display-name Malay --out malay --dry-run"

    @property
    def translator(self) -> Model:
        args, api_base = self.translate_llm_args, self.translate_api_base
        return Model(model=self.translate_llm, args=args, api_base=api_base)

    @property
    def entry(self) -> Json:
        """What the flags set of the language's entry in languages.json."""
        given = self.model_dump(mode="json", include=_ENTRY)
        return {name: value for name, value in given.items() if value}
