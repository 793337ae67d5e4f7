"""The keys and the mouse of PyBullet's window, as a gamepad."""

from collections.abc import Iterable, Mapping

import numpy as np
import pybullet

from rl_robot.deploy.recorder_settings import GamepadSettings
from rl_robot.simulation.bullet import BulletRig

# The camera looks along y, so that x points right and z up.
AXIS_KEYS = (
    (pybullet.B3G_RIGHT_ARROW, pybullet.B3G_LEFT_ARROW),
    (ord("w"), ord("s")),
    (pybullet.B3G_UP_ARROW, pybullet.B3G_DOWN_ARROW),
)
BUTTON_KEYS = {
    "enable": pybullet.B3G_SPACE,
    "start": pybullet.B3G_RETURN,
    "stop": ord("x"),
    "keep": ord("k"),
    "discard": ord("d"),
}
DOWN = pybullet.KEY_IS_DOWN | pybullet.KEY_WAS_TRIGGERED  # a tap may be over before it is read
MOUSE_BUTTON_EVENT, LEFT_BUTTON = 2, 0
FULL_DRAG = 150  # pixels that ask for the top speed
UNWANTED = pybullet.COV_ENABLE_KEYBOARD_SHORTCUTS, pybullet.COV_ENABLE_MOUSE_PICKING

MouseEvent = tuple[int, float, float, int, int]  # kind, x, y, button, the button's state
Controls = tuple[list[float], list[int]]  # axes and buttons, as in a `sensor_msgs/Joy`


class WindowGamepad:
    """The left mouse button and the start key enable too, and a drag is a stick."""

    def __init__(self, layout: GamepadSettings) -> None:
        self._layout = layout
        self._pointer = 0.0, 0.0  # pixels, with y down
        self._grabbed_at: tuple[float, float] | None = None

    def take_over(self, world: BulletRig) -> None:
        """Set the window up for steering."""
        for feature in UNWANTED:
            pybullet.configureDebugVisualizer(feature, 0, physicsClientId=world.client)
        pybullet.resetDebugVisualizerCamera(1.2, 0, -10, world.tool.position, world.client)

    def read(self, world: BulletRig) -> Controls:
        client = world.client
        return self.translate(pybullet.getKeyboardEvents(client), pybullet.getMouseEvents(client))

    def translate(self, keys: Mapping[int, int], mouse: Iterable[MouseEvent]) -> Controls:
        """`keys` gives the state of each key that is down or was just released."""
        for kind, x, y, button, state in mouse:
            self._pointer = x, y
            if (kind, button) == (MOUSE_BUTTON_EVENT, LEFT_BUTTON):
                self._grabbed_at = None if state & pybullet.KEY_WAS_RELEASED else (x, y)
        down = {key for key, state in keys.items() if state & DOWN}
        sticks = np.array([(more in down) - (less in down) for more, less in AXIS_KEYS], float)
        if self._grabbed_at or BUTTON_KEYS["start"] in down:
            down.add(BUTTON_KEYS["enable"])
        if self._grabbed_at:
            right, below = np.subtract(self._pointer, self._grabbed_at) / FULL_DRAG
            sticks += right, 0, -below

        layout = self._layout
        axes, buttons = np.zeros(max(layout.axes) + 1), [0] * (max(layout.buttons.values()) + 1)
        axes[list(layout.axes)] = sticks.clip(-1, 1) * layout.signs
        for name, index in layout.buttons.items():
            buttons[index] = int(BUTTON_KEYS[name] in down)
        return axes.tolist(), buttons
