"""Banking under bm25_grep: its CPU a call beside the floor, and its memory with 2,000 at once.

    python benchmarks/banking.py --data PACK [--peer COMMAND]

In the peer's command, {url}, {agent} and {user} stand for the server and the models' names.
"""

import argparse
import tempfile
from pathlib import Path

from throughput import Bench, Load

from rig.banking import DOMAIN

VARIANT = "bm25_grep"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", required=True, type=Path, help="a pack with banking_knowledge")
    parser.add_argument("--peer", help="a shell command to measure beside ours")
    parser.add_argument("--episodes", type=int, default=970, help="for the CPU (default: 970)")
    parser.add_argument("--wide", type=int, default=2000, help="for the memory (default: 2000)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(str(options.data.resolve()), Path(folder), options.peer)
        load = Load(options.episodes, domain=DOMAIN)
        ours = bench.sweep(load, retrieval_config=VARIANT)
        size = (bench.folder / "body.json").stat().st_size / 1000
        with bench.table(f"{VARIANT}: requests of {size:.0f} KB"):
            bench.row("floor", bench.bare("floor", load, ours.calls))
            bench.row("direct transport", ours)
            if options.peer:
                bench.row("peer", bench.run_peer(options.peer, DOMAIN))
        if options.wide:
            load = Load(options.wide, options.wide, latency=2, domain=DOMAIN)
            with bench.table(f"{options.wide:,} conversations at 2 s latency"):
                bench.row("direct transport", bench.sweep(load, retrieval_config=VARIANT))


if __name__ == "__main__":
    main()
