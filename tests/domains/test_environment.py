import hashlib
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness.common.errors import InputError
from seatau_harness.domains.domain import domain_names, get_domain
from seatau_harness.domains.environment import Environment
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task
from support.worlds import use, world_of

PLUGIN = """
from seatau_harness.domains.domain import Domain, Toolkit
from seatau_harness.domains.tool import ToolError, read, write

@read
def get_book(db, book_id: str):
    return db["books"][book_id]

@write
def lend(db, book_id: str, days: int = 14):
    if db["books"][book_id]["days"]:
        raise ToolError("Already lent")
    db["books"].edit(book_id)["days"] = days
    return "Lent"

@write
def careless(db, book_id: str):
    db["books"][book_id]["days"] = 99

LIBRARY = Domain("library", Toolkit("LibraryTools", [get_book, lend, careless]))
"""


def task_with(**initial_state):
    scenario = {"instructions": "Ask."}
    return Task.model_validate({"id": 7, "user_scenario": scenario, "initial_state": initial_state})


def test_a_custom_domain_offers_and_runs_its_tools(tmp_path, monkeypatch):
    (tmp_path / "my_library.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    domain = get_domain("my_library:LIBRARY")
    databases = domain.load({"db.json": {"books": {"b1": {"days": 0}}}})
    first, second = Environment(domain, databases), Environment(domain, databases)

    assert domain.agent_tools["lend"].parameters["required"] == ["book_id"]
    assert [use(first, "lend", book_id="b1") for _ in "12"] == ["Lent", "Error: Already lent"]
    assert "`edit`" in use(second, "careless", book_id="b1")
    assert use(second, "get_book", book_id="b1") == {"days": 0}
    assert first.differences(second) == [{"path": "/db/books/b1/days", "expected": 0, "actual": 14}]


@pytest.mark.parametrize(
    ("name", "message"),
    [("retial", "Did you mean 'retail'"), ("no_module:X", "no_module"), ("json:loads", "Domain")],
)
def test_a_wrong_domain_is_named(name, message):
    with pytest.raises(InputError, match=message):
        get_domain(name)


def test_a_bad_database_is_refused_with_the_place(starter):
    shop = starter.parse("tau2/domains/retail/db.json")
    shop["orders"]["#S310041"]["status"] = "lost"
    with pytest.raises(InputError, match=r"db\.json.*orders\.#S310041\.status"):
        get_domain("retail").load({"db.json": shop})


@pytest.mark.parametrize(
    ("name", "side", "arguments", "ending"),
    [
        ("fly", "assistant", {}, "Tool 'fly' not found."),
        ("calculate", "user", {}, "User tools not available"),
        ("calculate", "assistant", {"db": 1}, "got an unexpected keyword argument 'db'"),
        ("cancel_pending_order", "assistant", {}, "arguments: 'order_id' and 'reason'"),
        ("find_user_id_by_name_zip", "assistant", {}, "'first_name', 'last_name', and 'zip'"),
        ("calculate", "assistant", {"expression": "1" * 3_000_000}, "longer than 262,144 bytes"),
        ("calculate", "assistant", {"expression": json.loads("[" * 99 + "]" * 99)}, "levels deep"),
    ],
    ids=range(7),
)
def test_a_call_that_never_reaches_a_tool_gets_an_error_reply(
    starter, name, side, arguments, ending
):
    assert use(world_of(starter, "retail"), name, side, **arguments).endswith(ending)


def test_solo_mode_gives_the_agent_the_phone_and_the_user_nothing(starter):
    assert "not found" in use(world_of(starter, "telecom"), "toggle_data")
    solo = world_of(starter, "telecom", solo=True)
    assert use(solo, "toggle_data")["mobile_data_enabled"] is False
    assert "not allowed in solo mode" in use(solo, "toggle_data", "user")


def test_initial_data_is_merged_into_its_own_side(starter):
    environment = world_of(starter, "telecom")
    environment.initialize(
        task_with(initialization_data={"user_data": {"device": {"battery_level": "5"}}})
    )
    changes = environment.differences(world_of(starter, "telecom"))
    assert [(c["path"], c["actual"]) for c in changes] == [("/user_db/device/battery_level", 5)]


def test_a_failing_initial_state_names_its_task(starter):
    function = {"env_type": "user", "func_name": "melt", "arguments": {}}
    with pytest.raises(InputError, match=r"task '7'.*melt"):
        world_of(starter, "telecom").initialize(task_with(initialization_actions=[function]))


JUNK = st.sampled_from([None, True, -1, 2.0, 0.5, 10**30, "", "x", "\ud800", [], ["x"], {}, [{}]])


@settings(max_examples=120)
@given(
    st.sampled_from(sorted(set(domain_names()) - {"banking_knowledge"})), st.data()
)  # not in starter
def test_any_calls_get_replies_replay_alike_and_leave_other_episodes_alone(starter, name, data):
    task = data.draw(st.sampled_from([task for task in starter.tasks(name) if task.actions]))
    start = world_of(starter, name)
    start.initialize(task)
    before = json.dumps([start.dump(side) for side in start.state])
    live, messages = start.fork(), []
    for action in data.draw(st.lists(st.sampled_from(task.actions), max_size=8)):
        arguments = dict(action.arguments)
        if arguments and data.draw(st.booleans()):
            arguments[data.draw(st.sampled_from(list(arguments)))] = data.draw(JUNK)
        call, written = ToolCall("id", action.name, arguments, action.requestor), repr(arguments)
        messages += [Message(action.requestor, tool_calls=(call,)), live.execute(call)]
        assert "shared between episodes" not in messages[-1].content
        assert repr(arguments) == written
        live = live.fork()
    replayed = start.fork()
    replayed.replay(messages)
    assert not replayed.differences(live)
    assert json.dumps([start.dump(side) for side in start.state]) == before


@pytest.mark.parametrize(
    ("name", "side", "digest"),
    [
        ("retail", "assistant", "b25c9cb211f5efcaee5dd646054a73c4"),
        ("airline", "assistant", "124e39a664b56402bcd09cb8a6a9cece"),
        ("telecom", "assistant", "304cf5ef059852e117ea801ab9a5efc2"),
        ("telecom", "user", "e1f3a8637388808221228ff3f8729444"),
    ],
)
def test_the_benchmarks_databases_load_to_the_references_hash(real_pack, name, side, digest):
    text = json.dumps(world_of(real_pack, name).dump(side), sort_keys=True)
    assert hashlib.sha256(text.encode()).hexdigest().startswith(digest)
