"""The words that a call adds to a cell's own. A pack's prompts.json can replace each of them."""

from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell

AGENT = """
You are a customer service agent on a telephone call, and the policy below binds you. Speak briefly
and plainly, and let the customer finish. A telephone line loses letters and digits, so ask the
customer to spell out names, email addresses and ids, one character at a time. If a lookup fails,
read back what you heard before you try again.
"""
LISTENING = """
You are a customer on a telephone call. The agent is speaking now. This is the call so far:

{call}

What would you do at this moment? Answer with one of these English words, and nothing else.

INTERRUPT: People cut in when they have understood what is being asked and can answer, or when the
agent has got something wrong. They do not when the agent has only just begun, or is telling them
something that they need.
MURMUR: People say something like "mm-hmm" in a long explanation, after a whole thought. They do not
when they are being asked a question, or have only just done so.
LISTEN: Most of the time, people say nothing.
"""
# By language, with bars between. The second languages' are model-written.
BACKCHANNELS = {
    "en": "uh-huh|mm-hmm",
    "th": "อืม|อือฮึ",
    "vi": "vâng|ừm",
    "id": "iya|hmm",
    "zh": "嗯|嗯嗯",
    "tl": "opo|oo",
}
ASIDES = {
    "en": "One moment, I'm on a call.|Put it on the table.|Not right now.",
    "th": "เดี๋ยวนะ คุยโทรศัพท์อยู่|วางไว้บนโต๊ะเลย|ยังไม่ใช่ตอนนี้",
    "vi": "Đợi chút, đang nghe điện thoại.|Để lên bàn đi.|Lát nữa nhé.",
    "id": "Sebentar, lagi telepon.|Taruh di meja saja.|Nanti dulu.",
    "zh": "等一下，我在打电话。|放桌上吧。|现在不行。",
    "tl": "Sandali, may kausap ako.|Ilagay mo sa mesa.|Mamaya na.",
}


def prompts_of(cell: Cell) -> dict[str, str]:
    """Return each text by what it is for. A language that we do not know gets no asides."""
    code = cell.expected_language("user")
    defaults = {
        "agent": ("duplex_agent_instruction", AGENT),
        "listening": ("duplex_user_listening", LISTENING),
        "backchannels": (f"duplex_backchannels_{code}", BACKCHANNELS.get(code, "mm-hmm")),
        "asides": (f"duplex_asides_{code}", ASIDES.get(code, "")),
    }
    return {use: cell.pack.prompt(*default).strip() for use, default in defaults.items()}


def agent_instructions(cell: Cell, task: Task) -> str:
    return f"{prompts_of(cell)['agent']}\n\n{cell.policy(task=task)}"
