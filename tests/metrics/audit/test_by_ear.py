from seatau_harness.metrics.audit.run import audit
from support.packs import edited

DB, TASKS = (f"tau2/domains/retail/{name}.json" for name in ("db", "tasks"))


def by_ear(pack, language, **options):
    found = audit(pack, domains=["retail"], languages=[language], **options)
    return [(one.task_ids, one.message) for one in found if one.check == "sound_alike"]


def test_an_id_that_sounds_like_another_is_named_only_for_speech(starter):
    assert by_ear(starter, "en", is_spoken=True) == []
    pack = edited(starter, {DB: starter.text(DB).replace("#S310416", "#s31-OO41")})
    assert by_ear(pack, "en") == []
    assert by_ear(pack, "en", is_spoken=True) == [
        (("0",), "The order_id “#S310041” sounds like “#s31-OO41”.")
    ]


def test_new_text_in_chinese_characters_is_named(starter):
    pack = edited(starter, {TASKS: starter.text(TASKS).replace('"address2": "', '"address2": "明')})
    [(_, message)] = by_ear(pack, "en", is_spoken=True)
    assert "address2 “明" in message and "other characters of the same sound" in message
