"""A command as a real process, forked from one that has done the imports, so that it is quick."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [f"seatau_harness.{name}" for name in ("api", "cli.main", "cli.flags", "interchange.export")]
    + ["fasttext", "seatau_harness.domains.retail"]  # which a sweep imports only as it runs
)


class Command:
    """`prepare` is a function of a `support` module, which runs in the new process first."""

    def __init__(self, *words, prepare=None):
        handle, name = tempfile.mkstemp(".log", dir=".")
        os.close(handle)
        self._log = Path(name)
        place = Path.cwd(), dict(os.environ), self._log
        self._process = _CONTEXT.Process(target=_run, args=([*map(str, words)], *place, prepare))
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self._log.read_text("utf-8")

    @property
    def has_ended(self):
        return not self._process.is_alive()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
        self._process.join()

    def wait_until(self, condition, seconds=90):
        for _ in range(seconds * 100):
            is_alive = self._process.is_alive()
            if condition():
                return
            assert is_alive, self.output
            self._process.join(0.01)
        raise AssertionError(f"Waited in vain:\n{self.output}")

    def finish(self, seconds=120):
        self._process.join(seconds)
        self.kill()
        return self._process.exitcode, self.output


def _run(words, folder, environment, log, prepare):
    from seatau_harness.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), number)
    sys.argv = ["seatau-harness", *words]
    if prepare:
        prepare()
    sys.exit(main(words))
