"""How providers word their errors. Such lists never end, so `health.py` checks what they miss."""

import re
from collections.abc import Callable
from functools import cached_property


class Wording:
    """Any of some patterns. They are compiled on first use, as most sweeps meet few errors."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = patterns

    @cached_property
    def search(self) -> Callable[[str], re.Match[str] | None]:
        return re.compile("|".join(self._patterns), re.IGNORECASE).search


OVERFLOW = Wording(
    r"context[ _-]?(length|window|size|limit)",
    r"(prompt|input|conversation)( is)? too long|prompt_too_long",
    r"max(imum)?[ _](model|prompt|input|sequence|seq)[ _]len",
    r"range of input length|max_tokens must be at least 1, got -",
    r"exceed(s|ed)? (the )?(maximum number of tokens|max length)",
    r"exceed(s|ed)? (the )?(configured limit|model token limit)",
    r"(input length|tokens?\)?) exceeds the maximum allowed",
    r"maximum allowed (input )?length (of )?\(?\d+ tokens",
    r"`inputs` (tokens \+ `max_new_tokens`|must have less than)",
    r"current length is \d+ while limit is|too many (input )?tokens:",
    r"reduce the length of the (messages|prompt)",
)
# The server's cache for all open requests is full: llama.cpp, and LM Studio, which is built on it.
CROWDED = Wording(r"context size has been exceeded")
FILTERED = Wording(
    r"content[ _-]?(filter(?!_error)|policy|management|moderation)",
    r"ResponsibleAIPolicyViolation|data_?inspection_?failed|inappropriate content",
    r"requires moderation|was flagged|considered high risk|content exists risk",
    r"violat\w+ (our|the) usage polic|content for safety reasons|PROHIBITED_CONTENT",
    r'"error_type":\s*"refusal"',
)
# A rule of the account or its gateway, which says nothing of the model.
GUARDRAIL = Wording(r"guardrail|request blocked|prompt injection")
MALFORMED = Wording(
    r"tool_use_failed|output_parse_failed|error parsing tool call",
    r"invalid sequence as part of ToolUse",
    r"does not match the expected [\w -]{0,40}format|failed to parse input at pos",  # llama.cpp
    r"XML syntax error|failed to parse (the )?(model('s)? output|generated)",  # Ollama and others
    r"unexpected tokens remaining in message header|token \d+ while expecting",  # Harmony
)
# What a gateway writes in place of a reply. It is looked for only in text that counts no token.
GATEWAY_NOTICE = Wording(
    r"^\W*(\w+ )?error\b|overloaded|upstream|rate.?limit|too many requests|bad gateway",
    r"(service|model|server) (is )?(\w+ )?(unavailable|busy)|gateway time-?out|\bquota\b",
)
# What only a gateway or a provider says, whatever tokens it counts.
GATEWAY_TERMS = Wording(
    r"\bupstream (\w+ )?(error|timed? ?out|fail|unavailable|overloaded)|no healthy upstream",
    r"\bmodel (is )?(\w+ )?(overloaded|at capacity)|\brate.limit (exceeded|reached)",
    r"\b(429|50[0234])\W{1,3}(too many req|internal server|bad gateway|service unav|gateway time)",
    r"\b(RateLimit|APIConnection|APITimeout|InternalServer|ServiceUnavailable|Overloaded)Error\b",
    r"上游(负载|服务|渠道)|无可用渠道",
)
# What a notice says, but an agent might too. The phrases are model-written.
OUT_OF_ORDER = Wording(
    r"\b(?:s(?:ervice|erver|ystem)s? (?:is |are )?(?:\w+ly |too )?(?:unavailable|busy|overloaded)"
    r"|too many requests|internal (?:server )?error|an error (?:has )?occurred"
    r"|s(?:istem|erver) (?:sedang )?sibuk|terjadi kesalahan|may naganap na error)",
    r"ระบบ(?:ไม่ว่าง|ขัดข้อง)|เกิดข้อผิดพลาด|(?:hệ thống|máy chủ) (?:đang )?(?:bận|quá tải)|đã xảy ra lỗi",
    r"(?:系统|服务器?)(?:繁忙|暂时不可用)|请求过于频繁|发生错误",
)
# Each phrase of those two holds one of these. Looking for them first spares most replies a search.
NOTICE_CUES = (
    *("error", "upstream", "overloaded", "capacity", "limit", "too many", "gateway", "unav"),
    *("busy", "internal server", "sibuk", "kesalahan", "ระบบ", "ผิดพลาด", "bận", "quá tải", "lỗi"),
    *("上游", "渠道", "繁", "不可用", "错误"),
)

OUT_OF_MONEY = Wording(
    r"insufficient[ _](quota|credit|balance|funds)|credit balance|exceeded_current_quota",
    r"spend(ing)? cap|credits are depleted",
    r"billing[ _](hard[ _])?limit|billing_not_active",
    r"(spend(ing)?|usage|key|budget|credit)[ _-]limit|budget (has been )?exceeded",
)
DAILY_QUOTA = Wording(r"per[ _-]?day")
# DashScope words its throttle as OpenAI words an empty account.
THROTTLE = Wording(r"#(token|rate)-limit|Throttling\.|per[ _-]?(min|sec)|\b[tr]p[ms]\b")
TOO_LARGE_FOR_LIMIT = Wording(r"request too large for")
# A router passes on what one of its hosts said. That is no news about our key or our account.
UPSTREAM = Wording(r'provider returned error|"provider_name":\s*"|rate-limited upstream')
RETRYABLE = Wording(r'"(is_?)?retr[yi]able\\*":\s*true')

BAD_KEY = Wording(r"api[ _]key (not valid|expired)|api_key_invalid|invalid[ _]api[ _]key")
NO_SUCH_MODEL = Wording(r"not a valid model|model_not_found|invalid model name")
NO_TOOLS = Wording(
    r"enable-auto-tool-choice|tool-call-parser|--jinja",
    r"not support (tool|function)|support tool use|tool (calling|use) is not (supported|enabled)",
)
UNSUPPORTED = Wording(
    r"unsupported|not support|unrecognized|unknown (parameter|name|field)|unexpected",
    r"not (allowed|permitted)|only the default|deprecated|extra_forbidden",
    r"only [\d.]+ is (allowed|supported|accepted)|only (supports|allows|accepts) [\d.]+",
    r"may only be set|cannot (both be|be (changed|modified|set))|is fixed (at|to)",
    r"(temperature|top_p)\W+must be (set to |exactly |equal to )?[\d.]+(?![\d.]| ?(to|-))",
    r"temperature.{0,40}(greater than 0|strictly positive|\(0(\.0)?, ?\d)",
)
# Fields that quote the conversation, where "insufficient balance" is about a gift card.
QUOTED = re.compile(r'"(failed_generation|flagged_input|input)"\s*:\s*"(\\.|[^"\\])*("|$)')
