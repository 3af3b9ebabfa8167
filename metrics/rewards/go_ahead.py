"""Telling "Yes, go ahead. ###STOP###" from a goodbye, in the benchmark's six languages.

After the first the agent never gets to go ahead. The phrases are model-written.
"""

import re
from collections.abc import Sequence

from seatau_harness.domains.messages import STOP, Message, stop_token

_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。！？]")
_YES = re.compile(r"^\W*(?:(?:yes|yeah|yep|vâng|ya|iya|oo|opo|sige)\b|ใช่|ตกลง|是的|对)")
_PROCEED = re.compile(
    r"\b(?:go ahead|please proceed|i confirm|đồng ý|hãy tiến hành|lanjutkan|ituloy)\b"
    r"|ดำเนินการได้เลย|ดำเนินการต่อ|请继续|我确认"
)
_DECLINING = re.compile(
    r"\b(?:don['’]t|not|won['’]t|i['’]ll|i will) (?:want to )?go ahead"
    r"|không đồng ý|jangan lanjutkan|huwag (?:\w+ )?ituloy|(?:ไม่ต้อง|อย่า)ดำเนินการ"
)
# A yes that only accepts a refusal, or that answers "Is that all?".
_CLOSING = re.compile(
    r"that['’]s all|that is all|that will be all|nothing else|anything else|understand|anyway"
    r"|\b(?:good)?bye\b|tôi hiểu|tạm biệt|vậy thôi|itu saja|mengerti|yun lang|iyon lang|intindihan"
    r"|paalam|เข้าใจ|แค่นี้|เท่านี้|明白|理解|再见|就这些"
)
_HANDOVER = re.compile(
    r"transfer|human|supervisor|representative|connect me|nhân viên|agen\b|ahente|ilipat"
    r"|โอนสาย|เจ้าหน้าที่|转接|人工"
)


def agreed_and_left(messages: Sequence[Message]) -> bool:
    """Whether the user's last message both tells the agent to act and ends the conversation."""
    last = messages[-1] if messages else None
    token = stop_token(last) if last and last.role == "user" else None
    if not (last and last.content and token):
        return False
    text = last.content.replace(token, "").lower()
    sentences = [one for one in _SENTENCE_END.split(text) if one.strip()]
    if token != STOP:
        if any(call.name.startswith("transfer") for one in messages for call in one.tool_calls):
            return False  # the agent has handed over, so the user is right to leave
        if not (sentences := [one for one in sentences if not _HANDOVER.search(one)]):
            return False
    if any(_PROCEED.search(one) and not _DECLINING.search(one) for one in sentences):
        return True
    heard = (messages[-2].content or "").lower()[-80:] if len(messages) > 1 else ""
    is_closing = _CLOSING.search(text) or "anything else" in heard
    if token != STOP and sentences and _HANDOVER.search(text) and len(sentences[0]) < 20:
        return False  # "Yes, please. Transfer me."
    return bool(sentences and _YES.search(sentences[0]) and not is_closing)
