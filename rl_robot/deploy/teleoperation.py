"""A demonstration that an operator steers, through the same actions and limits as a policy."""

from collections.abc import Callable

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.lookout import prepare_to_move
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake, hold, tool_jacobian
from rl_robot.deploy.recorder_settings import RecorderSettings
from rl_robot.deploy.reset import Reset
from rl_robot.deploy.routine import RECORDING
from rl_robot.deploy.station import Station
from rl_robot.deploy.steering import Steering

SINGULAR_DAMPING = 0.03  # m/rad; the cup slows in a direction that the joints move it less in


def steering_action(motion: Motion, velocity: Array, settings: RecorderSettings) -> Array:
    """The action that brings the cup towards this velocity (m/s), within the settings' caps."""
    rig, driven = motion.rig, motion.rig.action_map.driven
    jacobian = tool_jacobian(rig, motion.controller.pose)
    damped = jacobian @ jacobian.T + SINGULAR_DAMPING**2 * np.eye(3)
    wanted = jacobian.T @ np.linalg.solve(damped, velocity)  # rad/s of the driven joints
    # Each cap scales all joints alike, so that the cup keeps its direction.
    coupling, limits = rig.action_map.coupling, rig.record.limits
    joints = len(coupling)
    wanted /= _excess(coupling @ wanted, np.minimum(limits.velocity[:joints], settings.joint_speed))
    change = (wanted - motion.end_state()[1, driven]) / rig.period
    change /= _excess(coupling @ change, settings.acceleration_share * limits.acceleration[:joints])
    return np.asarray(change / limits.acceleration[driven])


def _excess(values: Array, caps: Array) -> float:
    return max(float(np.abs(values / caps).max()), 1.0)


class Teleoperation:
    """The arm moves only while the input enables it, also on the way home."""

    def __init__(self, station: Station, steering: Steering) -> None:
        self._station, self._steering, self._reset = station, steering, Reset(station)

    def run(self, motion: Motion, *, has_ball: bool) -> Move:
        """It goes on until the routine is stopped."""
        station, steering = self._station, self._steering
        yield from self._while_enabled(motion, self._reset.run if has_ball else self._go_home)
        station.state = RECORDING
        steering.demand_rest()
        while True:
            if not has_ball:  # or it might imagine a catch, which brakes the arm
                motion.restart_tracker()
            self._reset.note_decoy(motion)
            velocity = steering.velocity(motion.now)
            if velocity is None:
                motion.accelerate(motion.brake_request)
            else:
                motion.act(steering_action(motion, velocity, station.settings.recorder))
            yield

    def _go_home(self, motion: Motion) -> Move:
        yield from prepare_to_move(self._station, motion)
        yield from self._station.go_home(motion)

    def _while_enabled(self, motion: Motion, make_move: Callable[[Motion], Move]) -> Move:
        """On release it brakes, and later begins the move anew from where it stands."""
        while True:
            move = make_move(motion)
            while self._steering.is_enabled(motion.now):
                if next(move, True):
                    return
                yield
            self._station.state = "paused"
            yield from brake(motion)
            while not self._steering.is_enabled(motion.now):
                yield from hold(motion, motion.rig.period)
