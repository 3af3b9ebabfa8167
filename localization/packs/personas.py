"""Personas: how the simulated user writes. Ours are data, and a pack may add to them."""

import json
from functools import cache
from importlib.resources import files
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, StringConstraints

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.names import normalised
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
_FRAME = """<persona>
This is how you write. Where it differs from anything above about your language or style, follow \
this. It changes nothing of what you want, know or agree to. Write ids, names, numbers and the \
token that ends the conversation exactly as they were given, and never mention this description.

{}
</persona>"""


class PersonaEntry(BaseModel):
    """An entry of `personas.json`."""

    model_config = ConfigDict(extra="forbid")

    written_by: str = ""
    manner: _Text | None = None  # in every language
    guidance: dict[str, _Text] = {}  # by language code


class Persona(NamedTuple):
    """A persona in one language."""

    name: str = PLAIN
    prompt: str = ""

    def after(self, text: str) -> str:
        """Return a user's instructions with this persona at their end."""
        return f"{text}\n\n{self.prompt}" if self.prompt else text


NO_PERSONA = Persona()


def persona_of(pack: Pack, name: str, language: str) -> Persona:
    """Return a persona as a user who speaks this language is told it, or raise InputError."""
    if (name := normalised(name)) == PLAIN:
        return NO_PERSONA
    entries = personas_of(pack)
    if (entry := entries.get(name)) is None:
        raise unknown("persona", name, [PLAIN, *entries])
    if language not in entry.guidance:
        raise InputError(
            f"The persona {name!r} has no guidance for the language {language!r}, only for: "
            f"{', '.join(entry.guidance) or 'none'}. Leave one of the two out, or add "
            f'{{"{name}": {{"guidance": {{"{language}": "..."}}}}}} to the pack\'s '
            f"{layout.PERSONAS}."
        )
    text = "\n\n".join(filter(None, [entry.manner, entry.guidance[language]]))
    return Persona(name, _FRAME.format(text))


def personas_of(pack: Pack) -> dict[str, PersonaEntry]:
    """Return our personas with the pack's laid over them, language by language."""
    entries = dict(_ours())
    added = (
        pack.load(layout.PERSONAS, dict[str, PersonaEntry]) if pack.exists(layout.PERSONAS) else {}
    )
    for given, theirs in added.items():
        if (name := normalised(given)) == PLAIN:
            raise InputError(f"{layout.PERSONAS}: {PLAIN!r} is the benchmark's user, with no text.")
        ours = entries.get(name, theirs)
        entries[name] = PersonaEntry(
            manner=theirs.manner or ours.manner, guidance=ours.guidance | theirs.guidance
        )
    return entries


@cache
def _ours() -> dict[str, PersonaEntry]:
    text = files(__package__).joinpath("personas.json").read_text("utf-8")
    return {name: PersonaEntry(**entry) for name, entry in json.loads(text).items()}
