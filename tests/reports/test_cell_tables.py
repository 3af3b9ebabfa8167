from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness.common.errors import InputError
from seatau_harness.reports.findings import findings
from seatau_harness.reports.published.cell_table import read_cell_table
from seatau_harness.reports.published.paper import paper_runs
from seatau_harness.reports.scores.means import Gaps, standings
from seatau_harness.reports.tables.published import en_vs_l2_perf, experiments, perf_by_language
from seatau_harness.reports.tables.table import percent
from support.reports import page_text, read_csv

pytestmark = pytest.mark.usefixtures("no_figures")

HEADER = "scenario,domain,language,model,pass_hat_1,pass_hat_3,rho_hat_3,total_simulations\n"
ROWS = "english,retail,en,m,0.8,0.6,0.75,1200\nl2_domain,retail,th,m,0.5,0.25,0.5,1200\n"
CLEAN = HEADER + ROWS


def read(text):
    return [(r.contestant, r.cell, r.given, r.counts) for r in read_cell_table(text, "t.csv").runs]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1200", "1.200"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "Results, final\n\n,,,\n" + HEADER + "\n,,,,,,,\n" + ROWS + "\nExported today\n",
        CLEAN.upper().replace(",M,", ",m,"),
        CLEAN + CLEAN,
        CLEAN.replace("0.8,", "80%,").replace("0.5,", '"50,0 %",').replace("1200", '"1,200"'),
        "Scenario,Domain,Language,Model,pass@1,pass^3,ρ³,Total simulations,Remark\n"
        "English,Retail,English,m,80,60,75,1200.0,\nL2 Domain,retail,Thai,m,50,25,50,1200,good\n",
    ],
)
def test_tables_as_people_save_them_read_like_the_clean_one(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_windows_file_gives_a_report(cli, tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes(CLEAN.replace("\n", "\r\n").encode(encoding))
    assert cli("report", "--cells", "t.csv")[0] == 0
    assert [row["gap"] for row in read_csv("t-report/tables/gaps_by_cell.csv")] == ["-0.3"]
    assert "Not known to be the released benchmark" in page_text("t-report")
    assert "Brackets hold" not in page_text("t-report")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column for scenario"),
        (HEADER, "no row under its header"),
        (CLEAN.replace("domain,language", "area,language"), "no column for domain"),
        (CLEAN.replace("0.8", "80"), "line 2: pass_hat_1 is '80'"),
        (CLEAN.replace("0.8", "80").replace("m,0.5", "m,50"), "but pass_hat_1 is in percent"),
        (CLEAN.replace("0.8", "-0.8"), "line 2: pass_hat_1 is '-0.8'"),
        (CLEAN.replace("0.25", "high"), "line 3: pass_hat_3 is 'high', which is not a number"),
        (CLEAN.replace("0.8", "0,8"), "line 2: 9 values stand under 8 headings"),
        (CLEAN[:-15], "line 3: 5 values stand under 8 headings"),
        (CLEAN.replace(",th,", ",,"), "line 3: language is empty"),
        (CLEAN + "english,retail,en,m,0.7,0.6,0.75,1200\n", "line 4: line 2 has other scores"),
        (CLEAN.replace("rho_hat_3", "pass@1"), "two columns both mean pass_hat_1"),
        (HEADER + ROWS * 2501, "limit of 5,000 rows"),
    ],
    ids=range(13),
)
def test_what_would_have_to_be_guessed_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_large_file_is_refused_unread(cli, tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(10**9)
    status, output = cli("report", "--cells", "t.csv")
    assert (status, "limit of 5 MB" in output) == (2, True)


def test_a_rho_above_one_is_flagged_and_not_shown():
    ((*_, numbers, counts),) = read(HEADER + "english,retail,en,m,0.5,1.0,2.0,5\n")
    assert "rho_hat_3" not in numbers
    assert not counts.complete


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(CLEAN)),
            st.integers(0, 12),
            st.text(',;"\n\0%.-e019²٣_ ', max_size=4) | st.text(max_size=3),
        ),
        max_size=3,
    )
)
def test_a_damaged_table_is_read_or_cleanly_refused(damage):
    text = CLEAN
    for at, length, put in damage:
        text = text[:at] + put + text[at + length :]
    try:
        results = read_cell_table(text, "t.csv")
    except InputError as error:
        assert str(error).startswith("t.csv")
        return
    groups = results.groups()
    assert all(findings(Gaps(group)) for group in groups)
    assert all(0 <= (row["pass_hat_1"] or 0) <= 1 for row in experiments(groups).rows)


