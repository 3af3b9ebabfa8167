"""A sweep starts without the modules that only other work needs. Each would add to every launch."""

import subprocess
import sys

HEAVY = {
    "numpy", "pyarrow", "matplotlib", "jinja2", "openpyxl", "litellm", "httpx", "fasttext",
    "tomlkit", "ray", "seatau_harness.domains.banking",
    "seatau_harness.analysis.review", "seatau_harness.reports",
    "seatau_harness.voice", "rapidfuzz",
}  # fmt: skip
UNTIL_THE_FIRST_REQUEST = """
import os, sys
from seatau_harness.cli.main import main
from seatau_harness.providers.transports.pool import Pool

def post(*_):
    print("imported:", *sys.modules, flush=True)
    os._exit(0)

Pool.post = post
main(sys.argv[1:])
"""


def test_no_heavy_module_is_imported_before_the_first_request(provider, tmp_path):
    flags = map(str, (*provider.flags(), "--num-tasks", 1))
    command = [sys.executable, "-c", UNTIL_THE_FIRST_REQUEST, "sweep", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = set(done.stdout.partition("imported:")[2].split())
    assert "aiohttp" in imported
    assert not imported & HEAVY
