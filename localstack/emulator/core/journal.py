"""An account's log of calls and events."""

import time

from emulator.core.base import Json


class Journal:
    def __init__(self) -> None:
        self._entries: list[Json] = []

    def begin(self, service: str, action: str, region: str, write: bool, params: Json) -> Json:
        """Logs a call as it arrives. Its status stays 0 until the caller fills it in."""
        entry = {
            "time": time.time(),
            "service": service,
            "action": action,
            "region": region,
            "write": write,
            "params": params,
            "status": 0,
            "error": None,
        }
        self._entries.append(entry)
        return entry

    def entries(self) -> list[Json]:
        return sorted(self._entries, key=lambda entry: entry["time"])

    def clear(self) -> None:
        self._entries.clear()
