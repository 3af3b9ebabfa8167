"""What a pack's edition is, and what follows from it."""

import json
import pickle

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.conversation import Conversation, Rules
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import open_pack
from support.packs import edited

RETAIL, TELECOM = CellId("english", "retail", "en"), CellId("english", "telecom", "en")
MIX = "2lang_uniform_en-th"


def reply(environment, name, side="assistant", **arguments):
    return environment.execute(ToolCall("1", name, arguments, side)).content


def test_a_pack_keeps_the_edition_it_is_put_under(starter):
    upstream = starter.under("TAU2")
    assert (starter.edition.name, upstream.own_edition.name) == ("seatau", "seatau")
    assert upstream is starter.under("tau2") and starter is starter.under(None)
    assert pickle.loads(pickle.dumps(upstream.portable())).edition.name == "tau2"
    assert compile_cell(upstream, RETAIL).digest != compile_cell(starter, RETAIL).digest
    with pytest.raises(InputError, match="Did you mean 'tau2'"):
        starter.under("tau3")


@pytest.mark.parametrize(
    ("name", "edition", "is_release"),
    [("tau2", "tau2", True), ("banking", "tau2", True), ("benchmark", "seatau", False)],
)
def test_released_packs_are_known_without_a_mark(shared, name, edition, is_release):
    pack = open_pack(shared / f"{name}.tar.xz")
    assert (pack.edition.name, pack.is_release) == (edition, is_release)
    assert not pack.under("seatau" if edition == "tau2" else "tau2").is_release


def test_a_changed_file_of_upstream_is_named_but_its_line_ends_change_nothing(shared):
    pack, policy = open_pack(shared / "tau2.tar.xz"), "tau2/domains/retail/policy.md"
    own = dict.fromkeys(pack.borrowed)
    assert edited(pack, own | {policy: pack.read(policy).replace(b"\n", b"\r\n")}).is_release
    prompts = pack.parse(layout.PROMPTS)
    prompts["agent_instruction"]["text"] += " Be brief."
    changes = {policy: "Obey.", layout.PROMPTS: prompts, "tau2/domains/retail/db.json": None}
    assert edited(pack, own | changes).release_differences == {
        layout.PROMPTS: "changed",
        "tau2/domains/retail/db.json": "missing",
        policy: "changed",
    }


@pytest.mark.parametrize(
    ("edition", "ending"), [("seatau", "max_steps"), ("tau2", "too_many_errors")]
)
def test_the_edition_decides_the_ending_when_both_limits_are_reached_at_once(
    starter, edition, ending
):
    cell = compile_cell(starter.under(edition), RETAIL)
    conversation = Conversation(cell, cell.tasks()[0], Rules(max_steps=3, max_errors=1))
    conversation.say(Message("user", "Hello."))
    conversation.say(Message("assistant", None, (ToolCall("1", "calculate", {}),)))
    assert conversation.termination == ending


@pytest.mark.parametrize(("edition", "level"), [("seatau", "excellent"), ("tau2", "poor")])
def test_upstream_spoils_later_vpn_connections_of_that_episode_alone(starter, edition, level):
    cell = compile_cell(starter.under(edition), TELECOM)
    spoilt, fresh = (cell.environment(cell.tasks()[0]) for _ in range(2))
    cell.domain.user.callables["break_vpn"](spoilt.state["user"])
    for environment, expected in (spoilt, level), (fresh, "excellent"):
        reply(environment, "disconnect_vpn", "user")
        reply(environment, "connect_vpn", "user")
        assert expected in reply(environment, "check_vpn_status", "user")


@pytest.mark.parametrize("edition", ["seatau", "tau2"])
def test_upstream_gives_every_changed_item_the_last_price(real_pack, edition):
    cell = compile_cell(real_pack.under(edition), RETAIL)
    actions = (a for task in cell.tasks() for a in task.actions)
    changes = (a.arguments for a in actions if a.name == "modify_pending_order_items")
    arguments = next(one for one in changes if len(one["item_ids"]) > 2)
    environment = cell.environment(cell.tasks()[0])
    order = json.loads(reply(environment, "modify_pending_order_items", **arguments))
    prices = {i["price"] for i in order["items"] if i["item_id"] in arguments["new_item_ids"]}
    assert len(prices) == (1 if edition == "tau2" else len(arguments["item_ids"]))


@pytest.fixture(params=["first", "later"])
def either_naming(request, starter):
    later = {
        "english": [],
        "l2_tools": ["tools"],
        "l2_tools_mix": ["tool_mix"],
        "l2_interaction": ["user_system", "agent_system", "greeting"],
        "l2_domain": ["all"],
    }
    scenarios = {"scenarios": {name: {"lang_components": c} for name, c in later.items()}}
    return edited(starter, {layout.SCENARIOS: scenarios} if request.param == "later" else {})


def test_both_namings_of_the_tool_scenarios_give_the_same_cells(starter, either_naming):
    cells = plan_cells(either_naming, tool_mixes=[MIX])
    assert cells == plan_cells(starter, domains=["retail"], tool_mixes=[MIX])
    for cell in (cell for cell in cells if cell.scenario == "l2_tools"):
        assert compile_cell(either_naming, cell).digest == compile_cell(starter, cell).digest
    mixed = CellId("l2_tools", "retail", "en", MIX)
    assert plan_cells(either_naming, ["L2-tools-mix"], [], ["th"], [MIX]) == [mixed]
    both = plan_cells(either_naming, ["l2_tools", "l2_tools_mix"], [], ["th"], [MIX])
    assert both == [CellId("l2_tools", "retail", "th"), mixed]
    with pytest.raises(InputError, match="needs a tool mix"):
        plan_cells(either_naming, ["l2_tools_mix"], [], ["th"])
