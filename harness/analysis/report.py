"""Writing the report of some sweeps, or of a table of cells."""

from collections.abc import Sequence
from pathlib import Path

from seatau_harness.analysis.fairness import audit_runs
from seatau_harness.analysis.gather import measures, runs_of
from seatau_harness.analysis.rerun import rerun_file
from seatau_harness.analysis.transcripts import reading
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import decode_text, read_bytes
from seatau_harness.common.process import collecting_rarely
from seatau_harness.localization.pack import Pack
from seatau_harness.reports.cell_table import LARGEST_FILE, read_cell_table
from seatau_harness.reports.folder import replacing, slug
from seatau_harness.reports.report import write_files
from seatau_harness.reports.results import Results
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store

PAGE = "index.html"


def default_folder(beside: Path | str, names: Sequence[str] = ()) -> Path:
    """`seatau-report-demo` for the sweep `demo` of `seatau.db`."""
    path = Path(beside)
    return path.with_name("-".join(filter(None, [path.stem, "report", slug("+".join(names))])))


def report_store(path: Path, names: Sequence[str], out: Path, pack: Pack | None) -> Results:
    """Report on the named sweeps, or all of them."""
    results = Results([], [])
    with Store(path) as store:
        sweeps = store.sweeps(names)
        with replacing(out) as folder:
            for sweep in sweeps:
                with collecting_rarely():
                    _add_sweep(results, store, sweep, pack, folder)
            if not results.runs:
                raise InputError(f"There is no episode to report on in {path}.")
            write_files(results, folder)
    return results


def report_cells(path: Path, out: Path) -> Results:
    data = read_bytes(path, LARGEST_FILE)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive. Save the table as CSV.")
    results = read_cell_table(decode_text(data, str(path)), path.name)
    if path.resolve() == (out / "experiments.csv").resolve():
        raise InputError(f"The report would replace {path}. Choose another --out.")
    with replacing(out) as folder:
        write_files(results, folder)
    return results


def _add_sweep(
    results: Results, store: Store, sweep: Sweep, pack: Pack | None, folder: Path
) -> None:
    source, runs = runs_of(store, sweep)
    source.rerun = rerun_file(sweep)
    for number, run in enumerate(runs, len(results.runs)):
        run.number = number
    with reading(
        store.path, sweep, {run.number: some for run, some in runs.items()}, folder
    ) as seen:
        source.notes += audit_runs(sweep, runs, pack)
        totals = store.totals(sweep.name)
    for run, episodes in runs.items():
        run.seen = seen[run.number]
        for episode in episodes:
            for name, value in measures(episode, totals):
                run.seen.measure(name, value)
    if unjudged := sum(run.seen.events["scoring", "unjudged"] for run in runs):
        which = f"{unjudged:,} episodes of the sweep {sweep.name}"
        source.notes.append(f"NL assertions were left out when {which} were scored again.")
    results.runs.extend(runs)
    results.sources.append(source)