def test_a_report_never_replaces_other_files(cli, tmp_path):
    (tmp_path / "experiments.csv").write_text(CLEAN)
    (tmp_path / "site/figures").mkdir(parents=True)
    for out in ".", "site":
        status, output = cli("report", "--cells", "experiments.csv", "--out", out)
        assert (status, "Choose another --out" in output) == (2, True)
    assert (tmp_path / "experiments.csv").read_text() == CLEAN


def test_a_new_report_removes_only_the_old_ones_files(cli, tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    cli("report", "--cells", "t.csv", "--out", "out")
    stale, mine = tmp_path / "out/tables/gaps_by_cell.csv", tmp_path / "out/tables/mine.csv"
    mine.write_text("mine")
    assert stale.exists()
    (tmp_path / "t.csv").write_text(HEADER + ROWS.splitlines()[0])
    assert cli("report", "--cells", "t.csv", "--out", "out")[0] == 0
    assert (stale.exists(), mine.exists()) == (False, True)


def test_the_papers_cells_give_its_leaderboard():
    ranked = standings([run for run in paper_runs() if run.cell.scenario == "l2_domain"])
    assert [
        (one.contestant.label, [percent(s.value) for s in one.scores.values()]) for one in ranked
    ] == [
        ("kimi-k2.5", ["60.9", "46.6", "37.7", "59.6"]),
        ("gpt-5-mini", ["56.9", "43.3", "36.3", "62.3"]),
        ("qwen-3-235b-it", ["35.9", "27.7", "23.8", "62.9"]),
    ]


def test_the_shipped_cells_are_the_published_ones(shared):
    files = (shared / "reference/published").glob("paper_v2_*.csv")
    published = [cell for path in files for cell in read(path.read_text("utf-8"))]
    shipped = [(run.contestant, run.cell, run.given, run.counts) for run in paper_runs()]
    assert len(shipped) == 168
    assert sorted(shipped, key=str) == sorted(published, key=str)


def test_the_published_experiments_give_the_published_analyses(cli, shared):
    published = shared / "reference/published"
    assert cli("report", "--cells", published / "experiments.csv", "--out", "out")[0] == 0
    # One model has no L2 tools, so the three are compared without it. Its absence brings it back.
    lines = (published / "experiments.csv").read_text("utf-8").splitlines(keepends=True)
    rest = read_cell_table("".join(line for line in lines if "kimi" not in line), "t.csv")
    for table in perf_by_language, en_vs_l2_perf:
        apart = table(*rest.groups())
        path = Path(f"out/tables/{apart.name}.csv")
        kimi = [line for line in path.read_text("utf-8").splitlines() if "kimi" in line]
        path.write_text(apart.csv() + "\n".join(kimi), "utf-8")

    def numbers(path, keys, values):
        return {
            (*(row[key].lower() for key in keys), value): float(row[value]) if row[value] else None
            for row in read_csv(path)
            for value in values
        }

    for name, keys, values in (
        ("perf_by_language", ["metric", "model", "language"], ["estimate", "n_domains"]),
        (
            "en_vs_l2_perf",
            ["domain", "model", "metric"],
            ["english_estimate", "non_english_estimate", "n_non_english_languages"],
        ),
        (
            "metric_correlations_by_language",
            ["summary_level", "scenario", "domain", "language_metric", "outcome_metric"],
            ["n", "pearson_r", "r_squared"],
        ),
    ):
        theirs = numbers(published / f"analyses/{name}.csv", keys, values)
        assert numbers(f"out/tables/{name}.csv", keys, values) == pytest.approx(theirs, abs=2e-6)

    theirs = read_csv(published / "experiments.csv")
    columns = list(theirs[0])
    assert list(read_csv("out/experiments.csv")[0])[: len(columns)] == columns
    keys, values = columns[:5], columns[6:]
    assert numbers("out/experiments.csv", keys, values) == numbers(
        published / "experiments.csv", keys, values
    )
