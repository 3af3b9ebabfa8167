"""Outside agents for tests, and a model that solves the starter pack's first retail task."""

import socket
import threading
from contextlib import contextmanager
from pathlib import Path

from support.server import completion
from support.sweeps import wait_until

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
CANCEL = ("cancel_pending_order", {"order_id": "#S310041", "reason": "ordered by mistake"})
TOLD = "Your refund is 114 dollars."
SETTINGS = {
    "data": "starter", "domains": "retail", "scenarios": "english", "task_ids": "0",
    "user_llm": "scripted/idle", "judge_llm": "scripted/gold", "store": "s.db", "retry_delay": 0.01,
}  # fmt: skip


def flags(**changes):
    """For a quick sweep of that task, stored in s.db."""
    given = {name: value for name, value in (SETTINGS | changes).items() if value is not None}
    return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()] + [
        "--no-report"
    ]


def solver(call):
    """A behaviour for `Provider`. It tells the refund only once a tool has given the order back."""
    last = call.messages[-1]
    if last["role"] != "tool":
        return completion(None, [CANCEL])
    return completion(TOLD if "payment_history" in str(last["content"]) else "That went wrong.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(make_app, port=0):
    """Serve the ASGI app that `make_app(url)` gives, on a thread. Yields the URL."""
    import uvicorn

    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(make_app(url), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
