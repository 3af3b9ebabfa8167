"""Run-time mapping under the reference protocol, and what each repair changes in it."""

import json
import re
from dataclasses import fields
from unicodedata import normalize

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.localization.cells.arguments import map_enums
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.documented import documented_spellings
from seatau_harness.localization.cells.protocol import REPAIRS, Repairs
from seatau_harness.localization.cells.vocabulary import Vocabulary, load_vocabulary
from seatau_harness.metrics.rewards.reward import score
from support.packs import RETAIL, edited
from support.server import Provider, completion
from support.sweeps import episodes

LANGUAGES = ["th", "vi", "id", "zh", "tl"]


def thai(pack, domain, *repairs, scenario="l2_domain"):
    cell_id = CellId(scenario, domain, "th")
    return compile_cell(pack, cell_id, repairs=Repairs.of("reference", repairs))


def test_protocol_names_round_trip():
    assert [field.name for field in fields(Repairs)] == list(REPAIRS)
    one = Repairs.of("Reference", ["utf8-replies"])
    assert (one.name, Repairs().name) == ("reference+utf8_replies", "reference")
    assert Repairs.of(one.name) == one == Repairs(utf8_replies=True)
    assert Repairs.of("reference", REPAIRS).name == "repaired"
    with pytest.raises(InputError, match="Did you mean 'repaired'"):
        Repairs.of("repared")
    with pytest.raises(InputError, match="Did you mean 'same_advice'"):
        Repairs.of("reference", ["advice"])


def test_enum_arguments_are_mapped_back_and_free_text_is_not(starter):
    economy = load_vocabulary(starter, "airline", "th").forward["economy"]
    call = ToolCall(
        "1", "book_reservation", {"cabin": economy, "origin": economy, "insurance": economy}
    )
    for cell in thai(starter, "airline"), thai(starter, "airline", *REPAIRS):
        assert cell.canonical_arguments(call) == call.arguments | {"cabin": "economy"}
    assert call.arguments["cabin"] == economy
    unmapped = thai(starter, "airline", scenario="l2_interaction")
    assert unmapped.canonical_arguments(call) == call.arguments


def test_the_walk_follows_refs_lists_and_maps_but_enters_unions_only_if_told():
    enum, record = {"$ref": "#/$defs/E"}, {"$ref": "#/$defs/R"}
    properties = {
        "list": {"items": record},
        "map": {"additionalProperties": enum},
        "either": {"anyOf": [{"const": "a"}, {"type": "string"}]},
        "union": {"anyOf": [record, {"additionalProperties": True}]},
    }
    schema = {
        "$defs": {"E": {"enum": ["a"]}, "R": {"properties": {"e": enum}}},
        "properties": properties,
    }
    given = {"list": [{"e": "x", "f": "x"}], "map": {"k": "x"}, "either": "x", "union": {"e": "x"}}
    mapped = given | {"list": [{"e": "a", "f": "x"}], "map": {"k": "a"}, "either": "a"}
    assert map_enums(given, schema, lambda _, allowed: allowed[0]) == mapped
    entered = map_enums(given, schema, lambda _, allowed: allowed[0], unions=True)
    assert entered == mapped | {"union": {"e": "a"}}


def test_replies_have_values_mapped_and_keys_kept(starter):
    pending = load_vocabulary(starter, "retail", "th").forward["pending"]
    english = json.dumps({"pending": ["pending", "still pending", 1.0]})
    expected = {"pending": [pending, "still pending", 1.0]}
    mapping = thai(starter, "retail").mapping
    assert mapping.reply(english) == json.dumps(expected)
    assert mapping.reply("pending") == pending
    assert mapping.canonical(mapping.reply(english)) == json.loads(english)
    assert thai(starter, "retail", scenario="l2_tools").mapping.reply(english) == english
    readable = thai(starter, "retail", "utf8_replies").mapping.reply(english)
    assert readable == json.dumps(expected, ensure_ascii=False)
    interaction = thai(starter, "retail", "utf8_replies", scenario="l2_interaction")
    assert interaction.mapping.reply(json.dumps(["ไทย", "pending"])) == '["ไทย", "pending"]'


