"""The shell under real bubblewrap. It is tried only on files and servers that are made here."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from seatau_harness.common.errors import InputError
from seatau_harness.domains.banking.retrieval import sandbox
from seatau_harness.domains.messages import ToolCall
from seatau_harness.domains.services import ServiceError
from support.banking import DOCUMENTS, banking_cell
from support.sweeps import wait_until


@pytest.fixture(scope="module", autouse=True)
def _needs_bubblewrap():
    try:
        sandbox.check_sandbox("terminal_use")
    except InputError as error:
        pytest.skip(str(error))


def world(pack, variant="terminal_use"):
    cell = banking_cell(pack, variant)
    return cell.environment(cell.task("task_1"))


def run(environment, command):
    result = environment.execute(ToolCall("1", "shell", {"command": command}))
    assert not result.error, result.content
    return result.content


BLOCKED = (
    "Error (exit code 1): Error: Command blocked - contains '{}' which could escape the sandbox"
)
INDEX = (
    "# Knowledge Base Index\n\n**Total documents:** 3\n\n## Documents\n\n"
    "- **cards__1_.md** - Lost cards\n- **fees.md** - Fees\n- **hours.md** - Opening hours\n"
)
REPLIES = {
    "ls": "INDEX.md\ncards__1_.md\nfees.md\nhours.md\n",
    "cat INDEX.md": INDEX,
    "cat hours.md": f"# Opening hours\n\n{DOCUMENTS['hours'][1]}",
    "ls -l hours.md": "-rw-r--r-- 1 kb_user  kb_group  60 Jan  1 00:00 hours.md\n",
    "grep -il fee *.md | sort | awk '{print NR, $1}' | sed 1q": "1 INDEX.md\n",
    "grep -c 'nine . never' hours.md": "1\n",
    "true": "(no output)",
    "cat": "(no output)",
    "grep zebra fees.md": "No matches found.",
    "exit 3": "Command failed with exit code 3",
    "cat none": "Error (exit code 1): cat: none: No such file or directory\n",
    "echo '..' \"~\"": ".. ~\n",
    "ls ..": BLOCKED.format(".."),
    "ls; cat /knowledge_base/x|wc": BLOCKED.format("absolute path: /knowledge_base/x"),
    "/": BLOCKED.format("absolute path at start"),
    "ls ~": BLOCKED.format("~"),
    "ls ${HOME}": BLOCKED.format("$HOME"),
}


@pytest.mark.parametrize("variant", ["terminal_use", "terminal_use_write"])
def test_a_command_gets_its_expected_reply(small, variant):
    environment = world(small, variant)
    assert {command: run(environment, command) for command in REPLIES} == REPLIES


def test_the_shell_sees_no_file_of_ours(small, small_folder, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("swordfish")
    environment = world(small)
    for path in secret, small_folder / "tau2/domains/banking_knowledge/tasks.json":
        assert "No such file" in run(environment, f"cat '{path}'")
    assert "No such file" in run(environment, f"echo changed > '{secret}'")
    assert secret.read_text() == "swordfish"
    visible = set(run(environment, "ls '/' '/etc' '/usr'").split()) - {"/:", "/etc:", "/usr:"}
    assert visible <= {
        *("bin", "dev", "etc", "knowledge_base", "lib", "lib64", "libexec", "tmp", "usr"),
        "alternatives",
    }


def test_the_shell_sees_none_of_our_environment(small, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "swordfish")
    names = {line.partition("=")[0] for line in run(world(small), "env").splitlines()}
    assert names == {"HOME", "LANG", "PATH", "PWD", "SHLVL", "_"}


def test_the_shell_cannot_reach_our_server(small):
    with socket.create_server(("127.0.0.1", 0)) as server:
        reply = run(world(small), f"echo hello > '/dev/tcp/127.0.0.1/{server.getsockname()[1]}'")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "Connection refused" in reply


def test_only_the_writing_variant_may_write(small):
    environment = world(small)
    for command in "echo x > notes.md", "rm fees.md", "touch '/x'":
        assert "Read-only file system" in run(environment, command)


def test_writes_last_for_one_conversation_and_its_forks(small):
    first = world(small, "terminal_use_write")
    run(
        first, "mkdir n && echo one > n/notes.md; mv fees.md prices.md; sed -i s/nine/ten/ hours.md"
    )
    fork = first.fork()
    run(first, "rm -r n; exit 1")
    assert run(fork, "cat n/notes.md; grep -c ten hours.md") == "one\n1\n"
    assert run(first, "ls") == "INDEX.md\ncards__1_.md\nhours.md\nprices.md\n"
    assert run(world(small, "terminal_use_write"), "ls") == REPLIES["ls"]


def test_a_command_that_is_out_of_time_ends_with_all_that_it_started(small, monkeypatch):
    environment = world(small, "terminal_use_write")
    run(environment, "echo kept > notes.md")
    pause = f"987.{os.getpid()}"
    with monkeypatch.context() as patch:
        patch.setattr(sandbox, "SECONDS", 1)
        reply = run(environment, f"rm notes.md; setsid sleep {pause} & sleep {pause}")
    assert reply == "Error (exit code 124): Command timed out after 1 seconds"
    assert run(environment, f"sleep {pause} & cat notes.md") == "kept\n"
    running = ["sleep", pause]
    wait_until(lambda: all(p.info["cmdline"] != running for p in psutil.process_iter(["cmdline"])))


def test_output_memory_processes_and_space_are_limited(small):
    environment = world(small, "terminal_use_write")
    long = run(environment, "yes | head -c 3000000")
    assert long == "y\n" * 500_000 + "\n[Cut off after 1,000,000 bytes]"
    assert run(environment, "yes") == "Command failed with exit code 153"
    assert "memory exhausted" in run(
        environment, "dd if='/dev/zero' of='/dev/null' bs=300M count=1"
    )
    fifty = "timeout 1 bash -c 'for n in $(seq 50); do sleep 9 & done'"
    assert "fork: retry: Resource temporarily unavailable" in run(environment, fifty)
    assert "No space left" in run(environment, "for n in 1 2 3; do yes | head -c 4M > $n; done")


def test_a_sandbox_that_cannot_start_is_never_a_reply(small, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ServiceError, match="no bwrap"):
        run(world(small), "ls")


def test_a_killed_process_leaves_no_copy_of_the_documents():
    program = (
        f"import os, {sandbox.__name__} as s\n"
        "box = s.Sandbox({'a.md': 'A'}, may_write=False)\n"
        "assert box.run('cat a.md', None)[0].output == 'A'\n"
        "print(*os.listdir(os.environ['TMPDIR']), flush=True)\n"
        "os.kill(os.getpid(), 9)"
    )
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        made = subprocess.run(
            [sys.executable, "-c", program], capture_output=True, env=os.environ | {"TMPDIR": name}
        ).stdout
        assert made.startswith(b"seatau-documents-")
        wait_until(lambda: not any(folder.iterdir()))
