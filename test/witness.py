"""What MuJoCo's ball really did during an attempt, and ways to spoil that for any policy."""

import numpy as np
from mujoco_rig import BALL_RADIUS

RIM_RADIUS, HALF_WALL = 0.037, 0.002


class Witness:
    """Watches a bench from when its policy first acts. `top` is the tool's height."""

    def __init__(self, bench, top=0.07):
        self._bench, self._top, self._step = bench, top, bench.rig.step
        self._data, self._offsets, self._triggers, self.began = bench.rig.data, [], {}, None
        bench.rig.step = self._watch

    @property
    def offsets(self):
        """(milliseconds, 3), of the ball from the centre of the tool's top."""
        return np.array(self._offsets)

    def has_touched_rim(self):
        x, y, z = self.offsets.T
        return np.hypot(np.hypot(x, y) - RIM_RADIUS, z).min() < BALL_RADIUS + HALF_WALL + 0.001

    def arrivals(self):
        """The x and y of each fall to where the ball's bottom is level with the tool's top."""
        offsets, level = self.offsets, BALL_RADIUS + 0.0005
        return offsets[1:][(offsets[:-1, 2] > level) & (offsets[1:, 2] <= level), :2]

    def when(self, condition, action):
        """Once, when the condition first holds of the ball's offset."""
        self._triggers[condition] = action

    def push(self, velocity):
        self._data.qvel[7:10] += velocity

    def push_in_flight(self, velocity):
        self.when(is_over_cup, lambda: self.push(velocity))

    def drop_at(self, offset):
        """As it comes down, move the ball there, and let it fall on the cup from straight above."""

        def drop():
            tool = self._data.body("tool")
            self._data.qpos[7:10] += np.subtract(offset, self._offsets[-1])
            self._data.qvel[7:10] = (
                tool.cvel[3:] + np.cross(tool.cvel[:3], self._lever()) - [0, 0, 1]
            )
            self._offsets.clear()

        self.when(lambda at: is_over_cup(at) and np.hypot(*at[:2]) < 0.04, drop)

    def eject(self):
        """As a spring in the cup's floor would, and then a draught."""
        self.push((0, 0, 2.5 - self._data.qvel[9]))
        self.when(lambda offset: offset[2] > 0.05, lambda: self.push((1.5, 0, 0)))

    def _lever(self):
        return self._data.body("tool").xpos - self._data.subtree_com[1]

    def _watch(self):
        if self.began is None and self._bench.state in ("swinging", "running"):
            self.began = self._bench.rig.time
        if self.began is not None:
            tool, ball = self._data.body("tool"), self._data.body("ball")
            self._offsets.append(offset := ball.xpos - tool.xpos - self._top * tool.xmat[2::3])
            for condition in [each for each in self._triggers if each(offset)]:
                self._triggers.pop(condition)()
        return self._step()


def is_over_cup(offset):
    return offset[2] > 0.04 and np.hypot(*offset[:2]) < 0.19
