"""A demonstration that an operator steers, through the same actions and limits as a policy."""

from collections.abc import Callable

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import Move, brake, hold, tool_jacobian
from rl_robot.deploy.recorder_settings import RecorderSettings
from rl_robot.deploy.routine import RECORDING
from rl_robot.deploy.station import Station
from rl_robot.deploy.steering import Steering

SINGULAR_DAMPING = 0.03  # m/rad; the tool slows in a direction that the joints move it less in
LEVELLING_RATE = 3.0  # 1/s, at which a tilt is taken back


def steering_action(motion: Motion, velocity: Array, settings: RecorderSettings) -> Array:
    """The action that brings the tool towards this velocity (m/s), within the settings' caps."""
    rig, actions, driven = motion.rig, motion.rig.record.actions, motion.rig.action_map.driven
    positions, velocities, _ = motion.end_state()
    jacobian = tool_jacobian(rig, motion.controller.pose)
    damped = jacobian @ jacobian.T + SINGULAR_DAMPING**2 * np.eye(3)
    wanted = -LEVELLING_RATE * actions.reading @ (positions - rig.home)[driven]  # rad/s an action
    wanted[: len(rig.task.moves)] = jacobian.T @ np.linalg.solve(damped, velocity)
    # Each cap scales all joints alike, so that the tool keeps its direction.
    coupling, limits = rig.action_map.coupling, rig.record.limits
    joints = len(coupling)
    wanted /= _excess(coupling @ wanted, np.minimum(limits.velocity[:joints], settings.joint_speed))
    change = (wanted - actions.reading @ velocities[driven]) / rig.period
    change /= _excess(coupling @ change, settings.acceleration_share * limits.acceleration[:joints])
    return np.asarray(change / actions.acceleration)


def _excess(values: Array, caps: Array) -> float:
    return max(float(np.abs(values / caps).max()), 1.0)


class Teleoperation:
    """The arm moves only while the input enables it, also on the way home."""

    def __init__(self, station: Station, steering: Steering) -> None:
        self._station, self._steering = station, steering

    def run(self, motion: Motion, *, has_ball: bool) -> Move:
        """It goes on until the routine is stopped."""
        station, steering, procedure = self._station, self._steering, self._station.procedure
        yield from self._while_enabled(motion, procedure.reset if has_ball else self._go_home)
        station.state = RECORDING
        steering.demand_rest()
        while True:
            if not has_ball:  # or the ball that the tracker imagines could brake the arm
                motion.controller.is_idle = False
            procedure.note_step(motion)
            velocity = steering.velocity(motion.now)
            if velocity is None:
                motion.accelerate(motion.brake_request)
            else:
                motion.act(steering_action(motion, velocity, station.settings.recorder))
            yield

    def _go_home(self, motion: Motion) -> Move:
        yield from self._station.procedure.prepare_to_move(motion)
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
