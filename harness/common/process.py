"""This process: its garbage collector, its limit on open files, and its children."""

import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import wraps

Block = Callable[[], AbstractContextManager[None]]
SPARE_FILES = 128
EXIT_SECONDS = 3.0  # for threads to end, once the work is done
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _shared(change: Block) -> Block:
    """For a setting of the whole process. The first to enter makes it, and the last undoes it.

    Two sweeps may overlap, and each would otherwise put back what the other had set.
    """
    lock, made, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    @wraps(change)
    def use() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                made.enter_context(change())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    made.close()

    return use


@_shared
@contextmanager
def collecting_rarely() -> Iterator[None]:
    """By default the collector walks the databases and all live episodes again and again."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def room_for(sockets: int) -> int:
    """Raise the open-file limit as far as is needed and allowed. Returns how many sockets fit."""
    if sys.platform == "win32":
        return sockets
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return sockets
    needed = sockets + SPARE_FILES
    # Twice, where it can be had: a connection that is being closed still holds its file.
    for limit in (2 * needed, needed, hard):
        if soft < limit and (limit <= hard or hard == resource.RLIM_INFINITY):
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
                soft = limit
                break
    return max(1, min(sockets, soft - SPARE_FILES))


@_shared
@contextmanager
def in_bulk() -> Iterator[None]:
    """Parsed data has no cycles, and searching it for them as it grows takes as long as parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector off modules while they load: it would find nothing to free."""
    with in_bulk():
        yield
        gc.freeze()  # with the next line, this moves all objects to the oldest generation
        gc.unfreeze()


def exit_despite_threads(status: int) -> None:
    """End the process soon, should Python wait at exit for an own agent's or a plug-in's thread."""

    def end() -> None:
        frame = sys._current_frames().get(threading.main_thread().ident or 0)
        if frame and traceback.extract_stack(frame)[0].filename == threading.__file__:
            names = ", ".join(one.name for one in threading.enumerate()[1:] if one is not timer)
            print(f"These threads never ended, and were left: {names}.", file=sys.stderr)
            sys.stdout.flush()
            os._exit(status)

    timer = threading.Timer(EXIT_SECONDS, end)
    timer.daemon = True
    timer.start()


def python_child(module: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run one of our modules with this process's imports.

    `multiprocessing` would run the caller's own script again in each child.
    """
    imports = os.pathsep.join(filter(None, sys.path))
    return [sys.executable, "-P", "-m", module], os.environ | {"PYTHONPATH": imports}
