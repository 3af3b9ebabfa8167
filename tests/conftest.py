import gc
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.server import Provider

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# With every library loaded, a full collection takes a third of a second, and by default they are
# a fifth of the tests' time.
gc.set_threshold(40_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skip_as_failure((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_as_failure((yield))


def _skip_as_failure(report):
    """In CI nothing may be missing, so a skip would only hide a test."""
    if report.skipped and os.environ.get("SEATAU_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test sees the developer's keys, endpoints, defaults, cache or `.env`."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            ours = name.startswith(("SEATAU_", "TAU2_")) and not name.startswith("SEATAU_TEST_")
            if ours or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
                patch.delenv(name)
        patch.setenv("SEATAU_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SEATAU_OFFLINE", "1")
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_language_model(_isolated):
    """The installed fastText model is loaded once. Loading it is a fifth of a small sweep."""
    import fasttext

    from seatau_harness.metrics.languages.language import find_detector_file

    installed, load = str(find_detector_file(None)), fasttext.load_model
    once = cache(load)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            fasttext, "load_model", lambda path: (once if path == installed else load)(path)
        )
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder with the real pack and the reference's recordings, which are not ours to ship."""
    folder = os.environ.get("SEATAU_TEST_SHARED")
    if not folder:
        pytest.skip("SEATAU_TEST_SHARED does not name the benchmark's pack and recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def real_pack(shared):
    from seatau_harness.localization.packs.pack import open_pack

    return open_pack(shared / "benchmark.tar.xz")


@pytest.fixture(scope="session")
def starter():
    from seatau_harness.localization.packs.pack import starter_pack

    return starter_pack()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Returns (status, output)."""
    from seatau_harness.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


@pytest.fixture
def short_holds(monkeypatch):
    """A server that stays down is given up after a moment, not after five seconds."""
    monkeypatch.setattr("seatau_harness.providers.policy.health.SHORTEST_HOLD", 0.2)


@pytest.fixture
def hosted(monkeypatch):
    """The test's server stands for a provider's own API, whose replies other sweeps may reuse."""
    monkeypatch.setattr("seatau_harness.providers.routing.routes.Route.has_custom_address", False)


@pytest.fixture
def no_figures(monkeypatch):
    """Figures take most of a small report's time, and have tests of their own."""
    monkeypatch.setattr("seatau_harness.reports.figures.gallery.FIGURES", ())


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def sweep(cli, provider):
    """One retail episode against `provider`, unless the flags say more."""
    return lambda *flags: cli("sweep", *provider.flags(), "--num-tasks", 1, *flags)


@pytest.fixture(params=["auto", "litellm"])
def on_both(request, sweep):
    return lambda *flags: sweep("--transport", request.param, *flags)
