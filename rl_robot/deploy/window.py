"""A window on a real-time simulation. It has its own process, so it cannot hold the physics up."""

import os

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Header, Message
from rl_robot.deploy.recorder_settings import GamepadSettings
from rl_robot.deploy.window_gamepad import Controls, WindowGamepad
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.runtime.process_pool import ProcessPool
from rl_robot.runtime.rpc import Handler, checked, opening
from rl_robot.simulation.bullet import BulletRig
from rl_robot.simulation.scenery import Scenery

START_PATIENCE = 120.0  # s
NICENESS = 10


class Window:
    """With a `gamepad`, it reads the keys and the mouse as that."""

    def __init__(self, world: BulletRig, gamepad: GamepadSettings | None) -> None:
        rig = tuple(RigProblem(world.rig).description())
        first = opening(_open, rig=rig, gamepad=gamepad and gamepad.model_dump())
        self._world, self._pool = world, ProcessPool(first)
        self._pool.grow(1)
        self._events = self._pool.events(START_PATIENCE)
        if not (self._events and self._events[0].answer):
            raise InputError("gui: the window did not open. Check DISPLAY, or leave gui out.")
        checked(self._events[0].answer)

    def update(self, now: float) -> tuple[float, Controls] | None:
        """Never waits. Returns any new controls, with the `now` at which they were asked for."""
        events, self._events = self._events or self._pool.events(0), []
        for worker, answer in events:
            if answer is None or "error" in answer.header:  # someone has closed it
                self._pool.close()
                return None
            world = self._world
            state = {"joints": world.joint_positions(), "ball": world.ball.position.copy()}
            self._pool.send(worker, Message({"time": now, "number": 1}, state))
            if controls := answer.header.get("controls"):
                return answer.header["time"], controls
        return None


def _open(rig: tuple[Header, dict[str, Array]], gamepad: Header | None) -> Handler:
    """The window's side."""
    os.nice(NICENESS)
    world = BulletRig(RigProblem.described(Message(*rig)).rig, 1.0, gui=True)
    scenery = Scenery(world)
    keys = WindowGamepad(GamepadSettings(**gamepad)) if gamepad else None
    if keys:
        keys.take_over(world)

    def show(request: Message) -> Message:
        world.ball.position = request.arrays["ball"]
        world.reset(request.arrays["joints"])
        scenery.draw_lines()
        return Message(request.header | {"controls": keys and keys.read(world)}, {})

    return show
