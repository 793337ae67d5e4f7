"""The one description of the rig, checked and laid out for kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_robot.config.loader import changed
from rl_robot.core.compiled import Record, layout, new_record
from rl_robot.core.errors import InputError
from rl_robot.robots.action_map import ACTION_MAP, ActionMap, find_action_map
from rl_robot.robots.arm_reader import check_arm, read_arm
from rl_robot.robots.arm_shape import choose_capsules
from rl_robot.robots.joint_limits import absorb_limits_file, joint_limits, usable_limits
from rl_robot.robots.kinematics import ARM, build_arm, pose_at
from rl_robot.robots.limiter import LIMITS
from rl_robot.robots.settings import KeepOutBox
from rl_robot.robots.softness import SOFTNESS, softness_record
from rl_robot.robots.urdf import Chain
from rl_robot.robots.workspace import TRAVEL, WORKSPACE, build_workspace, free_room
from rl_robot.tasks.settings import TaskSettings

MAX_HOME_TILT = 0.2  # rad

RIG = layout(
    arm=ARM,
    limits=LIMITS,
    space=WORKSPACE,
    actions=ACTION_MAP,
    softness=SOFTNESS,
    period=float,
    lead_steps=int,
    servo_lag=float,
    expected_lag=float,  # s from command to motion, before any has been measured
    string_length=float,
    ball_drag=float,
    ball_radius=float,
    cup_radius=float,
    cup_depth=float,
    cup_wall=float,
    hold_time=float,
    sighting_period=float,
    sighting_noise=float,
    dropout=float,
)


class Rig:
    """Settings joined with the URDF. A policy file supplies its own chain and action map.

    Only a rig that `will_move` needs room. The others describe a stored policy or a recording.
    """

    def __init__(
        self,
        task: TaskSettings,
        chain: Chain | None = None,
        action_map: ActionMap | None = None,
        *,
        will_move: bool = True,
    ) -> None:
        parts, settings, self._will_move = task.rig, task.rig.arm, will_move
        self.period = 1 / task.control.rate
        self.chain = chain or read_arm(settings)
        joints = len(self.chain.joints)
        check_arm(settings, joints)
        self.home = np.array(settings.home)
        assert self.chain.shape, "chains come from arm_reader"
        self.shape = self.chain.shape
        # `unknown_shape` is empty, or says why a real arm must not move by this rig.
        self.link_shifts, self.link_radii, self.unknown_shape = choose_capsules(
            settings, self.shape
        )
        settings = absorb_limits_file(settings, self.chain)
        self.settings = task.with_arm(settings)
        self.limits = joint_limits(settings, self.chain)
        usable = usable_limits(self.limits, task.control)
        arm = build_arm(
            self.chain.shifted(self.link_shifts),
            np.array(settings.cup_position),
            np.array(settings.cup_opening),
            parts.cup_depth,
        )
        self.home_pose = pose_at(arm, self.home)
        space = build_workspace(task, self.link_radii, self.home_pose)
        self._check_home(usable)
        if will_move:
            self._check_base()
            self._check_room(arm, space)
        self.action_map = action_map or find_action_map(
            arm, self.home, usable.acceleration[:joints]
        )
        self.record = new_record(
            RIG,
            arm=arm,
            limits=usable,
            space=space,
            actions=self.action_map.record(self.home),
            softness=softness_record(settings.softness, joints),
            period=self.period,
            lead_steps=task.control.lead_steps,
            servo_lag=settings.servo_lag,
            expected_lag=settings.servo_lag + np.mean(task.episode.command_delay),
            string_length=parts.string_length,
            ball_drag=parts.ball_drag,
            ball_radius=parts.ball_radius,
            cup_radius=parts.cup_radius,
            cup_depth=parts.cup_depth,
            cup_wall=parts.cup_wall,
            hold_time=task.episode.hold_time,
            sighting_period=1 / task.sensing.rate,
            sighting_noise=task.sensing.noise,
            dropout=task.sensing.dropout,
        )

    def changed(self, values: Mapping[str, Any]) -> "Rig":
        """The same arm and actions, with other values for these dotted keys."""
        task = changed(self.settings, values)
        return Rig(task, self.chain, self.action_map, will_move=self._will_move)

    def _check_home(self, usable: Record) -> None:
        for index, joint in enumerate(self.chain.joints):
            lower, upper = usable.lower[index], usable.upper[index]
            if not lower <= self.home[index] <= upper:
                raise InputError(
                    f"rig.arm.home: put {joint.name} between {lower:.4g} and {upper:.4g} rad."
                )
        if self.home_pose.normal[2] < np.cos(MAX_HOME_TILT):
            raise InputError(
                "rig.arm.home: the cup does not open upwards. Change it, or rig.arm.cup_opening."
            )

    def _check_base(self) -> None:
        """Links near the base's capsule at home are taken for its neighbours, and not kept off."""
        if self.shape.bare_radius is None:
            return
        bare, whole = (
            build_workspace(self.settings, np.r_[radius, self.link_radii[1:]], self.home_pose)
            for radius in (self.shape.bare_radius, self.shape.radii[0])
        )
        if whole.pair_count < bare.pair_count:
            raise InputError(
                f"rig.arm.urdf: {self.shape.links[0]} is fixed to the base and widens its capsule "
                f"to {self.shape.radii[0]:.3f} m, so the arm could not be kept off it. Take that "
                "link out of the URDF, and give it as a box in rig.keep_out."
            )

    def _check_room(self, arm: Record, space: Record) -> None:
        def room_among(boxes: list[KeepOutBox]) -> float:
            task = changed(self.settings, {"rig.keep_out": boxes})
            fewer = build_workspace(task, self.link_radii, self.home_pose)
            return free_room(arm, fewer, self.home_pose, still)

        still = np.zeros(TRAVEL[1])
        if free_room(arm, space, self.home_pose, still) > 0:
            return
        if (room := room_among([])) <= 0:
            raise InputError(
                f"rig: at home, the arm or the ball's swing is {-room:.3f} m too near the table "
                "or the arm. Change rig.string_length or rig.arm.home."
            )
        box = min(self.settings.rig.keep_out, key=lambda box: room_among([box]))
        raise InputError(
            f"rig.keep_out: at home, the arm or the ball's swing is {-room_among([box]):.3f} m too "
            f"near the keep-out box {box}. Move the obstacle and its box, or change "
            "rig.string_length or rig.arm.home. To take the box out of a policy or run, set "
            f"rig.remove_keep_out to [{box}]."
        )
