import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.domains.comparison import table_differences
from seatau_harness.domains.state import SharedTable, TableView

RECORDS = {key: {"colour": "red", "part": {"value": 0, "tags": []}} for key in "abc"}
KEYS = st.sampled_from("abcd")
VALUES = st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, "1", None, [1, 2], [2, 1], float("nan")])
STEPS = st.lists(
    st.tuples(
        st.integers(0, 9),
        st.sampled_from(["fork", "put", "remove", "paint", "edit", "edit part"]),
        KEYS,
        VALUES,
    ),
    max_size=30,
)


def spelt(value):
    return json.dumps(value, sort_keys=True)


def apply(table, plain, step, key, value):
    if step == "put":
        for target in table, plain:
            target[key] = {"colour": "blue", "part": {"value": copy.copy(value), "tags": []}}
    elif key not in plain:
        assert key not in table
    elif step == "remove":
        del table[key], plain[key]
    elif step == "paint":
        table.edit(key)["colour"] = plain[key]["colour"] = "blue"
    elif step == "edit":
        table.edit(key)["part"]["tags"].append(1)
        plain[key]["part"]["tags"].append(1)
    else:
        table.edit(key, "part")["value"] = plain[key]["part"]["value"] = value


@given(STEPS)
def test_forks_behave_like_deep_copies_and_compare_like_their_json(steps):
    loaded = SharedTable(RECORDS)
    pairs = [(TableView(loaded), copy.deepcopy(RECORDS))]
    for which, step, key, value in steps:
        table, plain = pairs[which % len(pairs)]
        if step == "fork":
            pairs.append((table.fork(), copy.deepcopy(plain)))
        else:
            apply(table, plain, step, key, value)
    assert TableView(loaded).dump() == RECORDS
    for table, plain in pairs:
        assert spelt(table.dump()) == spelt(plain)
        for colour in "red", "blue":
            assert table.find("colour", colour) == [
                k for k in table if plain[k]["colour"] == colour
            ]
        for other, its_plain in pairs:
            assert any(table_differences("", table, other)) == (spelt(plain) != spelt(its_plain))


@pytest.mark.parametrize(
    ("expected", "actual"), [(1, 1.0), (0.0, -0.0), (1, True), ("a", "A"), ([1], [1, 1])]
)
def test_a_difference_names_its_field(expected, actual):
    ours = TableView(SharedTable({"a/b": {"n": 0, "same": 5}}))
    theirs = ours.fork()
    ours.edit("a/b")["n"], theirs.edit("a/b")["n"] = expected, actual
    assert spelt(list(table_differences("/t", ours, theirs))) == spelt(
        [{"path": "/t/a~1b/n", "expected": expected, "actual": actual}]
    )


def test_key_order_and_writes_that_change_nothing_are_no_difference():
    ours = TableView(SharedTable({"a": {"x": 1, "y": 2}}))
    theirs = ours.fork()
    theirs["a"] = {"y": 2, "x": 1}
    assert not any(table_differences("", ours, theirs))


def test_tables_that_were_loaded_apart_are_compared_whole():
    ours, theirs = (
        TableView(SharedTable([{"n": 1}, {"n": 2}])),
        TableView(SharedTable([{"n": 1}, {"n": 3}])),
    )
    assert [d["path"] for d in table_differences("", ours, theirs)] == ["/1/n"]


def test_a_list_grows_at_its_end():
    table = TableView(SharedTable([{"id": "x"}]))
    assert [table.append({"id": "y"}), table.append({"id": "x"})] == [1, 2]
    assert table.find("id", "x") == [0, 2]
    assert table.find("id", ["x"]) == []


def test_a_record_that_was_only_read_cannot_be_changed_but_its_copies_can():
    record = TableView(SharedTable(RECORDS))["a"]
    for change in (lambda: record.update(colour="blue"), lambda: record["part"]["tags"].append(1)):
        with pytest.raises(TypeError, match="edit"):
            change()
    for own in copy.deepcopy(record), pickle.loads(pickle.dumps(record)):
        own["part"]["tags"].append(1)
    assert record == RECORDS["a"]


def test_a_write_copies_only_what_it_touches():
    table = TableView(SharedTable({"a": {"big": {"x": [1]}, "small": {"n": 1}}, "b": {}}))
    big = table["a"]["big"]
    table.edit("a", "small")["n"] = 2
    assert list(table.written) == ["a"]
    assert table["a"]["big"] is big
