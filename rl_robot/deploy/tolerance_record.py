"""Which of a controller's tolerances were set at run time.

The controller takes its tolerances when it is configured, and later reports any new value without
using it. It leaves no trace of that, so the first values that were seen are kept on disk, for the
next node too.
"""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from platformdirs import user_state_path

from rl_robot.core.files import write_atomically


class ToleranceRecord:
    def __init__(self, controller: str, configuration: str) -> None:
        """`configuration` is a name that changes whenever the controller is configured."""
        self._path = user_state_path("rl_robot") / "controllers" / quote(controller, safe="")
        self._configuration, self._first = configuration, dict[str, Any]()
        with suppress(OSError, ValueError, KeyError, TypeError):
            self._first = dict(json.loads(self._path.read_bytes())[configuration])

    def changed(self, parameters: dict[str, Any]) -> list[str]:
        tolerances = {
            name: repr(value)
            for name, value in parameters.items()
            if name.startswith("constraints.")
        }
        if tolerances and not self._first:
            self._first = tolerances
            with suppress(OSError):  # this process still remembers
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, json.dumps({self._configuration: tolerances}).encode())
        return [name for name, value in tolerances.items() if self._first.get(name) != value]
