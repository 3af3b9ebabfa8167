"""What the user is told while work runs."""

from collections import deque
from collections.abc import Callable


class Notices:
    def __init__(self, notify: Callable[[str], None]) -> None:
        self.notify = notify
        self.errors: deque[str] = deque(maxlen=8)  # the latest, for displays
        self._announced: dict[str, str] = {}

    def announce(self, topic: str, message: str) -> None:
        """Tell the user, unless that is the last thing that was said on this topic."""
        if self._announced.get(topic) != message:
            self._announced[topic] = message
            self.notify(message)

    def add_error(self, message: str) -> None:
        if message not in self.errors:
            self.errors.append(message)
