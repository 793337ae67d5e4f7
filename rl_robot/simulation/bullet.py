"""The rig in PyBullet. The string is a force on the ball; PyBullet does the rest."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pybullet

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import boxed, kernel, new_record
from rl_robot.core.errors import InputError
from rl_robot.core.vectors import Vector, add, along, load, scale, subtract
from rl_robot.robots.ball import DOWN, GRAVITY, free_acceleration, string_pull
from rl_robot.robots.kinematics import POSE, forward_kinematics
from rl_robot.robots.ready_shapes import READY_SHAPES
from rl_robot.robots.workspace import NEIGHBOUR_GAP
from rl_robot.simulation.bullet_urdf import TOOL_LINK, simulated_arm
from rl_robot.tasks.rig import Rig

TABLE = ((-2.0, -2.0, -0.2), (2.0, 2.0, 0.0))  # corners (m)
BALL_GROUP, ARM_GROUP, TABLE_GROUP, BOX_GROUP = 1, 2, 4, 8  # collision filter bits
BOTH_MUST_AGREE = 0  # a filter mode; by default two bodies collide if either asks for it
# Slow drawing holds up the physics, and the panels take clicks.
UNWANTED_IN_WINDOW = pybullet.COV_ENABLE_SHADOWS, pybullet.COV_ENABLE_GUI


class BulletRig:
    """One physics server. `ball`, `ball_velocity`, `cup` and `opening` hold the true state."""

    def __init__(self, rig: Rig, step: float, *, gui: bool = False) -> None:
        self.rig, self.step_time = rig, step
        self.client = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        for feature in UNWANTED_IN_WINDOW if gui else ():
            pybullet.configureDebugVisualizer(feature, 0, physicsClientId=self.client)
        pybullet.setGravity(0, 0, -GRAVITY, self.client)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=step,
            collisionFilterMode=BOTH_MUST_AGREE,
            deterministicOverlappingPairs=1,
            physicsClientId=self.client,
        )
        model = simulated_arm(rig, is_detailed=gui)
        self.arm = self._load_arm(model.urdf)
        count = pybullet.getNumJoints(self.arm, self.client)
        infos = [pybullet.getJointInfo(self.arm, link, self.client) for link in range(count)]
        links = {rig.chain.base: -1} | {info[12].decode(): info[0] for info in infos}
        self.joints = [links[joint.child] for joint in rig.chain.joints]
        self.tool_link = links[TOOL_LINK]
        bodies = {links[name]: body for name, body in model.bodies.items()}
        for link, body in bodies.items():
            # The first body that moves may turn on the table, or slide along it.
            obstacles = BOX_GROUP * (body > 0) | TABLE_GROUP * (body > 1)
            self._configure(self.arm, link, ARM_GROUP, BALL_GROUP | ARM_GROUP | obstacles)
        self.obstacles = [
            self._add_box(TABLE, TABLE_GROUP),
            *(self._add_box((box.low, box.high), BOX_GROUP) for box in rig.settings.rig.keep_out),
        ]
        if not gui:  # the camera draws the table itself, far sooner
            pybullet.changeVisualShape(
                self.obstacles[0], -1, rgbaColor=(0, 0, 0, 0), physicsClientId=self.client
            )
        self.ball_body = self._add_ball()
        self._arms, self._target_poses = boxed(rig.record.arm), boxed(new_record(POSE))
        self._motors = {
            "forces": rig.limits.effort.tolist(),
            "positionGains": [1.0] * len(self.joints),  # on target within a step, torque allowing
            "physicsClientId": self.client,
        }
        parts = rig.settings.rig
        self._drag = parts.ball_drag
        self.reset(
            rig.home, (0, 0, -parts.string_length), (0, 0, 0), parts.string_length, parts.ball_mass
        )
        self._excuse_neighbours(bodies, model.stand_ins)
        if ready := READY_SHAPES.get(parts.arm.name):
            for pair in itertools.combinations(links.keys() & ready.never_touching, 2):
                self._excuse(links[pair[0]], links[pair[1]])

    def reset(
        self,
        positions: Array,
        ball_offset: Vector,
        ball_velocity: Vector,
        length: float,
        mass: float,
    ) -> None:
        """Put the arm at rest, and the ball at an offset from the cup's floor."""
        for joint, position in zip(self.joints, positions, strict=True):
            pybullet.resetJointState(self.arm, joint, position, 0.0, self.client)
        forward_kinematics(self._arms[0], positions, self._target_poses[0])
        self.string_length, self._ball_mass = float(length), float(mass)
        inertia = [0.4 * mass * self.rig.settings.rig.ball_radius**2] * 3
        pybullet.changeDynamics(
            self.ball_body, -1, mass=mass, localInertiaDiagonal=inertia, physicsClientId=self.client
        )
        ball = self._target_poses[0].tool + ball_offset
        pybullet.resetBasePositionAndOrientation(self.ball_body, ball, (0, 0, 0, 1), self.client)
        pybullet.resetBaseVelocity(self.ball_body, ball_velocity, (0, 0, 0), self.client)
        pybullet.performCollisionDetection(self.client)  # forgets the last episode's contacts
        self.ball_touched = False  # anything but the cup
        self.arm_touches = 0  # physics steps with a link or the cup against an obstacle or a link
        self._read_state()

    def step(self, targets: Array) -> None:
        """Advance by one physics step, with the motors driving to these joint positions."""
        client = self.client
        pybullet.setJointMotorControlArray(
            self.arm, self.joints, pybullet.POSITION_CONTROL, targets.tolist(), **self._motors
        )
        force = _ball_force(
            self._arms,
            self._target_poses,
            targets,
            self.tool,
            self.ball,
            self.ball_velocity,
            self.string_length,
            self._ball_mass,
            self._drag,
            self.step_time,
        )
        pybullet.applyExternalForce(
            self.ball_body, -1, force, self.ball, pybullet.WORLD_FRAME, client
        )
        pybullet.stepSimulation(client)
        self._read_state()
        self._note_contacts()

    def joint_positions(self) -> Array:
        states = pybullet.getJointStates(self.arm, self.joints, self.client)
        return np.array([state[0] for state in states])

    def close(self) -> None:
        if self.client >= 0:
            pybullet.disconnect(self.client)
            self.client = -1  # PyBullet gives the number to the next server

    def _read_state(self) -> None:
        self.ball: Vector = pybullet.getBasePositionAndOrientation(self.ball_body, self.client)[0]
        self.ball_velocity: Vector = pybullet.getBaseVelocity(self.ball_body, self.client)[0]
        cup, (x, y, z, w) = pybullet.getLinkState(self.arm, self.tool_link, 0, 1, self.client)[:2]
        self.tool: Vector = cup
        self.normal: Vector = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)

    def _note_contacts(self) -> None:
        arm_touches = False
        for contact in pybullet.getContactPoints(physicsClientId=self.client):
            _, body, other, link, other_link, _, _, _, distance, force = contact[:10]
            if distance < 0 or force > 0:
                parts = (body, link), (other, other_link)
                if self.ball_body not in (body, other):
                    arm_touches = True
                elif (self.arm, self.tool_link) not in parts:
                    self.ball_touched = True
        self.arm_touches += arm_touches

    def _excuse_neighbours(self, bodies: dict[int, int], stand_ins: set[int]) -> None:
        """Links may overlap across a joint, and where their hulls already do at home.

        A capsule is fatter than its link, so it is also excused from what is near it at home.
        """
        client = {"physicsClientId": self.client}
        for pair in itertools.combinations(bodies, 2):
            first, second = bodies[pair[0]], bodies[pair[1]]
            gap = NEIGHBOUR_GAP if stand_ins & {first, second} else 0.0
            is_joined = abs(first - second) <= (self.tool_link not in pair)
            if is_joined or pybullet.getClosestPoints(self.arm, self.arm, gap, *pair, **client):
                self._excuse(*pair)

    def _excuse(self, link: int, other: int) -> None:
        pybullet.setCollisionFilterPair(self.arm, self.arm, link, other, 0, self.client)

    def _load_arm(self, urdf: bytes) -> int:
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
        flags |= pybullet.URDF_USE_SELF_COLLISION | pybullet.URDF_USE_SELF_COLLISION_INCLUDE_PARENT
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rig.urdf")
            path.write_bytes(urdf)
            try:
                return int(
                    pybullet.loadURDF(
                        str(path), useFixedBase=True, flags=flags, physicsClientId=self.client
                    )
                )
            except pybullet.error as error:
                self.close()
                source = self.rig.settings.rig.arm.urdf
                raise InputError(
                    f"{source}: PyBullet cannot load it. Run check_urdf on it."
                ) from error

    def _add_box(self, corners: tuple[Vector, Vector], group: int) -> int:
        low, high = np.array(corners)
        shape = {"halfExtents": (high - low) / 2}
        body = self._add_body(pybullet.GEOM_BOX, shape, 0.0, (low + high) / 2, (0.8, 0.76, 0.68, 1))
        self._configure(body, -1, group, BALL_GROUP | ARM_GROUP)
        return body

    def _add_ball(self) -> int:
        parts = self.rig.settings.rig
        shape = {"radius": parts.ball_radius}
        body = self._add_body(
            pybullet.GEOM_SPHERE, shape, parts.ball_mass, np.zeros(3), (0.9, 0.15, 0.1, 1)
        )
        self._configure(body, -1, BALL_GROUP, ARM_GROUP | TABLE_GROUP | BOX_GROUP)
        return body

    def _add_body(
        self,
        kind: int,
        shape: dict[str, Any],
        mass: float,
        position: Array,
        colour: tuple[float, ...],
    ) -> int:
        client = {"physicsClientId": self.client}
        collision = pybullet.createCollisionShape(kind, **shape, **client)
        visual = pybullet.createVisualShape(kind, **shape, rgbaColor=colour, **client)
        return int(
            pybullet.createMultiBody(
                mass, collision, visual, position, useMaximalCoordinates=True, **client
            )
        )

    def _configure(self, body: int, link: int, group: int, collides_with: int) -> None:
        pybullet.setCollisionFilterGroupMask(body, link, group, collides_with, self.client)
        # PyBullet damps every body unless told otherwise.
        pybullet.changeDynamics(
            body, link, linearDamping=0, angularDamping=0, physicsClientId=self.client
        )


@kernel
def _ball_force(
    arms: Array,
    target_poses: Array,
    targets: Array,
    cup: Vector,
    ball: Vector,
    velocity: Vector,
    length: float,
    mass: float,
    drag: float,
    step: float,
) -> Vector:
    """Of string and air over the next step, in which the cup moves as far as its target does."""
    target_pose = target_poses[0]
    behind_target = subtract(cup, load(target_pose.tool))
    forward_kinematics(arms[0], targets, target_pose)
    next_cup = add(load(target_pose.tool), behind_target)
    free = free_acceleration(velocity, drag)
    pull = string_pull(ball, along(velocity, free, step), cup, next_cup, length, step)
    return scale(along(along(free, DOWN, -GRAVITY), pull, 1 / step), mass)
