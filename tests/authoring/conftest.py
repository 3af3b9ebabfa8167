import json
import shutil
from importlib.resources import files

import pytest

from support.server import Provider
from support.translator import Translator


@pytest.fixture
def provider():
    with Provider(Translator()) as server:
        yield server


@pytest.fixture
def source(tmp_path):
    """A copy of the starter pack's retail domain, to change."""
    ignore = shutil.ignore_patterns("airline", "telecom", "id", "tl", "zh", "tool_mix")
    return shutil.copytree(
        files("seatau_harness.data") / "starter", tmp_path / "source", ignore=ignore
    )


@pytest.fixture
def translate(cli, provider, source):
    """Adds Malay to the folder `mine`."""

    def run(*flags, data=source, out="mine"):
        provider.calls.clear()
        return cli(
            "translate", "--language", "ms", "--display-name", "Malay", "--out", out,
            *(["--data", data] if data else []), "--translate-llm", "openai/translator",
            "--api-base", provider.url, "--no-preflight", "--retry-delay", "0.01", *flags,
        )  # fmt: skip

    return run


@pytest.fixture
def change():
    """Changes a JSON file in place."""

    def run(path, edit):
        tree = json.loads(path.read_bytes())
        edit(tree)
        path.write_text(json.dumps(tree, ensure_ascii=False), "utf-8")

    return run
