import csv
import json
import random
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from seatau_harness import InputError, read_tables
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.interchange import table_files
from seatau_harness.results.tables import calls as calls_table
from seatau_harness.results.tables import messages as messages_table
from seatau_harness.results.tables import pages
from seatau_harness.results.tables.schemas import SCHEMAS
from seatau_harness.store.rows import _packed_message
from seatau_harness.store.store import Store
from support.results import SCRIPTED, rows
from support.server import CALLS_AN_EPISODE, Provider, completion, default_reply, error
from support.sweeps import calls

HOSTILE = '=SUM(A1) \ud800 "好的",\r\n<script>'
PRICES = {f"openai/{role}": {"input": 1000, "output": 0} for role in ("agent", "user", "judge")}


@pytest.fixture
def played(cli):
    """One episode, whose agent's texts are as awkward as can be."""

    def behave(call):
        return completion(HOSTILE) if call.role == "agent" and call.turn else None

    with Provider(behave) as provider:
        flags = [*provider.flags(), "--task-ids", 0, "--prices", json.dumps(PRICES)]
        assert cli("sweep", *flags, "--store", "seatau.db")[0] == 0
    return cli


def test_parquet_holds_what_was_played(played):
    assert played("export", "--out", "out")[0] == 0
    files = {name: pq.read_table(f"out/{name}.parquet") for name in SCHEMAS}
    assert {name: table.schema for name, table in files.items()} == SCHEMAS
    assert files == read_tables("seatau.db")

    [episode] = files["episodes"].to_pylist()
    assert (episode["task_id"], episode["status"], episode["reward"]) == ("0", "scored", 0.0)
    assert (episode["calls"], episode["prompt_tokens"]) == (CALLS_AN_EPISODE, 600)
    assert (episode["cost"], episode["agent_cost"]) == pytest.approx((0.6, 0.3))
    assert not episode["simulated"]

    messages = files["messages"].to_pylist()
    assert [m["is_greeting"] for m in messages] == [True] + [False] * 7
    assert json.loads(messages[2]["tool_calls"])[0]["arguments"] == {"expression": "2 + 3"}
    assert (messages[3]["tool_call_id"], messages[3]["error"]) == ("call_0", False)
    assert messages[4]["content"] == HOSTILE.replace("\ud800", "?")
    assert (messages[1]["detected_language"], messages[1]["expected_language_match"]) == (
        "en",
        True,
    )
    assert messages[3]["expected_language_match"] is None

    calls = files["calls"].to_pylist()
    assert [call["turn_idx"] for call in calls] == [1, 2, 4, 5, 6, 7]
    assert json.loads(calls[2]["reply"])["content"] == HOSTILE
    assert ("DB", False, True) in rows("checks", "component", "met", "counted")
    assert len(files["reviews"]) == 0


