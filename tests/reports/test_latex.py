import re
import shutil
import subprocess

import pytest

from seatau_harness.reports.report import write_files
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from support.reports import read_csv, run_of

LANGUAGES = ("th", "vi", "id", "zh", "tl")
LABELS = ("openrouter/qwen/qwen3-235b-a22b-2507+react", "100% [a_b] & #c")


@pytest.fixture
def tables(tmp_path, no_figures):
    cells = [("english", "en"), *(("l2_domain", code) for code in LANGUAGES)]
    runs = [
        run_of(
            [[1, 1, 1], [1, 1, int(code != "th" or domain == "airline")]],
            label,
            scenario,
            domain,
            code,
        )
        for label in LABELS
        for scenario, code in cells
        for domain in ("airline", "retail", "telecom")
        if (label, domain, code) != (LABELS[1], "retail", "zh")
    ]
    write_files(ReportData(runs, [SourceDescription("s", "sweep")]), tmp_path)
    return tmp_path / "tables"


def test_a_grid_has_contestants_against_languages_and_no_mean_of_fewer_domains(tables):
    rows = {
        (r["domain"], r["model"]): r for r in read_csv(tables / "grid_l2_domain_pass_hat_3.csv")
    }
    assert [rows["retail", LABELS[0]][code] for code in ("en", "th", "zh")] == ["1.0", "0.5", "1.0"]
    assert [rows["mean", LABELS[1]][code] for code in ("en", "th", "zh")] == ["1.0", "0.666667", ""]
    text = (tables / "grid_l2_domain_pass_hat_3.tex").read_text("utf-8")
    assert set(re.findall(r"\\begin\{(.*?)\}", text)) == {"table", "tabular"}
    assert " & EN & TH & VI & ID & ZH & TL " in text


@pytest.mark.heavy
def test_every_table_fits_a_two_column_article(tables):
    if not shutil.which("pdflatex"):
        pytest.skip("There is no pdflatex on PATH")
    inputs = "".join(rf"\input{{{path.name}}}\clearpage" for path in tables.glob("*.tex"))
    (tables / "paper.tex").write_text(
        r"\documentclass[11pt,twocolumn]{article}\usepackage{booktabs,longtable}"
        r"\setlength{\textwidth}{16cm}\setlength{\columnsep}{0.6cm}"  # ACL's
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tables, capture_output=True, text=True, check=False)
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout
