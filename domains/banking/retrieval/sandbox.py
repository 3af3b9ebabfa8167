"""Runs a model's command under bubblewrap, and never without it.

A command sees the documents and the system's programs. It has no network, none of our environment,
no /proc and no home. Whatever it writes is in memory of a fixed size, never on this machine's disk,
and comes back as an archive that only the next sandbox unpacks.
"""

import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.domains.services import ServiceError

SECONDS = 30.0
PROCESSES = 32
MEMORY_BYTES = 256 * 1024**2  # for each process
SPACE_BYTES = 8 * 1024**2  # for the documents' folder, for /tmp, and for any one file
MAX_OUTPUT_BYTES = 1_000_000
MAX_COMMAND_BYTES = 100_000
FOLDER = "/knowledge_base"
NOBODY = 65534

# Not the whole of /usr, where a container often keeps its application and that one's secrets.
_PROGRAMS = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec",
    "/etc/alternatives",
)  # fmt: skip
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")
_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/home/kb_user", "LANG": "C.UTF-8"}
_TAR_BLOCK = 512
# Its arguments are the command, a descriptor, how to fill the folder, and how to save it. The
# descriptor gets a mark when the command starts and another at the end, around what was saved.
# Without the first, a failure is the sandbox's and not the command's.
# It goes on only as the first child of a new process namespace, so `kill -1` stays inside that.
_SCRIPT = f"""
[ $$ = 2 ] || {{ echo "It has no process namespace of its own" >&2; exit 1; }}
ulimit -c 0 -u {PROCESSES} -v {MEMORY_BYTES // 1024} -f {SPACE_BYTES // 1024} || exit
saved=$2
eval "$3" && printf S >&$saved || exit
exec {{errors}}>&2 2>/dev/null
bash -c "$1" </dev/null 2>&$errors {{saved}}>&- {{errors}}>&-
status=$?
kill -KILL -1
eval "$4" >&$saved && printf E >&$saved
exit $status
"""
_UNPACK = "tar --extract --preserve-permissions --file -"
_PACK = "tar --create --sparse --sort=name --file - ."

# The blocks of a tar archive. Those of unchanged documents are shared by all conversations.
Workspace = tuple[bytes, ...]


class CommandResult(NamedTuple):
    status: int
    output: str
    errors: str


class Sandbox:
    """Safe to use from several threads."""

    def __init__(self, files: Mapping[str, str], *, may_write: bool) -> None:
        self._files, self._may_write = files, may_write
        self._lock = threading.Lock()
        self._read_only: list[str] = []
        self._original: Workspace = ()

    def run(
        self, command: str, workspace: Workspace | None
    ) -> tuple[CommandResult, Workspace | None]:
        """Blocks. The workspace is as the last command left it, and None before the first."""
        with self._lock:
            if not self._read_only:
                self._prepare()
        if not self._may_write:
            return _confined(self._read_only, command)[0], None
        before = workspace or self._original
        mounts = ["--size", str(SPACE_BYTES), "--tmpfs", FOLDER]
        outcome, archive = _confined(mounts, command, b"".join(before))
        if not archive:  # it was stopped, or left files that cannot be kept
            return outcome, workspace
        known = dict(zip(before, before, strict=True))
        return outcome, tuple(known.get(block, block) for block in _blocks(archive))

    def _prepare(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="seatau-documents-"))
        # It removes the folder when its input closes, which happens even if we are killed.
        self._cleaner = cleaner = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r nothing; rm -rf -- "$0"', folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=_ENVIRONMENT,
            start_new_session=True,
        )
        assert cleaner.stdin
        weakref.finalize(self, cleaner.stdin.close)
        folder.chmod(0o755)
        for name, text in self._files.items():
            (folder / name).write_bytes(text.encode(errors="replace"))
            (folder / name).chmod(0o644)
        read_only = ["--ro-bind", str(folder), FOLDER]
        if self._may_write:
            self._original = tuple(_blocks(_confined(read_only, "true", b"")[1]))
            if not self._original:
                raise ServiceError(f"The documents do not fit in {SPACE_BYTES:,} bytes.")
        self._read_only = read_only


def check_sandbox(variant: str) -> None:
    """Raise InputError unless a command can be run here."""
    try:
        outcome, _ = Sandbox({}, may_write=False).run("tar --version", None)
        if outcome.status:
            raise ServiceError(outcome.errors.strip())
    except ServiceError as error:
        raise InputError(
            f"The retrieval variant {variant} lets a model run commands, so it needs bubblewrap "
            f"0.8 or later, on Linux. {error} Install it, as with `apt install bubblewrap`, and "
            "allow it user namespaces. Ubuntu 24.04 and later refuse those through AppArmor "
            "(kernel.apparmor_restrict_unprivileged_userns), until bwrap has a profile with "
            "`userns,`. Or choose a variant without a shell, such as --retrieval-config bm25_grep."
        ) from None


def _confined(
    mounts: list[str], command: str, archive: bytes | None = None
) -> tuple[CommandResult, bytes]:
    """Given an archive, the command runs among its files. Returns them as it leaves them."""
    if not (bubblewrap := shutil.which("bwrap")):
        raise ServiceError("There is no bwrap on the PATH.")
    with ExitStack() as stack:
        given, output, errors, saved = (
            stack.enter_context(tempfile.TemporaryFile()) for _ in range(4)
        )
        given.write(archive or b"")
        given.seek(0)
        steps = ("", "") if archive is None else (_UNPACK if archive else "", _PACK)
        script = ["bash", "-c", _SCRIPT, "bash", command, str(saved.fileno()), *steps]
        try:
            status = subprocess.run(
                [bubblewrap, *_confinement(mounts), *script],
                stdin=given,
                stdout=output,
                stderr=errors,
                pass_fds=[saved.fileno()],
                env=_ENVIRONMENT,
                cwd="/",
                timeout=SECONDS,
                start_new_session=True,
                **_unprivileged(),
            ).returncode
            outcome = CommandResult(status, _text(output), _text(errors))
        except subprocess.TimeoutExpired:
            outcome = CommandResult(124, "", f"Command timed out after {SECONDS:g} seconds")
        except OSError as error:
            raise ServiceError(f"The sandbox cannot start: {error}.") from None
        saved.seek(0)
        marked = saved.read()
    if not marked:
        raise ServiceError(f"The sandbox cannot start: {outcome.errors.strip().rstrip('.')}.")
    return outcome, marked[1:-1] if len(marked) % _TAR_BLOCK == len(b"SE") else b""


def _confinement(mounts: list[str]) -> list[str]:
    return [
        *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent"),
        *("--new-session", "--cap-drop", "ALL", "--hostname", "localhost"),
        *(word for path in _PROGRAMS for word in ("--ro-bind-try", path, path)),
        *(word for path in _DEVICES for word in ("--dev-bind", path, path)),
        *("--size", str(SPACE_BYTES), "--tmpfs", "/tmp"),
        *mounts,
        *("--remount-ro", "/", "--chdir", FOLDER, "--"),
    ]


def _unprivileged() -> dict[str, Any]:
    """The kernel does not hold root to a limit on processes."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    text = file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
    return f"{text}\n[Cut off after {MAX_OUTPUT_BYTES:,} bytes]" if file.read(1) else text


def _blocks(archive: bytes) -> list[bytes]:
    return [archive[at : at + _TAR_BLOCK] for at in range(0, len(archive), _TAR_BLOCK)]
