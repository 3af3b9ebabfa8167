"""The parts that do no waiting: shapes, masks, checks and the order of questions."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.asking import NoAnswer, UnusableReply
from seatau_harness.localization.cells.schemas import parse_doc
from seatau_harness.localization.translation import outline
from seatau_harness.localization.translation.checks import dropped, faults, slips
from seatau_harness.localization.translation.corpus import domain_corpus
from seatau_harness.localization.translation.passage import Passage
from seatau_harness.localization.translation.prompts import Brief, read_reply
from seatau_harness.localization.translation.protection import Protection
from seatau_harness.localization.translation.translator import (
    Translations,
    batches,
    clashes,
    translate,
)
from support.talk import finished
from support.translator import pseudo

SHOP = Protection(
    arguments=frozenset({"too late", "storage"}),
    by_task={"1": frozenset({"9 Quay Road", "ring twice"})},
    proper=frozenset({"Ana", "Reyes"}),
    labels=("pending", "gift_card", "too late"),
    names=("Tea Pot",),
)
TERMS = {"pending": "menunggu", "gift_card": "kad hadiah", "Tea Pot": "Teko"}
DOCSTRING = """Cancel an order. If it has
    been sent, refuse.

    Args:
        order_id: The number, which starts
            with a sign.
        reason: Always 'too late'.
    """
SECTION = "## Returns\n\nA return needs\nthe order number.\n\n- Ask for #S123456.\n- Refund it."


def passage(text, kind="task", task="1"):
    return Passage(text, kind, tuple(SHOP.spans(text, kind, [task], TERMS)))


def model(answer):
    """An `Ask` that draws twice, and the requests that it has had."""
    asked = []

    async def ask(messages, read, *, subject=None):
        asked.append(items := json.loads(messages[-1]["content"])["items"])
        for _ in range(2):
            texts = answer(items)
            try:
                return read(json.dumps([{"id": key, "text": text} for key, text in texts.items()]))
            except UnusableReply as error:
                reason = error
        raise NoAnswer(str(reason))

    return ask, asked


def translated(answer, passages):
    (ask, asked), outcome = model(answer), Translations()
    finished(translate(ask, Brief("Malay"), passages, outcome))
    return outcome, asked


@pytest.mark.parametrize(
    ("text", "kind", "settled"),
    [
        ("You are Ana Reyes, ana.r@example.com.", "task", ["Ana Reyes", "ana.r@example.com"]),
        ("Send it to 9 Quay Road and say ring twice.", "task", ["9 Quay Road", "ring twice"]),
        ("Order #S123456 of ana_7 cost $44.08", "task", ["#S123456", "ana_7", "$44.08"]),
        ("Then say ###STOP### or call 555-010-2030.", "task", ["###STOP###", "555-010-2030"]),
        ("You want two tea pots by 11am.", "task", ["Teko"]),
        ("A pending order is too late for storage.", "policy", []),
        ("It is 'pending' or `pending`", "policy", ["menunggu", "`menunggu`"]),
        ("Pay by **gift card**", "policy", ["kad hadiah"]),
        ("Record 'too late' with `close(x)`.", "policy", ["too late", "`close(x)`"]),
        ("The customer's order isn't the agent's.", "policy", []),
        ("Marks it 'pending'.\n\nArgs:\n    why: Text.", "tool", ["pending", "Args:", "why:"]),
        ("Bill {bill_id} is paid", "message", ["{bill_id}"]),
        ("too late", "label", ["too late"]),
        ("pending", "label", []),
    ],
)  # fmt: skip
def test_what_a_translator_may_not_reword_is_masked(text, kind, settled):
    assert [span.value for span in passage(text, kind).masks.values()] == settled


def test_a_plain_phrase_is_kept_only_in_the_task_that_needs_it():
    assert not passage("Ask them to ring twice.", task="2").masks


def test_the_values_that_are_not_mapped_back_are_found_from_the_pack(starter):
    corpora = {
        name: domain_corpus(starter, name, "ms") for name in ("airline", "retail", "telecom")
    }
    terms = {
        name: {s.text for s in c.documents[0].segments.values()} for name, c in corpora.items()
    }
    assert {"pending", "Rice Cooker"} <= terms["retail"]
    assert "no longer needed" not in terms["retail"]  # a free string that the docs offer
    assert "economy" in terms["airline"]  # an enum, which is mapped back
    assert not {"internet", "4g_only"} & terms["telecom"]  # inside a union, and a code


def test_a_wrapped_sentence_stays_whole_in_the_schema():
    doc = parse_doc("cancel", outline.unwrapped(DOCSTRING))
    assert doc.description == "Cancel an order. If it has been sent, refuse."
    assert doc.parameters["order_id"] == "The number, which starts with a sign."
    assert doc.parameters["reason"] == "Always 'too late'."


def test_a_comment_in_a_code_fence_starts_no_section():
    assert outline.sections("Hi\n# A\n```\n# no\n```\n## B") == [
        "Hi\n",
        "# A\n```\n# no\n```\n",
        "## B",
    ]


MARKS = "# - 1. ' ` ** ``` . : word Ana 1234 a_b {x} __PH_0__ Args:"
WORDS = st.sampled_from([*MARKS.split(), " ", "\n"])


@given(st.lists(WORDS).map("".join), st.sampled_from(["task", "policy", "tool"]))
def test_any_text_comes_back_from_its_masks_sections_and_pieces(text, kind):
    assert "".join(outline.sections(text)) == text
    whole = passage(text.strip(), kind)
    assert whole.restore(whole.masked).split() == text.split()
    pieces = {place: piece.untranslated for place, piece in whole.pieces().items()}
    assert whole.assembled(pieces) == text.strip()


@pytest.mark.parametrize(
    ("text", "kind", "reply", "complaint"),
    [
        ("Cancel #S123456.", "task", "Batal #S1234567.", "lacks '#S123456'"),
        ("Cancel it.", "task", "Batal __PH_3__.", "placeholder"),
        ("Cancel it.", "task", "Batal\x1b[2J", "damaged"),
        ("Cancel it.", "task", "Bat\ufffdl", "damaged"),
        ("Cancel it.", "task", " ", "empty"),
        ("Cancel it.", "task", "Of course! " * 30, "longer"),
        ("A long story. " * 30, "task", "Cerita.", "shorter"),
        ("You want to cancel it.", "task", "You want to cancel it.", "not translated"),
        ("## Returns\nAsk.", "policy", "# Pulangan\nTanya.", "headings"),
        ("- One\n- Two", "policy", "- Satu, dua", "list items"),
        ("Do.\n\nArgs:\n    why: Text.", "tool", "Buat. Args: why: Teks.", "parameters"),
        ("Bill {id} is paid", "message", "Bil {id} {dibayar}", "slot"),
        ("pending", "label", "menunggu\n(a status)", "one line"),
    ],
)
def test_a_bad_translation_is_refused(text, kind, reply, complaint):
    assert complaint in "; ".join(slips(passage(text, kind), reply))


def test_a_value_may_be_written_out_but_prose_does_not_stand_in_for_it():
    one = passage("A pending order is 'pending'.", "policy")
    assert not list(dropped(one, "Pesanan menunggu ialah 'menunggu'."))
    assert list(dropped(one, "Pesanan menunggu ialah ''."))


def test_a_person_may_respell_what_no_tool_needs():
    text = passage("Ana pays $44.08 for #S123456.")
    assert not list(faults(text, "อานาจ่าย 44,08 สำหรับ #S123456"))
    assert list(slips(text, "อานาจ่าย 44,08 สำหรับ #S123456"))


@pytest.mark.parametrize(
    ("reply", "texts"),
    [
        ('Sure:\n```json\n{"translations": [{"id": 1, "text": "a"}]}\n```', {"1": "a"}),
        ('<think>{no}</think>[{"id": "1", "text": "a"}]', {"1": "a"}),
        ('{"translations": [{"id": "1", "text": "a"}, {"id": "1", "text": "b"}]}', {}),
        ('{"translations": [{"id": "1", "text": null}, 7]}', {}),
        ('{"translations": [{"id": "1", "te', {}),
    ],
)  # fmt: skip
def test_replies_are_read_as_models_write_them(reply, texts):
    assert read_reply(reply) == texts


def test_batches_are_bounded_and_of_one_kind():
    texts = [passage(f"Text {n}", ("task", "policy")[n % 2]) for n in range(7)]
    made = list(batches([*texts, passage("x" * 7000)], 3))
    assert sorted(map(len, made)) == [1, 1, 3, 3]
    assert all(len({one.kind for one in batch}) == 1 for batch in made)


def test_a_batch_is_halved_until_a_model_copes():
    def small_only(items):
        return {item["id"]: pseudo(item["text"]) for item in items} if len(items) <= 2 else {}

    outcome, asked = translated(small_only, [passage(f"Text {n}") for n in range(8)])
    assert len(outcome.translations) == 8
    assert list(map(len, asked)) == [8, 4, 2, 2, 4, 2, 2]


def test_only_the_refused_text_is_asked_again_and_with_the_reason():
    def learns(items):
        texts = {item["id"]: pseudo(item["text"]) for item in items}
        return (
            texts
            if "note" in items[0]
            else {k: t.replace("__PH_0__", "") for k, t in texts.items()}
        )

    outcome, asked = translated(learns, [passage("Hello"), passage("Cancel #S123456")])
    assert [item["note"] for item in asked[1]] == ["it lacks __PH_0__"]
    assert outcome.translations["Cancel #S123456"].endswith(" #S123456")


@pytest.mark.parametrize(
    ("text", "kind"), [(SECTION, "policy"), (outline.unwrapped(DOCSTRING), "tool")]
)
def test_a_model_that_flattens_structure_is_given_whole_sentences_one_by_one(text, kind):
    def flattens(items):
        return {item["id"]: "» " + " ".join(pseudo(item["text"]).split()) for item in items}

    outcome, asked = translated(flattens, [passage(text, kind)])
    assert not list(slips(passage(text, kind), outcome.translations[text]))
    assert all(item["text"].endswith((".", "Returns")) for item in asked[-1])


def test_nothing_unchecked_is_accepted_in_the_end():
    def loses(items):
        return {item["id"]: "Batalkan pesanan" for item in items}

    outcome, _ = translated(loses, [passage("Cancel order #S123456")])
    assert not outcome.translations
    assert outcome.failures == {"Cancel order #S123456": "it lacks __PH_0__"}


def test_a_term_clashes_with_an_earlier_one_or_with_an_english_value():
    new = {"Active": "aktif", "active": "aktif", "none": "no", "no": "tidak", "fair": "baik"}
    found = clashes(new, {"good": "baik"}, [*new, "good"])
    assert found == {"active": "Active", "none": "no", "fair": "good"}