def test_fixed_messages_and_templates_are_translated(starter):
    returns = starter.parse("tau2/domains/telecom/th/tool_returns.json")
    reply = thai(starter, "telecom").mapping.reply
    for entry in *returns["exact"].values(), *returns["templates"].values():
        source, localized = (
            re.sub(r"\{(\w+)\}", r"<\1>", entry[k]) for k in ("source", "localized")
        )
        assert reply(source) == localized != source


def test_errors_lose_their_reason_unless_repaired(starter):
    def content(cell):
        call = ToolCall("1", "get_order_details", {"order_id": "ไทย"})
        return cell.environment(cell.task("0")).execute(call).content

    error = {
        "error": True,
        "error_code": "not_found",
        "tool_name": "get_order_details",
        "arguments": {"order_id": "ไทย"},
    }
    assert content(thai(starter, "retail")) == json.dumps(error)
    repaired = content(thai(starter, "retail", "error_reasons"))
    assert repaired == json.dumps(error | {"reason": "Order not found"})
    assert content(thai(starter, "retail", scenario="l2_tools")) == "Error: Order not found"


def test_user_tools_are_translated_only_when_repaired(starter):
    def descriptions(cell):
        return {schema["function"]["description"] for schema in cell.user_schemas}

    english = descriptions(compile_cell(starter, CellId("english", "telecom", "en")))
    assert descriptions(thai(starter, "telecom")) == english
    assert descriptions(thai(starter, "telecom", "user_tools")).isdisjoint(english)


def test_same_advice_names_the_language_of_the_dialogue(starter):
    plain = thai(starter, "retail", scenario="l2_tools").policy()
    advised = thai(starter, "retail", scenario="l2_interaction").policy()
    assert advised != plain
    repaired = thai(starter, "retail", "same_advice", scenario="l2_tools").policy()
    assert repaired == plain + advised.removeprefix(plain).replace("Thai", "English")
    assert thai(starter, "retail", "same_advice", scenario="l2_interaction").policy() == advised


def test_documented_spellings_are_mapped_back():
    forward = {"red": "đỏ", "blue": "xanh", "gift_card": "thẻ quà", "other": "khác"}
    words = Vocabulary(forward=forward, reverse={v: {k} for k, v in forward.items()})
    english = "The user's 'red', 'blue' or 'green'; or an id like 'gift_card_12'."
    translated = "“lục”, “xanh” hoặc “đỏ”; hoặc 'thẻ quà_12'."
    back = documented_spellings(english, translated, words)
    written = ["đỏ", "xanh", "lục", "thẻ quà_987", "red", "khác", "đỏ quá"]
    meant = ["red", "blue", "green", "gift_card_987", "red", "khác", "đỏ quá"]
    assert list(map(back, written)) == meant
    assert list(map(back.inverted(translated), meant[:4])) == written[:4]


def reward(cell, task, arguments_of):
    """Of an agent that makes the expected calls, writing their arguments its own way."""
    environment, messages = cell.environment(task), [Message("user", "Hello")]
    for action in task.actions:
        call = ToolCall(action.action_id, action.name, arguments_of(action))
        messages += [Message("assistant", None, (call,)), environment.execute(call)]
    criteria = task.evaluation_criteria
    messages.append(Message("assistant", " ".join(criteria.communicate_info or ())))
    verdicts = [
        {"nl_assertion": text, "met": True, "justification": ""}
        for text in criteria.nl_assertions or ()
    ]
    return score(cell, task, messages, "user_stop", verdicts=verdicts).reward