def test_csv_is_safe_in_a_spreadsheet_and_json_lines_are_exact(played):
    assert played("export", "--format", "CSV")[0] == played("export", "--format", "jsonl")[0] == 0
    text = HOSTILE.replace("\ud800", "?")
    with Path("export/messages.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file))[4]["content"] == f"'{text}"
    lines = Path("export/messages.jsonl").read_bytes().splitlines()
    assert [json.loads(line) for line in lines] == rows("messages")
    assert Path("export/reviews.csv").read_text("utf-8-sig").startswith("sweep,episode_id,kind,")


def test_episodes_without_a_score_or_a_price_have_nulls(cli):
    with Provider(lambda call: error(500) if call.number > 2 else None) as provider:
        assert cli("sweep", *provider.flags(), "--task-ids", 0, "--max-retries", 0)[0] == 3
    found = rows("episodes", "status", "reward", "cost", "fault", "calls", store="s.db")
    assert found == [("failed", None, None, "provider", 2)]


def test_reviews_have_a_row_for_each_error(cli):
    cell = ["--scenarios", "english", "--domains", "retail", "--task-ids", 0, "--no-report"]
    assert cli("sweep", "--agent-llm", "scripted/idle", *SCRIPTED, *cell, "--review")[0] == 0
    reviews = rows("reviews")
    assert {review["labelled_by"] for review in reviews} == {"model"}
    assert any(r["kind"] == "full" and r["source"] == "agent" and r["tags"] for r in reviews)
    assert [r["fault_owner"] for r in reviews if r["kind"] == "attribution"] == ["agent"]
    assert rows("episodes", "simulated") == [True]


def test_small_pages_give_the_same_values(cli, monkeypatch):
    cell = ["--scenarios", "english", "--domains", "retail", "--num-tasks", 3, "--num-trials", 1]
    assert cli("sweep", *SCRIPTED, "--agent-llm", "scripted/idle", *cell, "--no-report")[0] == 0
    whole = read_tables("seatau.db")
    monkeypatch.setattr(pages, "EPISODES_A_PAGE", 1)
    monkeypatch.setattr(calls_table, "CALLS_A_PAGE", 4)
    monkeypatch.setattr(table_files, "ROW_GROUP_BYTES", 1)
    assert cli("export")[0] == 0
    assert pq.ParquetFile("export/messages.parquet").num_row_groups == 3
    for name, table in whole.items():
        assert pq.read_table(f"export/{name}.parquet") == table
        assert read_tables("seatau.db", tables=name) == {name: table}


def test_tool_calls_are_spelt_as_the_json_module_spells_them():
    for arguments in {}, {"a": 'ไทย "\\u \0\x7f', "b": [1e22, 10**30, 1.0]}, {"c": "\n"}:
        message = Message("assistant", None, (ToolCall('ก"', "名", arguments),) * 2)
        *_, stored = _packed_message(message)
        expected = json.dumps(message.to_json(0)["tool_calls"], ensure_ascii=False)
        assert messages_table._tool_calls(stored) == expected


def test_an_export_that_fails_leaves_the_old_file_whole(played):
    played("export")
    before = {path.name: path.read_bytes() for path in Path("export").iterdir()}
    with Store("seatau.db") as store:
        store.connection.execute("UPDATE transcripts SET body = x'00'")
    status, output = played("export")
    assert status == 3 and "damaged" in output
    assert {path.name: path.read_bytes() for path in Path("export").iterdir()} == before


@pytest.mark.parametrize("body", [b"[0", b'["\xff",[],{},"stop",null]'])
def test_a_damaged_reply_is_named(played, body):
    with Store("seatau.db") as store:
        store.connection.execute("UPDATE calls SET body = ? WHERE id = 2", [body])
    status, output = played("export")
    assert status == 3 and "damaged: call 2" in output


def test_bad_requests_are_named(played):
    Path("taken").touch()
    assert played("export", "--out", "taken") == (
        2,
        "error: Cannot write to the folder taken: it is a file.\n",
    )
    assert "Did you mean 'default'" in played("export", "--name", "defualt")[1]
    with pytest.raises(InputError, match="Did you mean 'episodes'"):
        read_tables("seatau.db", tables="episode")


def test_every_column_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/results.md").read_text("utf-8")
    for name, schema in SCHEMAS.items():
        section = page.partition(f"### {name}\n")[2].partition("\n#")[0]
        first_cells = " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(schema.names[2:])


@pytest.mark.usefixtures("hosted")
def test_reasoning_is_stored_once_and_comes_back_whole(sweep, provider, cli):
    thought = random.Random(0).randbytes(20_000).hex() + 'ไทย "\0'
    carried = {"reasoning": thought, "reasoning_details": [{"type": "text", "text": thought}]}
    provider.behaviour = lambda call: default_reply(call, message=carried)
    assert sweep()[0] == 0
    assert all(len(call.body) < 0.65 * len(thought) for call in calls())
    assert sweep("--name", "b")[0] == 0 and len(provider.calls) == 6
    for reply in read_tables("s.db", tables="calls")["calls"]["reply"].to_pylist():
        assert carried.items() <= json.loads(reply).items()


def test_an_exports_batches_are_bounded_in_bytes(sweep, provider, monkeypatch):
    monkeypatch.setattr("seatau_harness.results.tables.calls.BYTES_A_BATCH", 100_000)
    provider.behaviour = lambda call: default_reply(call, message={"reasoning": "So. " * 10_000})
    assert sweep("--num-trials", 2)[0] == 0
    table = read_tables("s.db", tables="calls")["calls"]
    assert [len(batch) for batch in table.to_batches()] == [3] * 4
