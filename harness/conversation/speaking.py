"""What each side is told when the user speaks. A pack's prompts.json may replace either text."""

from seatau_harness.common.user_profile import SPEECH
from seatau_harness.domains.messages import Side
from seatau_harness.localization.cells.cell import Cell

_PROMPTS: dict[Side, tuple[str, str]] = {
    "assistant": (
        "speech_agent_instruction",
        "The customer is on the telephone. You read an automatic transcript of their speech, which "
        "may have errors, and they hear what you write. Use short, plain sentences, with no "
        "markdown. Ids may be spelt out, with words for symbols, so put them back in their written "
        "form. If a look-up fails or a value is in doubt, ask the customer to spell it.",
    ),
    "user": (
        "speech_user_instruction",
        "You are on the telephone, and what you write is read aloud. Write only what you would "
        "say: short, plain sentences, with no markdown, lists or emoji. Give an id or a code one "
        "character at a time, with commas between and words for its symbols, as in "
        '"K, 4, underscore, 7". Spell a name if you are asked to. Write the token that ends the '
        "conversation exactly as it was given.",
    ),
}


def speaking_instruction(cell: Cell, side: Side, channel: str) -> str:
    """Return what follows this side's system prompt. In text that is nothing."""
    return f"\n\n{cell.pack.prompt(*_PROMPTS[side]).strip()}" if channel == SPEECH else ""
