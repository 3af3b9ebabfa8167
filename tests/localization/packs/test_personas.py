"""Personas are data: ours cover the six languages, and a pack may add to them."""

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs.layout import PERSONAS
from seatau_harness.localization.packs.personas import persona_of, personas_of
from support.packs import edited


def test_each_persona_has_its_own_guidance_in_each_language(starter):
    personas = personas_of(starter)
    assert list(personas) == ["mixing", "casual", "terse", "impatient"]
    assert all("language model" in one.written_by for one in personas.values())
    codes = ("en", "th", "vi", "id", "zh", "tl")
    assert len({persona_of(starter, name, c).prompt for name in personas for c in codes}) == 24


@pytest.mark.parametrize("user", ["llm", "react", "verify"])
def test_a_persona_only_adds_to_the_end_of_the_users_prompt(starter, user):
    cell = compile_cell(starter, CellId("l2_interaction", "retail", "th"))
    usual, plain, terse = (
        Dialogue(cell, cell.tasks()[0], user=user, **given).request.chat.parts
        for given in ({}, {"persona": "plain"}, {"persona": "Terse"})
    )
    assert (plain, terse[1:]) == (usual, usual[1:])
    assert terse[0].startswith(usual[0].removesuffix(b'"}'))
    assert "อันที่สอง".encode() in terse[0]


def test_a_pack_adds_a_persona_or_a_language_to_one_of_ours(starter):
    added = {"Formal": {"guidance": {"th": "Use ท่าน."}}, "terse": {"guidance": {"ms": "Pendek."}}}
    pack = edited(starter, {PERSONAS: added})
    assert "Use ท่าน." in persona_of(pack, "formal", "th").prompt
    assert "as little as you can" in persona_of(pack, "terse", "ms").prompt
    assert persona_of(pack, "terse", "vi") == persona_of(starter, "terse", "vi")


@pytest.mark.parametrize(
    ("added", "name", "message"),
    [
        ({}, "terse", "no guidance for the language 'ms'"),
        ({}, "ters", "terse"),
        ({"plain": {"guidance": {"ms": "x"}}}, "terse", "the benchmark's user"),
        ({"formal": {"guidanc": {"ms": "x"}}}, "formal", "guidanc"),
        ({"formal": {"guidance": {"ms": " "}}}, "formal", "personas.json"),
    ],
)
def test_a_persona_that_cannot_be_played_is_refused_with_the_cause(starter, added, name, message):
    with pytest.raises(InputError, match=message):
        persona_of(edited(starter, {PERSONAS: added}), name, "ms")
