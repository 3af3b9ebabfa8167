"""Searching, policies and variants, on our own small pack."""

import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from seatau_harness.common.errors import InputError
from seatau_harness.domains.banking.retrieval import grep
from seatau_harness.domains.banking.retrieval.grep_process import Counter
from seatau_harness.domains.banking.retrieval.variants import VARIANTS
from seatau_harness.domains.messages import ToolCall
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.metrics.audit.run import audit
from support.banking import DOMAIN, FREEZE, banking_cell, hidden, task, write_pack

TEXTS = ["Fee fee\nFEES, a fee.", "a b ab Ab [a] (a aaa", "", "— B.A $1"]
PIECES = [*"aAbB .|*+?()^$[]\\", "fee", "FEE", r"\b", r"\B", r"\S", r"\.", "(?:", "{0}", "[^A]"]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.booleans())
@example("fees?", False)
@example("FEES{0}", False)
@example(r"\bA b*", False)
@example("zebra|Fee", False)
@example("(?-i:Fee)", False)
@example("k", False)
@example("aa|fee(s| f)|ee", False)
@example(r"aa\b|fee.*fee", False)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_shortcuts_of_grep_change_no_count(pattern, case_sensitive):
    flags = 0 if case_sensitive else re.IGNORECASE
    try:
        compiled = re.compile(pattern, flags)
    except re.error:
        compiled = re.compile(re.escape(pattern), flags)
    for texts in TEXTS, [*TEXTS, "\N{KELVIN SIGN} feeſ"]:
        expected = [len(list(compiled.finditer(text))) for text in texts]
        assert Counter(texts, case_sensitive).counts(pattern) == expected


def test_a_slow_pattern_is_an_error_and_the_next_one_works(small, monkeypatch):
    monkeypatch.setattr(grep, "SECONDS", 0.2)
    cell = banking_cell(small, "grep_only")
    environment = cell.environment(cell.task("task_1"))
    slow, huge, quick = (
        environment.execute(ToolCall("1", "grep", {"pattern": pattern}))
        for pattern in ("(a+)+b", "a{99999999999999999999}", "fee")
    )
    assert slow.error and "longer than 0.2 seconds" in slow.content
    assert (huge.error, huge.content) == (True, "Error: the repetition number is too large")
    assert re.findall(r"ID: (.*)\n   Score: (\d)", quick.content) == [
        ("fees", "2"),
        ("cards_(1)", "1"),
    ]


def test_each_variant_and_option_is_another_cell(small):
    digests = {banking_cell(small, name).digest for name in VARIANTS}
    assert len(digests | {banking_cell(small, "bm25", {"top_k": 3}).digest}) == 21
    same = [(None, None), ("AllTools", None), ("alltools", {"top_k": 10, "other": 1})]
    assert len({banking_cell(small, *spelling).digest for spelling in same}) == 1


@pytest.mark.parametrize(
    ("variant", "options", "message"),
    [("bm52", None, "bm25"), ("bm25", {"top_k": "many"}, "The retrieval option top_k")],
)
def test_a_wrong_choice_is_named(small, variant, options, message):
    with pytest.raises(InputError, match=message):
        banking_cell(small, variant, options)


def test_a_pack_that_lacks_a_text_is_refused_before_any_reply_needs_it(tmp_path):
    texts = write_pack(tmp_path) / f"tau2/domains/{DOMAIN}/en/tool_texts.json"
    texts.write_text(json.dumps({"frozen": "Cold."}))
    with pytest.raises(InputError, match=r"tool_texts\.json has no entry 'atm_third_party'"):
        banking_cell(open_pack(tmp_path))


def test_a_pack_saved_on_windows_is_the_same_cell(small, tmp_path):
    for path in write_pack(tmp_path).rglob("*.*"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    digests = {banking_cell(pack, "full_kb").digest for pack in (small, open_pack(tmp_path))}
    assert len(digests) == 1


def test_the_audit_finds_planted_faults(tmp_path):
    tasks = [
        task("sound", ["cards_(1)"], *FREEZE),
        task("unnamed", ["fees"], *FREEZE),
        task("repeated", ["cards_(1)"], *FREEZE, FREEZE[1]),
        task("incomplete", ["cards_(1)"], *hidden("freeze_debit_card_3892")),
        task("as_text", ["cards_(1)"], *FREEZE, basis="ACTION"),
    ]
    findings = audit(open_pack(write_pack(tmp_path, tasks)))
    assert {(f.severity, f.check, *f.task_ids) for f in findings} == {
        ("warning", "unnamed_tool", "task_unnamed"),
        ("note", "expected_action_error", "task_repeated"),
        ("error", "expected_action_error", "task_incomplete"),
        ("note", "idle_pass", "task_incomplete"),
        ("error", "fragile_argument", "task_as_text"),
    }


def test_the_audit_finds_upstreams_two_broken_tasks(banking):
    broken = {f.task_ids for f in audit(banking) if f.severity == "error"}
    assert broken == {("task_053",), ("task_083",)}
