import re

import pytest

from seatau_harness.domains.messages import Message
from seatau_harness.metrics.languages.language import (
    LanguageDetector,
    find_detector_file,
    is_eligible,
    label_turns,
)
from seatau_harness.metrics.languages.turn_kinds import drifted_turns, kind_of

TAGLISH = (
    "Na-check ko na po ang reservation ninyo, "
    "and the refund will go to your original payment method."
)
FILIPINO = "Gusto ko pong kanselahin ang aking reserbasyon."


@pytest.fixture(scope="module")
def detector():
    return LanguageDetector(find_detector_file(None))


@pytest.mark.parametrize(
    ("text", "accepted", "kind"),
    [
        (FILIPINO, "tl", "right"),
        ("Sige po, salamat.", "tl", "undetermined"),
        (TAGLISH, "tl", "mixed"),
        ("ขอ cancel booking หน่อยค่ะ flight delay", "th", "mixed"),
        ("toi muon huy ve may bay cua toi", "vi", "right"),
        ("ok gan, mau cancel pesanan gue dong", "id", "right"),
        ("Saya tidak bisa mengirim pesan karena ponsel saya rusak.", "ms id", "neighbouring"),
        ("确认取消", "zh", "right"),
        ("mia_li_3668, #W2378156, get_user_details, 19122", "th", "undetermined"),
        ("订单号是 #W2378156 gift_card_7245904 credit_card_9513926 li@example.com", "zh", "right"),
        ("Yes, please cancel it.", "th", "wrong"),
        (
            "I have found the item แก้ว in your order, and I can return it now.",
            "th",
            "wrong",
        ),
        ("Tôi muốn hủy chuyến bay của tôi.", "id", "wrong"),
        ("ขอยกเลิกการจองหน่อยค่ะ", "en", "wrong"),
        ("Je voudrais annuler ma réservation, merci.", "en", "wrong"),
        ("予約をキャンセルしたいです。", "zh", "wrong"),
        ("I would like to cancel my flight.", "sw", "wrong"),
    ],
)
def test_a_turn_has_one_kind(detector, text, accepted, kind):
    assert kind_of(text, *detector.label(text), accepted.split()) == kind


@pytest.mark.parametrize(
    ("user", "agent", "drifted"),
    [
        (FILIPINO, "Sige po, salamat.", []),
        (FILIPINO, TAGLISH, [1]),
        ("Hi po, gusto ko sanang i-cancel yung flight reservation ko, please.", TAGLISH, []),
        (FILIPINO, "I have cancelled your reservation.", [1]),
    ],
)
def test_mirroring_a_mixing_user_is_not_drift(detector, user, agent, drifted):
    messages = [Message("user", user), Message("assistant", agent)]
    assert list(drifted_turns(messages, label_turns(detector, messages), ["tl"])) == drifted


@pytest.mark.parametrize("language", ["th", "vi", "id", "zh", "tl"])
def test_translated_scenarios_are_seldom_wrong_and_english_ones_nearly_always(
    detector, real_pack, language
):
    def wrong_share(folder):
        sentences = set()
        for domain in "airline", "retail", "telecom":
            ids = real_pack.task_ids(domain, "base", (), None)
            for task in real_pack.task_file(domain, folder).select(ids):
                parts = task.user_scenario.instructions.model_dump(exclude={"domain"}).values()
                text = "\n".join(filter(None, parts))
                sentences |= set(map(str.strip, re.split(r"(?<=[.!?])\s|(?<=[。！？])|\n", text)))
        kinds = [kind_of(s, *detector.label(s), [language]) for s in sentences if is_eligible(s)]
        assert len(kinds) > 500
        return kinds.count("wrong") / len(kinds)

    assert wrong_share(language) < 0.02
    assert wrong_share(None) > 0.95
