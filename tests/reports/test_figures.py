import pytest
from matplotlib.text import Text

from seatau_harness.reports.cautions import SIMULATED
from seatau_harness.reports.figures import canvas, gallery, performance
from seatau_harness.reports.report import write_files
from seatau_harness.reports.results import Results, Source
from support.reports import board_of, page_text, run_of

MIXED = [[1, 1, 1], [1, 0, 1], [0, 0, 0]]


def drawn(folder):
    return {path.stem for path in folder.glob("figures/*.png")}


def test_a_figure_carries_its_caveats_inside_its_own_edges(tmp_path):
    label = r"$\bad{ ผู้ช่วย 助手"
    board = board_of(
        run_of(MIXED, label, simulated=True),
        run_of([[1, None, 0], *MIXED[1:]], label, "l2_domain", language="th", simulated=True),
    )
    with canvas.house_style(board):
        figure = performance.gaps_to_english(board).figure
        canvas.save(figure, board, tmp_path / "figure")
        texts = " ".join(text.get_text() for text in figure.findobj(Text))
        edges = figure.get_tightbbox()
    assert SIMULATED in texts
    assert "17 of 18 scored" in texts
    assert f"{label} (simulated)" in texts
    assert min(edges.min) >= 0
    assert (edges.max <= figure.get_size_inches()).all()
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_figure_shows_the_scores():
    board = board_of(
        run_of(MIXED), run_of([[0, 0, 0], *MIXED[1:]], "model", "l2_domain", language="th")
    )
    passes, rhos = performance.language_degradation(board).figure.axes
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
        ([run_of([[1], [0]])], {"perf_by_language"}, "50.0% pass^1 of model in English"),
        ([run_of([[0, 0, 0]], "m", "own", "library", "ms")], {"perf_by_language"}, "of m in own"),
    ],
    ids=["nothing scored", "one cell", "other names"],
)
def test_what_the_results_cannot_give_is_left_out(tmp_path, runs, figures, said):
    write_files(Results(runs, [Source("s", "sweep")]), tmp_path)
    assert drawn(tmp_path) == figures
    assert said in page_text(tmp_path)


def test_too_many_contestants_get_no_figures(tmp_path):
    board = board_of(*(run_of([[1]], f"m{n}") for n in range(gallery.MOST_SERIES + 1)))
    assert not any(one.caption for one in gallery.draw_figures(board, tmp_path))