def following_the_docs(cell):
    """Reads the reasons off the schema, as a model does, with no help from the cell."""

    def quoted(schemas):
        [tool] = (s["function"] for s in schemas if s["function"]["name"] == "cancel_pending_order")
        return re.findall("'(.+?)'", tool["parameters"]["properties"]["reason"]["description"])

    english = compile_cell(cell.pack, CellId("english", "retail", "en"))
    offered = dict(zip(quoted(english.agent_schemas), quoted(cell.agent_schemas), strict=True))
    return lambda action: {
        k: offered[v] if k == "reason" else v for k, v in action.arguments.items()
    }


def failed(pack, cell_id, repairs, agent=following_the_docs):
    cell = compile_cell(pack, cell_id, repairs=repairs)
    arguments_of = agent(cell)
    return [task.id for task in cell.tasks() if reward(cell, task, arguments_of) < 1]


@pytest.mark.parametrize(
    "cell_id",
    [CellId("l2_domain", "retail", "th"), CellId("l2_tools", "retail", "en", "1lang_th")],
    ids=str,
)
def test_a_planted_trap_in_the_docs_is_repaired(starter, cell_id):
    name = f"{RETAIL}/th/tools.json"
    docs = (
        starter.text(name).replace("no longer needed", "ไม่เอา").replace("ordered by mistake", "ผิด")
    )
    pack = edited(starter, {name: docs})
    cancelling = [
        task.id
        for task in starter.tasks("retail")
        if any("reason" in a.arguments for a in task.actions)
    ]
    assert failed(pack, cell_id, Repairs()) == cancelling != []
    assert failed(pack, cell_id, Repairs(documented_values=True)) == []


@pytest.mark.parametrize(
    "cell_id",
    [
        *(CellId("l2_domain", "retail", code) for code in LANGUAGES),
        CellId("l2_tools", "retail", "zh"),
        CellId("l2_tools", "retail", "en", "4lang_uniform_en-th-vi-id"),
    ],
    ids=str,
)
def test_following_the_real_docs_fails_cancellations_unless_repaired(shared, real_pack, cell_id):
    audit = json.loads((shared / "reference/audit.json").read_bytes())
    expected = audit["l2_domain__retail__th"]["fail_with_translated_cancel_reason"]
    assert len(expected) == 18
    assert failed(real_pack, cell_id, Repairs()) == expected
    assert failed(real_pack, cell_id, Repairs.of("repaired")) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_value_that_the_real_docs_offer_is_mapped_back_when_repaired(real_pack, language):
    respelt = 0
    for domain in "airline", "retail":
        cell_id = CellId("l2_domain", domain, language)
        cell = compile_cell(real_pack, cell_id, repairs=Repairs(documented_values=True))
        for action in (action for task in cell.tasks() for action in task.actions):
            call = ToolCall("1", action.name, cell.documented_arguments(action))
            assert cell.canonical_arguments(call) == action.arguments
            respelt += call.arguments != cell.localized_arguments(action)
    assert respelt >= 18


@pytest.mark.parametrize("protocol, reward", [("reference", 0), ("repaired", 1)])
def test_a_label_with_combining_accents_is_the_same_label(cli, starter, protocol, reward):
    cell = compile_cell(starter, CellId("l2_domain", "airline", "vi"))
    task = next(t for t in cell.tasks() if any("cabin" in a.arguments for a in t.actions))
    written = [
        (a.name, normalize("NFD", json.dumps(cell.localized_arguments(a), ensure_ascii=False)))
        for a in task.actions
    ]

    def agent(call):
        told = " ".join(["Xong.", *(task.evaluation_criteria.communicate_info or ())])
        return completion(told) if call.turn else completion(None, written)

    where = [
        "--data",
        "starter",
        "--scenarios",
        "l2_domain",
        "--domains",
        "airline",
        "--languages",
        "vi",
    ]
    with Provider(lambda call: agent(call) if call.role == "agent" else None) as provider:
        cli("sweep", *provider.flags(where), "--task-ids", task.id, "--protocol", protocol)
    assert [episode.reward for episode in episodes()] == [reward]
    assert ("format only" in cli("show", "--store", "s.db", "--each")[1]) == (not reward)
