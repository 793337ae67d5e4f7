"""The rig in PyBullet. The air and the task's `pull` are forces on the ball."""

import itertools
import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pybullet

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import Record, assign, boxed, kernel, new_record
from rl_robot.core.errors import InputError
from rl_robot.core.vectors import Vector, add, along, dot, load, norm, scale, store, subtract
from rl_robot.robots.kinematics import POSE, forward_kinematics
from rl_robot.robots.ready_shapes import READY_SHAPES
from rl_robot.robots.workspace import NEIGHBOUR_GAP
from rl_robot.simulation.bullet_urdf import TOOL_LINK, simulated_arm
from rl_robot.tasks import hooks
from rl_robot.tasks.physics import DOWN, GRAVITY, Tool, air_drag, free_acceleration
from rl_robot.tasks.rig import Rig

TABLE = ((-2.0, -2.0, -0.2), (2.0, 2.0, 0.0))  # corners (m)
BALL_GROUP, ARM_GROUP, TABLE_GROUP, BOX_GROUP = 1, 2, 4, 8  # collision filter bits
BALL_FRICTION = 0.5  # PyBullet's default
OVERLAP = 0.0001  # m, at which an impact begins
ON_FACE = 0.002  # m
SHORTEST_PART = 0.0001  # s, of a step
LEAST_BOUNCE = 0.2  # m/s, below which PyBullet gives an impact no restitution
CONTACT_ERP = 0.2  # the share of an overlap that a step removes
BOTH_MUST_AGREE = 0  # a filter mode; by default two bodies collide if either asks for it
# Slow drawing holds up the physics, and the panels take clicks.
UNWANTED_IN_WINDOW = pybullet.COV_ENABLE_SHADOWS, pybullet.COV_ENABLE_GUI


