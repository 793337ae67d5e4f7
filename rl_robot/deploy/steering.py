"""An operator's input, as a velocity of the tool that is safe to follow."""

import math
from collections.abc import Sequence

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.core.vectors import Vector
from rl_robot.deploy.joint_monitor import MAX_CLOCK_LEAD
from rl_robot.deploy.recorder_settings import RecorderSettings


class Steering:
    """An input must be seen at rest before it steers, and again after every interruption.

    Times are seconds on the node's clock.
    """

    def __init__(self, settings: RecorderSettings) -> None:
        self._settings = settings
        self.problem = ""  # why the last input does not steer
        self._velocity, self._is_held, self._was_at_rest = np.zeros(3), False, False
        self._expires_at = -math.inf

    def is_enabled(self, now: float) -> bool:
        """Whether a fresh, sound input allows the arm to move."""
        return self._is_held and self._is_fresh(now)

    def velocity(self, now: float) -> Array | None:
        """Of the tool, in the base's frame (m/s). None means brake."""
        return self._velocity if self.is_enabled(now) and self._was_at_rest else None

    def demand_rest(self) -> None:
        """An input that is off rest now will not steer until it has come back."""
        self._was_at_rest = not self._velocity.any()

    def _is_fresh(self, now: float) -> bool:
        # The lower bound matters after the clock has jumped back.
        return 0 <= self._expires_at - now <= 2 * self._settings.input_timeout + MAX_CLOCK_LEAD

    def _accept(self, velocity: Sequence[float], stamp: float, now: float, is_held: bool) -> bool:
        settings = self._settings
        if not -MAX_CLOCK_LEAD <= now - stamp <= settings.input_timeout:
            return self._refuse("Inputs are stamped too far from now. Check stamps and clocks.")
        speed = math.hypot(*velocity)
        if not math.isfinite(speed):
            return self._refuse("An input is not finite.")
        is_unbroken = is_held and self._was_at_rest and self._is_fresh(now)
        self._was_at_rest = is_unbroken or speed == 0
        self._velocity = np.array(velocity) * (settings.top_speed / max(speed, settings.top_speed))
        self._is_held, self._expires_at = is_held, min(stamp, now) + settings.input_timeout
        is_waiting = is_held and not self._was_at_rest
        self.problem = "The input is ignored until it has been at rest." if is_waiting else ""
        return True

    def _refuse(self, problem: str) -> bool:
        self.problem, self._expires_at = problem, -math.inf
        return False


class TwistSteering(Steering):
    """A twist has no enable button: the stream itself is one."""

    def __init__(self, settings: RecorderSettings, base: str) -> None:
        super().__init__(settings)
        self._base = base

    def add(self, frame: str, linear: Vector, stamp: float, now: float) -> bool:
        """Whether the message was sound."""
        if frame.lstrip("/") != self._base.lstrip("/"):
            return self._refuse(f"Twists come in an unknown frame. Send them in {self._base!r}.")
        return self._accept(linear, stamp, now, is_held=True)


class Gamepad(Steering):
    """Sticks that steer while the enable button is held, and buttons. Start needs enable too."""

    def __init__(self, settings: RecorderSettings) -> None:
        super().__init__(settings)
        self.presses: list[str] = []  # the buttons that went down with the last message
        self._layout, self._buttons = settings.gamepad, settings.gamepad.buttons
        self._down: set[str] = set()

    def add(self, axes: Sequence[float], buttons: Sequence[int], stamp: float, now: float) -> bool:
        """Whether the message was sound."""
        layout, self.presses = self._layout, []
        if len(axes) <= max(layout.axes) or len(buttons) <= max(self._buttons.values()):
            return self._refuse("The gamepad has too few axes or buttons. Set recorder.gamepad.")
        sticks = np.array([axes[index] for index in layout.axes], float) * layout.signs
        beyond_rest = sticks - sticks.clip(-layout.dead_zone, layout.dead_zone)
        velocity = beyond_rest * self._settings.top_speed / (1 - layout.dead_zone)
        down = [name for name, index in self._buttons.items() if buttons[index]]
        was_heard = self._is_fresh(now)  # or a button that is stuck would count as pressed
        is_sound = self._accept(velocity.tolist(), stamp, now, is_held="enable" in down)
        pressed, self._down = [name for name in down if name not in self._down], set(down)
        if "stop" in pressed:  # which is safe to follow, whatever else is wrong
            self.presses = ["stop"]
        elif is_sound and was_heard:
            self.presses = [name for name in pressed if name != "start" or "enable" in down]
            if "start" in pressed and "enable" not in down:
                self.problem = "The start button counts only while the enable button is held."
        return is_sound
