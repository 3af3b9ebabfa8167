"""The quick look for cues loses none of the phrases of a notice."""

import pytest

from seatau_harness.providers.responses.gateway_notices import gateway_term, reads_as_out_of_order

TERMS = """Upstream timed out|Model is overloaded|model at capacity|Rate limit reached
    |429 Too Many Req|500 Internal Server|502 Bad Gateway|503 Service Unav|504 Gateway Time
    |APITimeoutError|上游负载|无可用渠道"""
OUT_OF_ORDER = """Service unavailable|System busy|Servers are overloaded|Too many requests
    |Internal error|An error occurred|Sistem sibuk|Terjadi kesalahan|May naganap na error
    |ระบบไม่ว่าง|เกิดข้อผิดพลาด|Hệ thống bận|Máy chủ quá tải|Đã xảy ra lỗi|系统繁忙|服务暂时不可用
    |请求过于频繁|发生错误"""


@pytest.mark.parametrize(
    ("recognises", "phrases"),
    [(gateway_term, TERMS), (reads_as_out_of_order, OUT_OF_ORDER)],
    ids=["terms", "out of order"],
)
def test_each_phrase_of_a_notice_is_recognised(recognises, phrases):
    assert [phrase for phrase in phrases.split("|") if not recognises(phrase)] == []
    assert not recognises("Your order has no spending limit, and no error.")
