"""Writing the report of some sweeps, or of a table of cells."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from seatau_harness.analysis.fairness import audit_runs
from seatau_harness.analysis.gather import Episodes, measures, runs_of
from seatau_harness.analysis.misfits import misfit_runs, with_wrong_tasks
from seatau_harness.analysis.redo import BY_DESIGN
from seatau_harness.analysis.rerun import rerun_file
from seatau_harness.analysis.select import chosen_ids
from seatau_harness.analysis.transcripts import reading
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import decode_text, read_bytes
from seatau_harness.common.process import collecting_rarely
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.reports.folder import replacing, slug
from seatau_harness.reports.page.viewer.episodes import Written, write_index
from seatau_harness.reports.published.cell_table import LARGEST_FILE, read_cell_table
from seatau_harness.reports.report import write_files
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.results.provenance import provenance
from seatau_harness.results.reader import Results
from seatau_harness.settings.base import ReadSettings
from seatau_harness.settings.episodes import Filters
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store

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
    results = ReportData([], [])
    written: dict[str, Written] = {}
    chosen = chosen_ids(filters) if filters else None
    with Store(path) as store:
        sweeps = store.sweeps(names)
        with replacing(out) as folder:
            for sweep in sweeps:
                with collecting_rarely():
                    source, runs = runs_of(store, sweep, chosen)
                    if runs:
                        written |= _read_sweep(store, sweep, source, runs, pack, folder)
                        _describe(source, sweep, runs, filters if chosen else None)
                        results.runs.extend(runs)
                        results.sources.append(source)
            if not results.runs:
                raise InputError(f"There is no episode to report on in {path}.")
            write_index(written, folder)
            write_files(results, folder, footers=footers)
    return results


def report_cells(path: Path, out: Path, *, footers: bool = True) -> ReportData:
    data = read_bytes(path, LARGEST_FILE)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive. Save the table as CSV.")
    results = read_cell_table(decode_text(data, str(path)), path.name)
    if path.resolve() == (out / "experiments.csv").resolve():
        raise InputError(f"The report would replace {path}. Choose another --out.")
    with replacing(out) as folder:
        write_files(results, folder, footers=footers)
    return results


def _read_sweep(
    store: Store,
    sweep: Sweep,
    source: SourceDescription,
    runs: Episodes,
    pack: Pack | None,
    folder: Path,
) -> dict[str, Written]:
    """Write its transcripts, and give each run its observations and its audit."""
    misfits = with_wrong_tasks(misfit_runs(store, sweep))
    with reading(store.path, sweep, runs, misfits, folder) as written:
        source.notes += audit_runs(sweep, runs, pack, misfits)
        source.notes += provenance(
            Results(store).only(one for some in runs.values() for one in some), sweep
        )
        totals = store.totals(sweep.name)
    for run, episodes in runs.items():
        run.seen = written[run.id].seen
        for episode in episodes:
            for name, value in measures(episode, totals):
                run.seen.measure(name, value)
    return written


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
