"""Writing the report of some sweeps, or of a table of cells."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from seatau_harness.analysis.fairness import audit_runs
from seatau_harness.analysis.gather import Episodes, measures, runs_of
from seatau_harness.analysis.misfits import misfit_runs, with_wrong_tasks
from seatau_harness.analysis.redo import BY_DESIGN
from seatau_harness.analysis.rerun import rerun_file
from seatau_harness.analysis.transcripts import reading
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import decode_text, read_bytes
from seatau_harness.common.process import collecting_rarely
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.reports.folder import replacing, slug
from seatau_harness.reports.kept import ReportFolder
from seatau_harness.reports.page.viewer.episodes import WrittenRun, write_index
from seatau_harness.reports.published.cell_table import LARGEST_FILE, read_cell_table
from seatau_harness.reports.report import write_files
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.results.provenance import provenance
from seatau_harness.results.reader import Results
from seatau_harness.settings.base import ReadSettings
from seatau_harness.settings.episodes import Filters
from seatau_harness.store.values import Sweep

PAGE = "index.html"


def default_folder(beside: Path | str, names: Sequence[str] = ()) -> Path:
    """`seatau-report-demo` for the sweep `demo` of `seatau.db`."""
    path = Path(beside)
    return path.with_name("-".join(filter(None, [path.stem, "report", slug("+".join(names))])))


def report_store(
    path: Path,
    names: Sequence[str],
    out: Path,
    pack: Pack | None,
    filters: Filters | None = None,
    *,
    footers: bool = True,
) -> ReportData:
    """Report on the named sweeps, or all of them."""
    data = ReportData([], [])
    written: dict[str, WrittenRun] = {}
    with Results(path, filters, names) as results:
        if results.is_narrowed:
            results.require_match()
        sweeps = results.sweeps()
        with replacing(out) as folder, collecting_rarely():
            for sweep in sweeps:
                source, runs = runs_of(results, sweep)
                if runs:
                    kept = ReportFolder(out, folder)
                    written |= _read_sweep(results, sweep, source, runs, pack, kept)
                    _describe(source, sweep, runs, filters if results.is_narrowed else None)
                    data.runs.extend(runs)
                    data.sources.append(source)
                del runs  # whose episodes would hold their memory while the figures are drawn
            if not data.runs:
                raise InputError(f"There is no episode to report on in {path}.")
            write_index(written, folder)
            write_files(data, folder, out, footers=footers)
    return data


def report_cells(path: Path, out: Path, *, footers: bool = True) -> ReportData:
    data = read_bytes(path, LARGEST_FILE)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive. Save the table as CSV.")
    results = read_cell_table(decode_text(data, str(path)), path.name)
    if path.resolve() == (out / "experiments.csv").resolve():
        raise InputError(f"The report would replace {path}. Choose another --out.")
    with replacing(out) as folder:
        write_files(results, folder, out, footers=footers)
    return results


def _read_sweep(
    results: Results,
    sweep: Sweep,
    source: SourceDescription,
    runs: Episodes,
    pack: Pack | None,
    folder: ReportFolder,
) -> dict[str, WrittenRun]:
    """Write its transcripts, and give each run its observations and its audit."""
    misfits = with_wrong_tasks(misfit_runs(results.store, sweep))
    with reading(results.store.path, sweep, runs, misfits, folder) as written:
        source.notes += audit_runs(sweep, runs, pack, misfits, folder)
        source.notes += provenance(results, sweep)
    for run, episodes in runs.items():
        run.seen = written[run.id].seen
        for episode in episodes:
            for name, value in measures(episode):
                run.seen.measure(name, value)
    return {run.id: written[run.id] for run in runs}  # in one order, whichever were kept


def _describe(
    source: SourceDescription, sweep: Sweep, runs: Episodes, filters: Filters | None
) -> None:
    episodes = [episode for some in runs.values() for episode in some]
    source.rerun = rerun_file(sweep, episodes, is_whole=not filters)
    if unjudged := sum(run.seen.events["scoring", "unjudged"] for run in runs):
        which = f"{unjudged:,} episodes of the sweep {sweep.name}"
        source.notes.append(f"NL assertions were left out when {which} were scored again.")
    if filters:
        source.filters = _as_flags(filters)
        outcomes = Filters.model_fields.keys() - BY_DESIGN
        source.is_chosen_by_outcome = any(getattr(filters, name) for name in outcomes)


def _as_flags(filters: Filters) -> str:
    words = []
    for name in Filters.model_fields:
        if name not in ReadSettings.model_fields and (value := getattr(filters, name)):
            values = value if isinstance(value, tuple) else () if value is True else (str(value),)
            words += [*([] if name == "episodes" else [f"--{name.replace('_', '-')}"]), *values]
    return shlex.join(words)
