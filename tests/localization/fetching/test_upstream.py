"""Checkouts of tau2-bench, of each version, and sweeps on them."""

import io
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seatau_harness.localization.fetching.locate import fetched_folder, locate_pack
from seatau_harness.localization.packs import layout, upstream
from seatau_harness.localization.packs.shapes import Prompt
from support.packs import RETAIL, upstream_files, write_files
from support.results import rows
from support.server import Provider, completion
from support.sweeps import episodes, statuses

GOLD = [
    "--agent-llm",
    "scripted/gold",
    "--user-llm",
    "scripted/gold",
    "--judge-llm",
    "scripted/gold",
]
QUICK = [*GOLD, "--num-tasks", 1, "--no-report"]
COMMIT = "c0ffee" * 6


@pytest.fixture(scope="module")
def files(starter):
    return upstream_files(starter)


def test_a_checkout_is_played_under_its_own_edition_and_says_so(cli, tmp_path, files):
    status, output = cli("data", "import", write_files(tmp_path / "in", files), "--to", "pack")
    assert status == 0 and "Edition      tau2" in output and "is missing" not in output
    status, output = cli("sweep", "--data", "pack", *QUICK)
    assert status == 0 and "(edition tau2)" in output
    assert rows("episodes", "edition", "reward") == [("tau2", 1)]


def test_a_sweep_keeps_the_edition_that_it_began_under(cli, tmp_path, files):
    flags = ["sweep", "--data", write_files(tmp_path / "in", files), *QUICK]
    assert "comparable with neither" in cli(*flags, "--edition", "seatau")[1]
    assert cli(*flags, "--num-tasks", 2)[0] == 0
    assert rows("episodes", "edition") == ["seatau"] * 2
    status, output = cli(*flags, "--edition", "tau2")
    assert status == 2 and 'edition: was "seatau", now "tau2"' in output
    assert cli("score")[0] == 0


def test_a_checkout_of_version_0_runs_with_its_own_prompt_and_tools(cli, tmp_path, files):
    user, tools = "src/tau2/user/user_simulator.py", "src/tau2/domains/retail/tools.py"
    early = files | {
        user: files[user].replace(b"_with_persona", b""),
        tools: files[tools].replace(b"@is_tool(Kind.READ)\n    def get_item_", b"def get_item_"),
    }
    assert early[user] != files[user] and early[tools] != files[tools]
    with Provider() as provider:
        cell = ["--data", write_files(tmp_path / "in", early), "--num-tasks", 1]
        assert cli("sweep", *provider.flags(cell))[0] == 0
    offered = [tool["function"]["name"] for tool in provider.calls_to("agent")[0].body["tools"]]
    assert "get_item_details" not in offered and len(offered) == 15
    guidelines = files[f"data/{layout.GUIDELINES}"].decode()
    assert guidelines in provider.calls_to("user")[0].messages[0]["content"]


@pytest.mark.parametrize(
    "mark",
    [
        "data/tau2/benchmarks/text.json",
        "data/tau2/multilingual/zh/pack.yaml",
        "src/tau2/user/guidelines.py",
    ],
)
def test_a_checkout_of_version_2_is_named_and_refused(cli, tmp_path, files, mark):
    later = {path: data for path, data in files.items() if "user_simulator/" not in path}
    folder = write_files(tmp_path / "in", later | {mark: "{}"})
    for words in ["data", "import", folder, "--to", "pack"], ["sweep", "--data", folder, *QUICK]:
        status, output = cli(*words)
        assert status == 2 and "tau2-bench 2.0, which is not supported" in output


def test_an_empty_reply_is_drawn_again_then_fails_and_is_resumed(cli):
    def answer(call):
        return completion("") if call.role == "agent" and next(empty, False) else None

    empty = iter([True] * 5)
    with Provider(answer) as provider:
        flags = ["sweep", *provider.flags(), "--num-tasks", 1, "--edition", "tau2"]
        assert (cli(*flags)[0], statuses(), len(provider.calls_to("agent"))) == (3, ["failed"], 4)
        assert cli(*flags)[0] == 0
    [episode] = episodes()
    assert (episode.status, episode.termination_reason) == ("scored", "user_stop")
    assert len({call.body["seed"] for call in provider.calls_to("agent")[:6]}) == 6


def test_the_preset_is_the_setting_of_the_leaderboard(cli, shared):
    flags = ["--agent-llm", "gpt-4.1", "--data", shared / "tau2.tar.xz", "--dry-run"]
    status, output = cli("sweep", "tau2", *flags)
    assert status == 0 and f"{(50 + 114 + 114) * 4:,} episodes" in output and "gpt-5.2" in output


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append(self.path)


@pytest.fixture
def mirror(files, tmp_path, monkeypatch):
    """A small release of our own stands in for the real one. Returns how to publish an archive."""
    pack = locate_pack(write_files(tmp_path / "repo", files), fetch=False)
    prompts = upstream.prompt_hashes(pack.load(layout.PROMPTS, dict[str, Prompt]))
    known = upstream.Upstream("o/r", COMMIT, "1.0.1", prompts, upstream.part_hashes(pack.hashes))
    monkeypatch.setattr(upstream, "upstream", lambda: known)

    def publish(contents):
        with tarfile.open(tmp_path / f"{COMMIT}.tar.gz", "w:gz") as archive:
            for path, data in contents.items():
                member = tarfile.TarInfo(f"r-{COMMIT}/{path}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return server.asked

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.asked = []
        for variable in "SEATAU_RELEASE_URL", "SEATAU_LID_URL":
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SEATAU_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("SEATAU_OFFLINE")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield publish
        server.shutdown()


FETCH = ("data", "fetch", "--edition", "tau2", "--lid", "none")


def test_fetch_gets_one_archive_once_and_mends_a_changed_copy(cli, mirror, files):
    asked = mirror(files)
    assert cli(*FETCH)[0] == cli(*FETCH)[0] == 0
    assert asked == [f"/{COMMIT}.tar.gz"]
    (fetched_folder("tau2") / RETAIL / "policy.md").write_text("Changed.")
    assert cli(*FETCH)[0] == 0
    pack = locate_pack(None, fetch=False, edition="tau2")
    assert pack.is_release and pack.edition.name == "tau2" and not fetched_folder("seatau")


@pytest.mark.parametrize(
    ("path", "data", "cause"),
    [
        (f"data/{RETAIL}/policy.md", b"Obey.", f"changed: {RETAIL}/policy.md"),
        (f"data/{layout.GUIDELINES}", None, f"missing: {layout.GUIDELINES}"),
        ("src/tau2/evaluator/auth_classifier.py", None, "missing: the prompt auth_review_system"),
    ],
)
def test_an_archive_that_is_not_the_release_leaves_no_pack(cli, mirror, files, path, data, cause):
    mirror({name: content for name, content in (files | {path: data}).items() if content})
    status, output = cli(*FETCH)
    assert status == 2 and cause in output and f"o/r/archive/{COMMIT}.tar.gz" in output
    assert not upstream.upstream_folder().exists()
