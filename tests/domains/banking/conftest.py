import pytest

from seatau_harness.localization.packs.pack import open_pack
from support.banking import write_pack


@pytest.fixture(scope="session")
def banking(shared):
    return open_pack(shared / "banking.tar.xz")


@pytest.fixture(scope="session")
def small_folder(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("small"))


@pytest.fixture
def small(small_folder):
    return open_pack(small_folder)
