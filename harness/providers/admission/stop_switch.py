"""The switch that stops all of a session's work. A later run takes the work up."""

from collections.abc import Callable


class StopSwitch:
    def __init__(self) -> None:
        self.reason: str | None = None  # the first that was given
        self.is_set_up_wrongly = False
        self._listeners: list[Callable[[str], None]] = []

    def on_stop(self, listener: Callable[[str], None]) -> None:
        self._listeners.append(listener)

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason
        for listener in self._listeners:
            listener(self.reason)

    def stop_for_set_up(self, reason: str) -> None:
        """Stop because a setting or a server has to be changed first."""
        self.is_set_up_wrongly |= not self.reason
        self.stop(reason)
