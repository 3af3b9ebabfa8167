import io
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.errors import InputError
from seatau_harness.localization.packs import archive, contents
from seatau_harness.localization.packs.pack import open_pack
from support.packs import RETAIL, files_of, write_files


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SEATAU_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def folder(starter, tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("packs") / "mine", files_of(starter, under=RETAIL))


@pytest.fixture(scope="module")
def packed(folder):
    return shutil.make_archive(folder, "gztar", folder.parent, folder.name)


@pytest.mark.parametrize("form", ["zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("wrapped", [True, False])
def test_an_archive_is_the_same_pack_as_its_folder(folder, tmp_path, form, wrapped):
    where = (folder.parent, folder.name) if wrapped else (folder,)
    pack = open_pack(shutil.make_archive(tmp_path / "a", form, *where))
    assert pack.fingerprint == open_pack(folder).fingerprint
    assert files_of(pack) == files_of(open_pack(folder))


def test_litter_and_notes_leave_the_fingerprint_alone_and_data_does_not(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    write_files(copy, {"tau2/.DS_Store": "x", f"{RETAIL}/policy.md~": "x", "README.md": "x"})
    assert open_pack(copy).fingerprint == open_pack(folder).fingerprint
    write_files(copy, {f"{RETAIL}/policy.md": "Be kind."})
    assert open_pack(copy).fingerprint != open_pack(folder).fingerprint


def test_a_folder_is_hashed_again_only_after_a_change(folder, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy")
    monkeypatch.setattr(contents, "_SETTLED_SECONDS", -1)
    first = open_pack(copy).fingerprint
    with monkeypatch.context() as patch:
        patch.delattr(contents, "blob_hash")
        assert open_pack(copy).fingerprint == first
    write_files(copy, {f"{RETAIL}/policy.md": "Be kind."})
    assert open_pack(copy).fingerprint != first


def test_a_second_open_unpacks_nothing_unless_the_cache_is_damaged(packed, cache, monkeypatch):
    files = files_of(open_pack(packed))
    with monkeypatch.context() as patch:
        patch.delattr(archive, "members")
        assert files_of(open_pack(packed)) == files
    stored = sorted(cache.glob("archives/*/*"))
    for damage in stored[0].unlink, lambda: stored[1].write_bytes(b""), stored[-1].unlink:
        damage()
        assert files_of(open_pack(packed)) == files


def test_a_cache_that_cannot_be_written_stops_nothing(folder, packed, cache):
    cache.write_text("a file, so not even root can make a folder here")
    assert files_of(open_pack(packed)) == files_of(open_pack(folder))
    assert open_pack(packed).fingerprint == open_pack(folder).fingerprint


def test_processes_unpack_one_archive_at_once_under_an_ascii_locale(folder, packed):
    script = (
        "import sys; from seatau_harness.localization.packs.pack import open_pack;"
        "print(flush=True); input(); pack = open_pack(sys.argv[1]);"
        "print(sum(len(pack.text(name)) for name in pack.files()))"
    )
    variables = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": variables}
    readers = [subprocess.Popen([sys.executable, "-c", script, packed], **pipes) for _ in range(3)]
    for reader in readers:
        reader.stdout.readline()
    for reader in readers:
        print(file=reader.stdin, flush=True)
    expected = sum(len(data.decode()) for data in files_of(open_pack(folder)).values())
    assert [int(reader.communicate()[0]) for reader in readers] == [expected] * 3


def tar_with(path, name, **fields):
    """A sound file, then the header of another."""
    with tarfile.open(path, "w") as tar:
        sound = tarfile.TarInfo(f"{RETAIL}/policy.md")
        sound.size = 2
        tar.addfile(sound, io.BytesIO(b"ok"))
        info = tarfile.TarInfo(name)
        for field, value in fields.items():
            setattr(info, field, value)
        tar.fileobj.write(info.tobuf())
    return path


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("../outside.txt", {}, "points outside"),
        ("tau2\\..\\..\\outside.txt", {}, "points outside"),
        ("/outside.txt", {}, "points outside"),
        ("tau2/link", {"type": tarfile.SYMTYPE, "linkname": "elsewhere"}, "is a link"),
        ("link", {"type": tarfile.LNKTYPE, "linkname": f"{RETAIL}/policy.md"}, "is a link"),
        ("zeros", {"size": 5_000_000_000}, "limit of 200 MB"),
    ],
)
def test_unsafe_archives_are_refused_and_leave_nothing(tmp_path, name, fields, message):
    path = tar_with(tmp_path / "bad.tar", name, **fields)
    with pytest.raises(InputError, match=message):
        open_pack(path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_unsafe_zip_files_are_refused(tmp_path):
    link = zipfile.ZipInfo("tau2/link")
    link.external_attr = 0o120777 << 16
    for entry, message in (link, "is a link"), ("a/../../b", "points outside"):
        with zipfile.ZipFile(tmp_path / "bad.zip", "w") as zipped:
            zipped.writestr(entry, "elsewhere")
        with pytest.raises(InputError, match=message):
            open_pack(tmp_path / "bad.zip")


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_the_total_size_is_limited(folder, tmp_path, monkeypatch, form):
    path = shutil.make_archive(tmp_path / "a", form, folder)
    monkeypatch.setattr(archive, "UNPACKED_LIMIT", (tmp_path / path).stat().st_size + 1)
    with pytest.raises(InputError, match="unpacked, is larger than the limit"):
        open_pack(path)


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_a_damaged_archive_is_refused_or_its_files_are_right(folder, tmp_path, form):
    path = tmp_path / shutil.make_archive(tmp_path / "a", form, folder)
    sound, files = path.read_bytes(), files_of(open_pack(folder))

    @given(st.integers(0, len(sound) - 1), st.booleans())
    def damage(place, cut):
        flipped = bytes([sound[place] ^ 0x55]) + sound[place + 1 :]
        path.write_bytes(sound[:place] + (b"" if cut else flipped))
        try:
            pack = open_pack(path)
        except InputError as error:
            assert str(path) in str(error)
        else:
            assert files_of(pack).items() <= files.items()

    damage()


def test_what_is_not_a_pack_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no pack at .*absent"):
        open_pack(tmp_path / "absent")
    with pytest.raises(InputError, match="neither a pack"):
        open_pack(tmp_path)
    with pytest.raises(InputError, match="not a sound tar or zip"):
        open_pack(write_files(tmp_path, {"page.zip": "<html>Not found</html>"}) / "page.zip")
