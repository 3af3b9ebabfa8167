import math

import pytest
from matplotlib.text import Text

from seatau_harness.reports.figures import canvas, gallery, performance
from seatau_harness.reports.report import write_files
from seatau_harness.reports.scores.cautions import SIMULATED
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from support.reports import group_of, page_text, run_of

MIXED = [[1, 1, 1], [1, 0, 1], [0, 0, 0]]


def drawn(folder):
    return {path.stem for path in folder.glob("figures/*.png")}


def test_a_figure_carries_its_caveats_inside_its_own_edges(tmp_path):
    label = r"$\bad{ ผู้ช่วย 助手"
    group = group_of(
        run_of(MIXED, label, simulated=True),
        run_of([[1, None, 0], *MIXED[1:]], label, "l2_domain", language="th", simulated=True),
    )
    with canvas.house_style(group):
        figure = performance.gaps_to_english(group).figure
        canvas.save(figure, group, tmp_path / "figure")
        texts = " ".join(text.get_text() for text in figure.findobj(Text))
        edges = figure.get_tightbbox()
    assert SIMULATED in texts
    assert "17 of 18 scored" in texts
    assert f"{label} (simulated)" in texts
    assert min(edges.min) >= 0
    assert (edges.max <= figure.get_size_inches()).all()
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_figure_shows_the_scores():
    group = group_of(
        run_of(MIXED), run_of([[0, 0, 0], *MIXED[1:]], "model", "l2_domain", language="th")
    )
    passes, rhos = performance.language_degradation(group).figure.axes
    assert passes.lines[0].get_ydata() == pytest.approx([500 / 9, 200 / 9])
    assert rhos.lines[0].get_ydata() == pytest.approx([60, 0])


@pytest.mark.parametrize(
    ("runs", "figures", "said"),
    [
        (
            [run_of([[None]]), run_of([[None]], scenario="l2_domain", language="th")],
            set(),
            "Nothing is scored",
        ),
        ([run_of([[1], [0]])], {"perf_by_language"}, "In English, model passes 50.0%"),
        (
            [run_of([[0, 0, 0]], "m", "own", "library", "ms")],
            {"perf_by_language"},
            "In own, m passes",
        ),
    ],
    ids=["nothing scored", "one cell", "other names"],
)
def test_what_the_results_cannot_give_is_left_out(tmp_path, runs, figures, said):
    write_files(ReportData(runs, [SourceDescription("s", "sweep")]), tmp_path)
    assert drawn(tmp_path) == figures
    assert said in page_text(tmp_path)


def two_languages():
    """The second contestant has nothing in L2 interaction."""
    cells = [("english", "en"), ("l2_interaction", "th"), ("l2_domain", "th")]
    return group_of(
        *(
            run_of([[1, 1, 1]] * (1 + d + c) + MIXED, label, scenario, f"d{d}", code)
            for label in "ab"
            for c, (scenario, code) in enumerate(cells)
            for d in range(2)
            if (label, scenario) != ("b", "l2_interaction")
        )
    )


def test_a_line_breaks_where_a_contestant_has_no_score():
    passes, _ = performance.language_degradation(two_languages()).figure.axes
    assert list(map(math.isnan, passes.lines[1].get_ydata())) == [False, True, False]


def test_a_small_matrix_keeps_its_title_has_a_key_and_can_go_without_a_footer(tmp_path):
    group = two_languages()
    with canvas.house_style(group):
        figure = performance.metric_correlation_matrix(group).figure
        canvas.save(figure, group, tmp_path / "figure", with_footer=False)
        edges = figure.get_tightbbox()
    assert min(edges.min) >= 0
    assert (edges.max <= figure.get_size_inches()).all()
    (key,) = figure.axes[0].child_axes
    assert (key.get_ylim(), figure.texts) == ((-1, 1), [])


def test_a_cell_table_claims_no_method_that_it_did_not_go_through(cli, tmp_path, no_figures):
    lines = [
        "model,scenario,domain,language,pass@1",
        "m,english,retail,en,.5",
        "m,l2_domain,retail,th,.4",
    ]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    assert cli("report", "--cells", "t.csv", "--out", "out", "--no-footers")[0] == 0
    texts = (path.read_text("utf-8") for path in (tmp_path / "out").rglob("*.[mt][de]*"))
    said = " ".join([page_text("out"), *texts])
    assert not [word for word in ("resample", "McNemar", "Holm", "audit", "paired") if word in said]


def test_too_many_contestants_get_no_figures(tmp_path):
    group = group_of(*(run_of([[1]], f"m{n}") for n in range(gallery.MOST_SERIES + 1)))
    assert not any(one.caption for one in gallery.draw_figures(group, tmp_path))
