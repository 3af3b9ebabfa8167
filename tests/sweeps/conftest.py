import pytest

from support.server import Provider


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
