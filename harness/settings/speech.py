"""How the user's words reach the agent, when they are spoken."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from seatau_harness.common.errors import unknown
from seatau_harness.common.names import AnyCase, normalised
from seatau_harness.common.user_profile import CHANNELS, TEXT
from seatau_harness.settings.base import BothWays, JsonObject, Names, Section, Settings, listed

_BY_LANGUAGE = "Write LANGUAGE=NAME for one language"


def _channels(value: Any) -> Any:
    names = [normalised(str(name)) for name in listed(value)]
    for name in names:
        if name not in CHANNELS:
            raise ValueError(str(unknown("channel", name, CHANNELS)))
    return names


def _pairs(value: Any) -> Any:
    """A settings file may give a table of languages."""
    return [f"{key}={name}" for key, name in value.items()] if isinstance(value, dict) else value


Channels = Annotated[tuple[str, ...], BeforeValidator(_channels)]
ByLanguage = Annotated[Names, BeforeValidator(_pairs)]


class SpeechSettings(Settings):
    section = Section.SPEECH

    channels: Channels = Field(
        (TEXT,), min_length=1, description=f"How the user reaches the agent: {', '.join(CHANNELS)}"
    )
    speech_complexity: Annotated[Literal["control", "regular"], AnyCase] = Field(
        "regular", description="A clean telephone line, or one with noise and dropped frames"
    )
    tts_model: ByLanguage = Field((), description=f"The model that speaks. {_BY_LANGUAGE}")
    tts_voice: ByLanguage = Field((), description=f"Its voice. {_BY_LANGUAGE}")
    tts_args: JsonObject = Field({}, description='Its arguments, such as {"speed": 1.1}')
    tts_api_base: str | None = Field(None, description="Its endpoint")
    tts_price: float | None = Field(None, ge=0, description="Its dollars a million characters")
    asr_model: ByLanguage = Field((), description=f"The model that listens. {_BY_LANGUAGE}")
    asr_args: JsonObject = Field({}, description='Its arguments, such as {"temperature": 0}')
    asr_api_base: str | None = Field(None, description="Its endpoint")
    asr_price: float | None = Field(None, ge=0, description="Its dollars a minute of audio")
    max_voice_errors: float = Field(
        0.3, ge=0, description="The character error rate above which the preflight stops a voice"
    )
    keep_audio: Annotated[bool, BothWays] = Field(
        False, description="Store the audio that the agent was sent, for the report to play"
    )
