"""The one description of the rig, checked and laid out for kernels."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_robot.config.loader import changed
from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, new_record
from rl_robot.core.errors import InputError
from rl_robot.core.vectors import load
from rl_robot.robots.action_map import ActionMap, find_action_map
from rl_robot.robots.arm_reader import check_arm, read_arm
from rl_robot.robots.arm_shape import choose_capsules
from rl_robot.robots.joint_limits import absorb_limits_file, joint_limits, usable_limits
from rl_robot.robots.kinematics import build_arm, pose_at
from rl_robot.robots.settings import NORMAL_KEY, KeepOutBox
from rl_robot.robots.softness import softness_record
from rl_robot.robots.urdf import Chain
from rl_robot.robots.workspace import TRAVEL, build_workspace, free_room
from rl_robot.tasks.arm_task import ArmTask, Uniform
from rl_robot.tasks.checks import PASSED, check_declarations, check_kernels
from rl_robot.tasks.layouts import layouts_of
from rl_robot.tasks.physics import Tool
from rl_robot.tasks.registry import TASKS, find_task
from rl_robot.tasks.settings import TaskSettings

MAX_HOME_TILT = 0.2  # rad
LEAST_EXTENT = 0.3  # m


class Rig:
    """A task's settings joined with the URDF. A policy file supplies its own chain and action map.

    Only a rig that `will_move` needs room. The others describe a stored policy or a recording.
    """

    def __init__(
        self,
        settings: TaskSettings,
        chain: Chain | None = None,
        action_map: ActionMap | None = None,
        *,
        will_move: bool = True,
    ) -> None:
        self._will_move, arm_settings = will_move, settings.rig.arm
        self.period = 1 / settings.control.rate
        self.chain = chain or read_arm(arm_settings)
        joints = len(self.chain.joints)
        check_arm(arm_settings, joints)
        self.home = np.array(arm_settings.home)
        assert self.chain.shape, "chains come from arm_reader"
        self.shape = self.chain.shape
        # `unknown_shape` is empty, or says why a real arm must not move by this rig.
        self.link_shifts, self.link_radii, self.unknown_shape = choose_capsules(
            arm_settings, self.shape
        )
        arm_settings = absorb_limits_file(arm_settings, self.chain)
        self.settings = settings = settings.with_arm(arm_settings)
        kind = find_task(settings.task)
        needs_check = will_move and settings.task not in TASKS and kind not in PASSED
        if needs_check:
            check_declarations(kind, settings)
        self.task: ArmTask = kind(settings)
        task, self.tool = self.task, self.task.tool()
        self.layouts = layouts = layouts_of(kind)
        self.action_size, self.state_size = layouts.action_size, layouts.state_size
        self.observation_size, self.entries = layouts.observation_size, layouts.entries
        # The last step of the wait, and of the time after it, may each be a part of one.
        waiting = task.wait[1] and math.ceil(task.wait[1] / self.period) + 2
        self.episode_steps = int(settings.episode.duration / self.period + 1e-9 + waiting)
        self.horizon_steps = round(task.horizon / self.period)

        self.limits = joint_limits(arm_settings, self.chain)
        usable = usable_limits(self.limits, settings.control)
        shifted = self.chain.shifted(self.link_shifts)
        arm = build_arm(shifted, *arm_settings.tool_mount, self.tool.height)
        self.home_pose = pose = pose_at(arm, self.home)
        self.home_tool = Tool(load(pose.tool), (0.0, 0.0, 0.0), load(pose.normal))
        task.home = self.home_tool.position
        self._check_home(usable)
        if will_move:
            self._check_base()
            self._check_room(arm)
        self.action_map = action_map or find_action_map(
            arm, self.home, usable.acceleration[:joints], task.moves, task.tilts
        )
        numbers = {
            section: {key: getattr(getattr(settings, section), key) for key in keys}
            for section, keys in layouts.numbers.items()
        }
        self.record = new_record(
            layouts.rig,
            arm=arm,
            limits=usable,
            space=self._workspace(self.link_radii, settings.rig.keep_out),
            actions=self.action_map.record(self.home, usable, len(task.tilts)),
            softness=softness_record(arm_settings.softness, joints),
            period=self.period,
            lead_steps=settings.control.lead_steps,
            servo_lag=arm_settings.servo_lag,
            expected_lag=arm_settings.servo_lag + np.mean(settings.episode.command_delay),
            sighting_period=1 / settings.sensing.rate,
            sighting_noise=settings.sensing.noise,
            dropout=settings.sensing.dropout,
            state_size=self.state_size,
            home=pose.tool,
            start=self.draw_balls(lambda low, high: np.array([(low + high) / 2]), False)[0],
            ball_drag=settings.rig.drag,
            reward=tuple(numbers["reward"].values()),
            **numbers["rig"],
            **numbers["episode"],
        )
        if needs_check:
            check_kernels(kind, self.record, self.home_tool)

    def draw_balls(self, uniform: Uniform, is_training: bool) -> Array:
        """Ball records at an episode's start: one for each of `uniform`'s draws."""
        balls = np.zeros(len(uniform(0, 0)), self.layouts.ball)
        balls["mass"], balls["is_waiting"] = self.settings.rig.ball_mass, self.task.wait[1] > 0
        for name, value in self.task.draw(uniform, is_training).items():
            is_vector = balls[name].ndim > 1
            balls[name] = np.stack(np.broadcast_arrays(*value), -1) if is_vector else value
        balls["position"] += self.home_pose.tool
        return balls

    @property
    def extent(self) -> float:
        """From the tool to where the ball starts, which pictures frame (m)."""
        return max(math.dist(self.record.start.position, self.home_pose.tool), LEAST_EXTENT)

    def changed(self, values: Mapping[str, Any]) -> "Rig":
        """The same arm and actions, with other values for these dotted keys."""
        settings = changed(self.settings, values)
        return Rig(settings, self.chain, self.action_map, will_move=self._will_move)

    def _workspace(self, link_radii: Array, boxes: list[KeepOutBox]) -> Record:
        room = self.tool.radius, self.task.ball_reach, self.settings.control.clearance
        return build_workspace(link_radii, *room, boxes, self.home_pose)

    def _check_home(self, usable: Record) -> None:
        for index, joint in enumerate(self.chain.joints):
            lower, upper = usable.lower[index], usable.upper[index]
            if not lower <= self.home[index] <= upper:
                raise InputError(
                    f"rig.arm.home: put {joint.name} between {lower:.4g} and {upper:.4g} rad."
                )
        if self.home_pose.normal[2] < np.cos(MAX_HOME_TILT):
            raise InputError(
                f"rig.arm.home: the tool does not face up. Change it, or {NORMAL_KEY}."
            )

    def _check_base(self) -> None:
        """Links near the base's capsule at home are taken for its neighbours, and not kept off."""
        if self.shape.bare_radius is None:
            return
        bare, whole = (
            self._workspace(np.r_[radius, self.link_radii[1:]], [])
            for radius in (self.shape.bare_radius, self.shape.radii[0])
        )
        if whole.pair_count < bare.pair_count:
            raise InputError(
                f"rig.arm.urdf: {self.shape.links[0]} is fixed to the base and widens its capsule "
                f"to {self.shape.radii[0]:.3f} m, so the arm could not be kept off it. Take that "
                "link out of the URDF, and give it as a box in rig.keep_out."
            )

    def _check_room(self, arm: Record) -> None:
        def room_among(boxes: list[KeepOutBox]) -> float:
            space = self._workspace(self.link_radii, boxes)
            return free_room(arm, space, self.home_pose, np.zeros(TRAVEL[1]))

        boxes, keys = (
            self.settings.rig.keep_out,
            " or ".join([*self.task.room_keys, "rig.arm.home"]),
        )
        if room_among(boxes) > 0:
            return
        what = "the arm or the ball's reach" if self.task.ball_reach else "the arm"
        if (room := room_among([])) <= 0:
            raise InputError(
                f"rig: at home, {what} is {-room:.3f} m too near the table or the arm. "
                f"Change {keys}."
            )
        box = min(boxes, key=lambda box: room_among([box]))
        raise InputError(
            f"rig.keep_out: at home, {what} is {-room_among([box]):.3f} m too near the keep-out "
            f"box {box}. Move the obstacle and its box, or change {keys}. To take the box out of "
            f"a policy or run, set rig.remove_keep_out to [{box}]."
        )
