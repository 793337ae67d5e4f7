"""ros2_control's joint_trajectory_controller, for quintics. It shares no code with ours."""

import numpy as np
from scipy.interpolate import BPoly, CubicSpline

STEP = 0.001  # s
NAMES = [f"panda_joint{n}" for n in range(1, 8)]
LOWER = np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973])
UPPER = np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973])
RATE_LIMITS = [
    [2.175] * 4 + [2.61] * 3,
    [15, 7.5, 10, 12.5, 15, 20, 20],
    [7500, 3750, 5000, 6250, 7500, 10000, 10000],
]


def tolerances(path, goal, goal_time):
    return {
        "constraints.goal_time": goal_time,
        **{f"constraints.{name}.trajectory": path for name in NAMES},
        **{f"constraints.{name}.goal": goal for name in NAMES},
    }


# What each release declares, of the parameters that matter, with its defaults.
COMMON = {"joints": NAMES, "interpolation_method": "splines", "cmd_timeout": 0.0}
COMMON |= tolerances(0.0, 0.0, 0.0)
KILTED = COMMON | {
    "interpolate_from_desired_state": False,
    "speed_scaling.initial_scaling_factor": 1.0,
    "speed_scaling.state_interface": "",
}
DEFAULTS = {
    "humble": COMMON | {"open_loop_control": False, "gains.panda_joint1.normalize_error": False},
    "jazzy": KILTED | {"open_loop_control": False},
    "kilted": KILTED,
    "master": KILTED | {"allow_trajectory_replacement": True},
}


def set_up_well(release):
    switch = "open_loop_control" if release == "humble" else "interpolate_from_desired_state"
    parameters = DEFAULTS[release] | tolerances(0.2, 0.015, 0.3) | {switch: True}
    return parameters | ({"allow_trajectory_replacement": False} if release == "master" else {})


class Controller:
    """`parameters` may be changed at any time, but only `configure` takes up their tolerances."""

    def __init__(self, positions):
        self.configure(set_up_well("master"))
        self.scaling, self._cursor, self._is_new = 1.0, 0.0, False
        self.hold(positions)
        self.messages, self.path, self._is_judged = 0, [], []

    def configure(self, parameters):
        self.parameters = dict(parameters)
        self._goal_time = parameters.get("constraints.goal_time") or np.inf
        self._path_tolerance, self._goal_tolerance = (
            np.array([parameters.get(f"constraints.{name}.{kind}") or np.inf for name in NAMES])
            for kind in ("trajectory", "goal")
        )

    def lose_tolerances(self):
        """Without a trace, as when an action's goal has brought its own."""
        self._path_tolerance = self._goal_tolerance = np.inf

    def hold(self, positions):
        self._spline, self.is_holding = BPoly(np.array([[positions]] * 6), [-1, 0]), True

    def guide(self, times, positions):
        """Take the arm through these positions with no message, as a hand would."""
        self._spline = CubicSpline(times, positions, bc_type="clamped")
        self.is_holding = self._is_new = True

    def accept(self, message, epoch, now):
        """`epoch` is the clock's time (ns) at this rig's time zero."""
        assert list(message.joint_names) == NAMES
        stamp = nanoseconds(message.header.stamp)
        times = [nanoseconds(point.time_from_start) / 1e9 for point in message.points]
        states = [(each.positions, each.velocities, each.accelerations) for each in message.points]
        self.follow((stamp - epoch) / 1e9 if stamp else None, times, states, now)

    def follow(self, start, times, states, now):
        """A `start` of None stands for a stamp of zero."""
        assert not any(states[-1][1])
        start, given = now if start is None else start, self.parameters.get
        if start + times[-1] < now:
            return
        before = [self._at(self._cursor, order) for order in range(3)]
        if given("allow_trajectory_replacement") and len(self._spline.x) > 2:
            start = max(start, now)
        elif not (given("interpolate_from_desired_state") or given("open_loop_control")):
            before = [self._measured, np.zeros(7), np.zeros(7)]
        times, states = list(start + np.array(times)), list(states)
        if times[0] > now or len(times) == 1:
            times, states = [min(now, times[0] - STEP), *times], [before, *states]
        span = np.diff(times)[:, None]
        (p, v, a), (end_p, end_v, end_a) = (
            np.swapaxes(part, 0, 1) for part in (states[:-1], states[1:])
        )
        bezier = [p, p + v * span / 5, p + v * span * 0.4 + a * span**2 / 20]
        bezier += [
            end_p - end_v * span * 0.4 + end_a * span**2 / 20,
            end_p - end_v * span / 5,
            end_p,
        ]
        self._spline, self.messages = BPoly(np.array(bezier), times), self.messages + 1
        self.is_holding, self._is_new = False, True

    def sample(self, time, measured=None, *, is_followed=True):
        """Call every millisecond. Without `measured`, the arm is taken to be where it is sent."""
        is_on_time = self._is_new or (self.scaling == 1 and abs(time - self._cursor) < 1.5 * STEP)
        self._cursor = time if is_on_time else self._cursor + STEP * self.scaling
        command, overtime = self._at(self._cursor), self._cursor - self._spline.x[-1]
        self._measured = command if measured is None else measured.copy()
        if not self.is_holding:
            error = np.abs(command - self._measured)
            is_off_path = (overtime < 0 or self._is_new) and (error > self._path_tolerance).any()
            if is_off_path or (overtime > self._goal_time and (error > self._goal_tolerance).any()):
                self.hold(self._measured)
                command = self.path[-1]
        self._is_new = False
        self.path.append(command)
        self._is_judged.append(is_followed and self.scaling == 1)
        return command

    def _at(self, time, order=0):
        end = self._spline.x[-1]
        return self._spline(min(time, end), order) * (time < end or not order)

    def violations(self):
        """Of the command, while the robot neither stops nor slows the arm by itself."""
        return count_violations(np.array(self.path), np.array(self._is_judged))

    def last_motion(self):
        """When the command last changed (s)."""
        moving = np.flatnonzero(np.abs(np.diff(self.path, axis=0)).max(axis=1) > 1e-9)
        return (moving[-1] + 2) * STEP if len(moving) else 0.0


def count_violations(path, is_judged):
    count = ((path < LOWER) | (path > UPPER)).sum()
    for order, limits in enumerate(RATE_LIMITS, start=1):
        is_judged = is_judged[1:] & is_judged[:-1]
        count += (np.abs(np.diff(path, order, axis=0))[is_judged] / STEP**order > limits).sum()
    return int(count)


def nanoseconds(stamp):
    return stamp.sec * 10**9 + stamp.nanosec
