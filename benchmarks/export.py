"""Time and memory of `export` on a store of the paper's size: 42,534 episodes of 30 calls.

    python benchmarks/export.py [--formats parquet tau2 ...] [--store FILE]

The store is the simulated one of `report.py`, with a reply of its own for every call.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import COMMAND, build, play

from seatau_harness.store.store import Store

REPLY_BYTES = 300


def make_store(folder: Path) -> Path:
    path = folder / "paper-size.db"
    build(play(folder, "starter"), path)
    reply = f"json_array(hex(randomblob({REPLY_BYTES // 2})), json('[]'), NULL, 'stop', NULL)"
    with Store(path) as store, store.transaction():
        store.connection.execute(f"UPDATE calls SET body = CAST({reply} AS BLOB)")
    return path


def measure(store: Path, form: str, out: Path) -> None:
    started = time.perf_counter()
    command = [*COMMAND, "export", "--store", store, "--format", form, "--out", out]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit("The export failed.")
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    size = sum(file.stat().st_size for file in out.rglob("*.*")) / 1e6
    print(
        f"{form}: {time.perf_counter() - started:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of "
        f"CPU, {peak:.0f} MB at the peak, {size:.0f} MB written"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", type=Path, help="measure this store, and build none")
    parser.add_argument("--formats", nargs="+", default=["parquet"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = options.store or make_store(Path(scratch))
        for form in options.formats:
            measure(store, form, Path(scratch, form))


if __name__ == "__main__":
    main()
