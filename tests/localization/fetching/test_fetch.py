"""A small release of our own stands in for the real one, on a server on 127.0.0.1."""

import gzip
import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from seatau_harness.common.errors import InputError
from seatau_harness.localization.fetching import download, fetch
from seatau_harness.localization.fetching.checkout import checkout_path
from seatau_harness.localization.fetching.locate import locate_pack
from seatau_harness.localization.packs import release
from seatau_harness.localization.packs.contents import blob_hash
from support.packs import RETAIL, checkout_files, write_files

MODEL = b"stands in for a model"
POLICY = f"data/{RETAIL}/policy.md"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path[1:]  # a proxy is asked for the whole address
        self.server.asked.append(path)
        faults = self.server.faults.get(path)
        fault = faults.pop(0) if faults else None
        if fault == "moved":
            self.send_response(302)
            self.send_header("Location", f"/{path}")
            self.end_headers()
            return
        if isinstance(fault, int) or path not in self.server.files:
            self.send_error(fault or 404)
            return
        body = gzip.compress(b"<html>" if fault == "wrong" else self.server.files[path], 1)
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture(scope="module")
def published(starter, tmp_path_factory):
    files = checkout_files(starter)
    hashes = locate_pack(write_files(tmp_path_factory.mktemp("repo"), files), fetch=False).hashes
    copied = {name: blob for name, blob in hashes.items() if checkout_path(name) in files}
    extracted = {name: blob for name, blob in hashes.items() if name not in copied}
    sources = {p: {"blob": blob_hash(data)} for p, data in files.items() if p.endswith(".py")}
    return files, release.Release("owner/benchmark", "c0ffee" * 6, copied, extracted, sources)


@pytest.fixture
def server(published, tmp_path, monkeypatch):
    files, known = published
    with Server(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.faults = files | {"lid.176.bin": MODEL}, [], {}
        for variable in "SEATAU_RELEASE_URL", "SEATAU_LID_URL":
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SEATAU_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("SEATAU_OFFLINE", raising=False)
        monkeypatch.setattr(release, "release", lambda: known)
        monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0.001)
        model = (len(MODEL), hashlib.sha256(MODEL).hexdigest())
        monkeypatch.setitem(fetch.MODELS, "lid.176.bin", model)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_fetch_gets_the_release_and_the_model_once(cli, server, tmp_path):
    assert cli("data", "fetch")[0] == 0
    assert sorted(server.asked) == sorted(server.files)
    assert locate_pack(None, fetch=False).is_release
    assert (tmp_path / "cache/models/lid.176.bin").read_bytes() == MODEL
    server.asked.clear()
    assert cli("data", "fetch")[0] == 0
    assert server.asked == []


def test_passing_faults_are_retried(server):
    server.faults = {POLICY: [503, "cut", "wrong"], "LICENSE": [429]}
    assert locate_pack(None, fetch=True).is_release
    assert server.asked.count(POLICY) == 4


@pytest.mark.parametrize(
    ("faults", "cause"), [(["wrong"] * 4, "wrong checksum"), ([404], "answers 404")]
)
def test_a_failed_fetch_leaves_no_pack_and_the_next_goes_on(cli, server, tmp_path, faults, cause):
    server.faults = {POLICY: list(faults)}
    status, output = cli("data", "fetch")
    assert (status, server.asked.count(POLICY)) == (2, len(faults))
    assert cause in output
    assert "github.com/owner/benchmark/archive/c0ffee" in output
    assert "data import" in output
    with pytest.raises(InputError, match="data fetch"):
        locate_pack(None, fetch=False)
    assert not [path for path in tmp_path.rglob(".*") if path.is_file()]

    kept = [path for path in tmp_path.rglob("*") if path.is_file()]
    server.asked.clear()
    assert cli("data", "fetch")[0] == 0
    assert len(server.asked) == len(server.files) - len(kept)


def test_fetch_restores_an_edited_file(cli, server):
    folder = fetch.fetch_release()
    write_files(folder, {f"{RETAIL}/policy.md": "Edited."})
    assert locate_pack(None, fetch=True).release_differences == {f"{RETAIL}/policy.md": "changed"}
    server.asked.clear()
    assert cli("data", "fetch", "--lid", "none")[0] == 0
    assert server.asked == [POLICY]
    assert locate_pack(None, fetch=False).is_release


def test_first_use_goes_on_without_the_model(cli, server, capsys):
    server.files["lid.176.bin"] = MODEL * 2
    assert locate_pack(None, fetch=True).is_release
    assert "warning: The fastText model could not be fetched" in capsys.readouterr().err
    status, output = cli("data", "fetch")
    assert (status, "larger than it should be" in output) == (3, True)


def test_offline_nothing_is_asked_for(server, monkeypatch):
    monkeypatch.setenv("SEATAU_OFFLINE", "1")
    with pytest.raises(InputError, match="SEATAU_OFFLINE is set"):
        locate_pack(None, fetch=True)
    assert server.asked == []


def test_a_server_that_is_gone_and_a_cache_that_is_unusable(server, tmp_path, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"cannot get http://127.0.0.1"):
        locate_pack(None, fetch=True)
    monkeypatch.setenv("SEATAU_CACHE", str(write_files(tmp_path, {"file": "x"}) / "file"))
    with pytest.raises(InputError, match="SEATAU_CACHE moves the cache"):
        locate_pack(None, fetch=True)


def test_a_redirect_is_followed_through_a_proxy(server, monkeypatch):
    with socket.socket() as silent:  # bound but not listening, so only the proxy can answer
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{server.server_port}")
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{port}")
        server.faults = {"lid.176.bin": ["moved"]}
        assert fetch.fetch_model("lid.176.bin", f"http://127.0.0.1:{port}").read_bytes() == MODEL
    assert server.asked == ["lid.176.bin"] * 2
