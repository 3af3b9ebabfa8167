"""The audit of the real benchmark against faults that were found with the reference's own code."""

import json

import pytest

from seatau_harness.metrics.audit.run import audit, measure

pytestmark = pytest.mark.xdist_group("one audit of the real pack")
LANGUAGES = ("en", "th", "zh", "tl")


@pytest.fixture(scope="module")
def known(shared):
    cells = json.loads((shared / "reference/audit.json").read_bytes())
    by_place = {tuple(name.split("__")[1:]): facts for name, facts in cells.items()}
    return {place: facts for place, facts in by_place.items() if place[1] in LANGUAGES}


@pytest.fixture(scope="module")
def tasks_with(real_pack):
    findings = audit(real_pack, languages=LANGUAGES)

    def select(check, domain, language):
        chosen = (
            f for f in findings if (f.check, f.domain, f.language) == (check, domain, language)
        )
        return {task_id for finding in chosen for task_id in finding.task_ids}

    return select


@pytest.mark.parametrize(
    ("check", "key"),
    [
        ("expected_action_error", "expected_action_errors"),
        ("perfect_play_fails", "expected_actions_fail"),
        ("idle_pass", "idle_passes"),
        ("rejected_value", "fail_with_translated_cancel_reason"),
        ("lost_identifier", "identifiers_lost_in_translation"),
        ("inconsistent_name", "product_names_absent_from_task_text"),
    ],
)
def test_the_audit_finds_the_benchmarks_known_faulty_tasks(known, tasks_with, check, key):
    for place, facts in known.items():
        assert tasks_with(check, *place) == set(facts.get(key, ())), place


def test_the_audit_finds_the_benchmarks_translated_addresses(known, tasks_with):
    counts = {place: len(ids) for place in known if (ids := tasks_with("lost_value", *place))}
    assert counts == {("retail", "th"): 10, ("retail", "zh"): 13}


def test_the_audit_measures_the_benchmarks_known_rates(real_pack, known):
    measured = measure(real_pack, languages=LANGUAGES)
    assert len(measured) == len(known)
    for row in measured:
        facts = known[row.domain, row.language]
        assert row.escaped_replies == (
            facts["tool_outputs_with_unicode_escapes"],
            facts["tool_outputs"],
        )
        assert row.unmatched_tasks == (len(facts["expected_actions_unmatched"]), facts["tasks"])