class BulletRig:
    """One physics server. `ball` and `tool` hold the true state."""

    def __init__(self, rig: Rig, step: float, ball: Record = None, *, gui: bool = False) -> None:
        """It starts with the ball that the task expects, and keeps that in `ball` if given."""
        self.rig, self.step_time = rig, step
        self.ball = new_record(rig.layouts.ball) if ball is None else ball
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
        self.ball_body, self._ball_radius = self._add_ball(), rig.settings.rig.ball_radius
        self._records = boxed(rig.record), boxed(self.ball), boxed(new_record(POSE))
        assign(self.ball, rig.record.start)
        self._motors = {
            "forces": rig.limits.effort.tolist(),
            "positionGains": [1.0] * len(self.joints),  # on target within a step, torque allowing
            "physicsClientId": self.client,
        }
        # PyBullet multiplies the two bodies' coefficients.
        contact = {"restitution": 1.0, "lateralFriction": rig.settings.rig.friction / BALL_FRICTION}
        pybullet.changeDynamics(self.arm, self.tool_link, **contact, physicsClientId=self.client)
        self.reset(rig.home)
        self._excuse_neighbours(bodies, model.stand_ins)
        if ready := READY_SHAPES.get(rig.settings.rig.arm.name):
            for pair in itertools.combinations(links.keys() & ready.never_touching, 2):
                self._excuse(links[pair[0]], links[pair[1]])

    def reset(self, positions: Array) -> None:
        """Put the arm at rest, and the ball as `ball` says."""
        for joint, position in zip(self.joints, positions, strict=True):
            pybullet.resetJointState(self.arm, joint, position, 0.0, self.client)
        forward_kinematics(self.rig.record.arm, positions, self._records[2][0])
        self._targets = np.array(positions)
        self.arm_touches = 0  # physics steps with a link or the tool against an obstacle or a link
        self.place_ball()

    def place_ball(self) -> None:
        """As `ball` says. While that waits, it stays where it is, and keeps its velocity."""
        ball, radius = self.ball, self.rig.settings.rig.ball_radius
        pybullet.changeDynamics(
            self.ball_body,
            -1,
            mass=ball.mass,
            localInertiaDiagonal=[self.rig.settings.rig.ball_inertia * ball.mass * radius**2] * 3,
            restitution=ball.restitution,
            physicsClientId=self.client,
        )
        self._is_waiting, self._is_bouncy = (
            bool(ball.is_waiting),
            bool(ball.restitution or ball[self.rig.tool.lining]),
        )
        self._move_ball_body()
        pybullet.performCollisionDetection(self.client)  # forgets the last episode's contacts
        self.ball_touched = False  # anything but the tool
        self._read_state()

    def step(self, targets: Array) -> None:
        """Advance by one physics step, with the motors driving to these joint positions."""
        if self._is_waiting:
            self._is_waiting = bool(self.ball.is_waiting)
            self._move_ball_body()
        step = self.step_time
        if not self._is_bouncy:
            return self._advance(targets, step)
        # PyBullet finds an impact only once a step has run into it, and pushing the ball out
        # again would add energy. So the step is cut there, and nothing pushes during the rest.
        left, is_cut = step, False
        while (part := max(self._next_impact(left), SHORTEST_PART)) < left - SHORTEST_PART:
            self._set_step(part, 0.0)
            self._targets += part / left * (targets - self._targets)
            self._advance(self._targets, part)
            left, is_cut = left - part, True
        if is_cut:
            self._set_step(left, 0.0)
        self._advance(targets, left)
        if is_cut:
            self._set_step(step, CONTACT_ERP)
        self._targets[:] = targets
        return None

    def joint_positions(self) -> Array:
        states = pybullet.getJointStates(self.arm, self.joints, self.client)
        return np.array([state[0] for state in states])

    def close(self) -> None:
        if self.client >= 0:
            pybullet.disconnect(self.client)
            self.client = -1  # PyBullet gives the number to the next server

    def _advance(self, targets: Array, step: float) -> None:
        client = self.client
        pybullet.setJointMotorControlArray(
            self.arm, self.joints, pybullet.POSITION_CONTROL, targets.tolist(), **self._motors
        )
        force = _ball_force(*self._records, targets, self.tool.position, self.tool.normal, step)
        pybullet.applyExternalForce(
            self.ball_body, -1, force, self._position, pybullet.WORLD_FRAME, client
        )
        pybullet.stepSimulation(client)
        self._read_state()
        self._note_contacts()

    def _next_impact(self, within: float) -> float:
        """The time until the ball hits the tool, if near (s). It sets the restitution for that."""
        velocity, tool = subtract(self._velocity, self.tool.velocity), self.tool
        travel, size = norm(velocity) * within, self.rig.tool.radius + self.rig.tool.height
        is_far = math.dist(self._position, tool.position) > size + travel + self._ball_radius
        if is_far or norm(velocity) < LEAST_BOUNCE:
            return math.inf
        points = pybullet.getClosestPoints(
            self.ball_body, self.arm, travel, -1, self.tool_link, physicsClientId=self.client
        )
        impacts = [
            ((point[8] + OVERLAP) / speed, speed, point[6], point[7])
            for point in points
            if (speed := -dot(velocity, point[7])) > LEAST_BOUNCE
        ]
        if not impacts:
            return math.inf
        time, speed, place, normal = min(impacts)
        is_on_face = abs(dot(subtract(place, tool.position), tool.normal)) < ON_FACE
        restitution = self.ball[self.rig.tool.lining if is_on_face else "restitution"]
        if restitution:
            # Its velocities are half a step old, which a rebound would turn into a loss.
            restitution += (1 + restitution) * GRAVITY * normal[2] * self.step_time / (2 * speed)
        pybullet.changeDynamics(
            self.ball_body, -1, restitution=restitution, physicsClientId=self.client
        )
        return float(time)

    def _set_step(self, step: float, erp: float) -> None:
        # Within the default slop, an impact that begins a short step would lose 0.1 m/s.
        contact = {"contactERP": erp, "contactSlop": 0.0}
        pybullet.setPhysicsEngineParameter(step, **contact, physicsClientId=self.client)

    def _move_ball_body(self) -> None:
        ball, client = self.ball, self.client
        pybullet.resetBasePositionAndOrientation(
            self.ball_body, ball.position, (0, 0, 0, 1), client
        )
        pybullet.resetBaseVelocity(
            self.ball_body, ball.velocity, ball.spin / self._ball_radius, client
        )

    def _read_state(self) -> None:
        self._position = pybullet.getBasePositionAndOrientation(self.ball_body, self.client)[0]
        self._velocity = pybullet.getBaseVelocity(self.ball_body, self.client)[0]
        if not self._is_waiting:
            _note_ball(self._records[1], self._position, self._velocity)
        link = pybullet.getLinkState(self.arm, self.tool_link, 1, 1, self.client)
        x, y, z, w = link[1]
        normal = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
        self.tool = Tool(link[0], link[6], normal)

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
def _note_ball(balls: Array, position: Vector, velocity: Vector) -> None:
    store(balls[0].position, position)
    store(balls[0].velocity, velocity)


@kernel
def _ball_force(
    rigs: Array,
    balls: Array,
    target_poses: Array,
    targets: Array,
    tool: Vector,
    normal: Vector,
    step: float,
) -> Vector:
    """Of the air and the task over the next step, in which the tool moves as its target does."""
    rig, ball, target_pose = rigs[0], balls[0], target_poses[0]
    behind_target = subtract(tool, load(target_pose.tool))
    forward_kinematics(rig.arm, targets, target_pose)
    following = add(load(target_pose.tool), behind_target)
    velocity = scale(subtract(following, tool), 1 / step)
    pull = hooks.pull(
        rig, ball, Tool(tool, velocity, normal), Tool(following, velocity, normal), step
    )
    air = along(free_acceleration(load(ball.velocity), air_drag(rig, ball)), DOWN, -GRAVITY)
    return scale(along(air, pull, 1 / step), ball.mass)
