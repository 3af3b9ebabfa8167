"""Running a client against a fresh server, and taking its measure from outside."""

import json
import os
import pty
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import psutil

ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),  # the rig, and the source being measured
    "TERM": "xterm-256color",
    "COLUMNS": "80",
    "LINES": "24",
    "SEATAU_OFFLINE": "1",
}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode


class Server:
    def __init__(self, urls: list[str]) -> None:
        self.url, self.urls = urls[0], urls

    def get(self, path: str) -> bytes:
        with build_opener(ProxyHandler({})).open(f"{self.url}/{path}") as response:
            return bytes(response.read())

    def stats(self) -> dict[str, Any]:
        return dict(json.loads(self.get("stats")))


def serving(data: str, latency: float = 0.0, rpm: int = 0) -> AbstractContextManager[Server]:
    return running("rig.server", data=data, latency=latency, rpm=rpm)


@contextmanager
def running(module: str, **options: object) -> Iterator[Server]:
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
    command = [sys.executable, "-m", module, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            assert process.stdout
            if not (urls := process.stdout.readline().split()):
                raise SystemExit("The server did not start.")
            yield Server(urls)
        finally:
            process.kill()


@dataclass
class Measure:
    seconds: float = 0.0
    cpu: float = 0.0  # of all its processes
    start_up_cpu: float = 0.0  # of that, before the first request
    first_request: float | None = None  # seconds after launch
    memory: list[int] = field(default_factory=list)  # of all its processes, over time
    lag: float | None = None  # the event loop's, at the 99th percentile
    stats: dict[str, Any] = field(default_factory=dict)

    @property
    def calls(self) -> int:
        return int(self.stats["answered"])

    @property
    def cpu_a_call(self) -> float:
        return (self.cpu - self.start_up_cpu) / self.calls

    @property
    def rate(self) -> float:
        return float(self.calls / (self.stats["last_reply"] - self.stats["first_request"]))


def measure(command: Sequence[str], folder: Path, server: Server | None = None) -> Measure:
    """The command gets a terminal, so that a dashboard is drawn and counted."""
    result, launched = Measure(), time.time()
    screen, terminal = pty.openpty()
    output: deque[bytes] = deque(maxlen=5)
    reader = threading.Thread(target=_drain, args=(screen, output), daemon=True)
    process = psutil.Popen(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    reader.start()
    ended: list[Any] = []
    waiter = threading.Thread(target=lambda: ended.extend((*os.wait4(process.pid, 0), time.time())))
    waiter.start()
    is_starting = server is not None
    while waiter.is_alive():
        cpu, memory = usage_of(process)
        result.memory.append(memory)
        if is_starting and server:
            is_starting = server.stats()["first_request"] is None
            result.start_up_cpu = cpu if is_starting else result.start_up_cpu
        waiter.join(0.02 if is_starting else 0.25)
    reader.join(5)
    _, status, usage, finished = ended
    if status:
        raise SystemExit(f"{command[0]} failed:\n{b''.join(output).decode(errors='replace')}")
    result.seconds, result.cpu = finished - launched, usage.ru_utime + usage.ru_stime
    if server and (stats := server.stats())["first_request"]:
        result.stats, result.first_request = stats, stats["first_request"] - launched
        result.lag = _lag(folder / "lag.json", stats["first_request"])
    return result


def _drain(screen: int, output: deque[bytes]) -> None:
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            output.append(chunk)
    os.close(screen)


def usage_of(process: psutil.Process) -> tuple[float, int]:
    """CPU seconds and bytes of memory, with those of all its descendants."""
    cpu, memory = 0.0, 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            cpu += sum(member.cpu_times()[:4])
            memory += member.memory_info().rss
    return cpu, memory


def _lag(path: Path, since: float) -> float | None:
    if not path.exists():
        return None
    lags = sorted(lag for due, lag in json.loads(path.read_bytes()) if due > since)
    path.unlink()
    return float(lags[len(lags) * 99 // 100]) if lags else None
