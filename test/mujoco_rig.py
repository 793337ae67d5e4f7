"""The reference rigs in MuJoCo, behind a trajectory controller. They share no code with ours."""

import math
from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree

import mujoco
import numpy as np
import pybullet_data
from stand_in_controller import NAMES, STEP, Controller

HOME = np.array([0, -0.7, 0, -1.95, 0, 2.8208, 0])
TORQUES = [87] * 4 + [12] * 3
STIFF_GAINS = [20_000] * 7, [300] * 7
# franka_ros2's trajectory controller, a PD on effort.
SOFT_GAINS = [600, 600, 600, 600, 250, 150, 50], [30, 30, 30, 30, 10, 10, 5]
# Each link's mass, centre and inertia, as Gaz and others (2019) identified them on a Panda,
# from mujoco_menagerie.
INERTIAS = [
    (4.9707, "0.0039 0.0021 -0.0476", "0.70337 0.70661 0.009117 -0.000139 0.006772 0.019169"),
    (0.6469, "-0.0031 -0.0287 0.0035", "0.007962 0.02811 0.025995 -0.003925 0.010254 0.000704"),
    (3.2286, "0.0275 0.0393 -0.0665", "0.037242 0.036155 0.01083 -0.004761 -0.011396 -0.012805"),
    (3.5879, "-0.0532 0.1044 0.0275", "0.025853 0.019552 0.028323 0.007796 -0.001332 0.008641"),
    (1.2259, "-0.0120 0.0411 -0.0384", "0.035549 0.029474 0.008627 -0.002117 -0.004037 0.000229"),
    (1.6666, "0.0601 -0.0141 -0.0105", "0.001964 0.004354 0.005433 0.000109 -0.001158 0.000341"),
    (0.7355, "0.0105 -0.0043 0.0616", "0.012516 0.010027 0.004815 -0.000428 -0.001196 -0.000741"),
]
PANDA = Path(pybullet_data.getDataPath(), "franka_panda")
BALL_RADIUS = 0.02
CONTACT_TIME, SUBSTEPS = 0.001, 40  # s as for a real ball, so steps near an impact are cut


def spring(restitution):
    """As a `solref`. A damped spring that cannot pull gives back exp(-2 a / tan(a)) of the speed,
    where cos(a) is its damping ratio.
    """
    angles, frequency = np.linspace(0.01, np.pi / 2), np.pi / CONTACT_TIME
    ratio = np.cos(np.interp(np.log(restitution), -2 * angles / np.tan(angles), angles))
    return -(frequency**2), -2 * ratio * frequency


def cross(a, b):
    """Ten times as fast as NumPy's."""
    product = np.empty(3)
    mujoco.mju_cross(product, a, b)
    return product


def describe_ball(mass, inertia):
    """`inertia` is a share of mass times radius squared."""
    moments = f"{inertia * mass * BALL_RADIUS**2} " * 3
    return f"""<inertial pos="0 0 0" mass="{mass}" diaginertia="{moments}"/>
        <geom name="ball" size="{BALL_RADIUS}" contype="1" conaffinity="0"/>"""


def describe_rig(gains, tool, ball, more):
    """With these XML parts: the tool's body, the ball's geometry, and sections that join them."""
    urdf, bodies = ElementTree.parse(PANDA / "panda.urdf"), ""
    for n, name in enumerate(NAMES, start=1):
        origin = urdf.find(f"joint[@name='{name}']/origin").attrib
        mass, centre, inertia = INERTIAS[n - 1]
        bodies += f"""<body pos="{origin["xyz"]}" euler="{origin["rpy"]}" gravcomp="1">
            <joint name="{name}" armature="0.1"/><geom type="mesh" mesh="{n}"/>
            <inertial pos="{centre}" mass="{mass}" fullinertia="{inertia}"/>"""
    meshes = "".join(
        f'<mesh name="{n}" file="{PANDA}/meshes/collision/link{n}.obj"/>' for n in range(1, 8)
    )
    motors = "".join(
        f'<position joint="{name}" kp="{p}" kv="{d}" forcerange="-{cap} {cap}"/>'
        for name, cap, p, d in zip(NAMES, TORQUES, *gains, strict=True)
    )
    return f"""<mujoco><compiler angle="radian"/><asset>{meshes}</asset>
        <option timestep="{STEP}" integrator="implicitfast"/>
        <default><geom contype="0" conaffinity="1" solref="0.005 1" friction="0.5"/></default>
        <worldbody>{bodies}
            <body name="tool" pos="0 0 0.257" zaxis="1 0 0" gravcomp="1">{tool}</body>
            {"</body>" * 7}
            <body name="ball"><freejoint/>{ball}</body></worldbody>{more}
        <actuator>{motors}</actuator></mujoco>"""


class MujocoArm:
    """The robot's own stop and pause brake at `deceleration` (rad/s²) and `pause_time` (s)."""

    DRAG = 0.5 * 1.204 * 0.47 * np.pi * BALL_RADIUS**2  # N/(m/s)²
    joint_steps = 5  # between the joint states that a stepped bench takes

    def __init__(self, parts, seed, positions=HOME, delay=0.015, offset=0.0, is_soft=False):
        """`offset` is how far the sensor's frame is off (m)."""
        gains = SOFT_GAINS if is_soft else STIFF_GAINS
        self._offset, self._look_ahead = np.array(offset), np.divide(*gains[::-1])
        self.model = mujoco.MjModel.from_xml_string(describe_rig(gains, *parts))
        self.data, self.random = mujoco.MjData(self.model), np.random.default_rng(seed)
        self.controller, self.delay = Controller(positions), delay
        self.data.qpos[:7] = self.target = positions
        self._tool, self._ball = self.data.body("tool"), self.data.body("ball")
        self.steps = self._frames = 0
        self.is_stopped = False
        self.deceleration, self.pause_time, self.slider = np.inf, 0.1, 1.0
        self.sag = self.encoder_noise = 0.0  # rad; the first is the servos' static error
        self._on_the_way, self._speed = [], 0 * positions

    @property
    def time(self):
        return self.steps * STEP

    @property
    def joints(self):
        noise = self.random.normal(0, self.encoder_noise, 7) if self.encoder_noise else 0
        return self.data.qpos[:7] + noise, self.data.qvel[:7].copy()

    def place_ball(self, offset):
        mujoco.mj_kinematics(self.model, self.data)
        self.data.qpos[7:10], self.data.qvel[7:] = self._tool.xpos + offset, 0

    def step(self):
        """Returns the (stamp, position) of sightings that arrive."""
        self.steps += 1
        before, controller = self.target, self.controller
        ramp = STEP / self.pause_time
        controller.scaling += min(max(self.slider - controller.scaling, -ramp), ramp)
        is_held = self.is_stopped or controller.scaling < 1e-9
        self.target = controller.sample(self.time, self.data.qpos[:7], is_followed=not is_held)
        if is_held:
            change = self.deceleration * STEP if self.is_stopped else np.inf
            self.target = before + (self._speed - self._speed.clip(-change, change)) * STEP
        self._speed = (self.target - before) / STEP
        self.data.ctrl = self.target + self._look_ahead * self._speed - self.sag
        self._move()
        # Poses are those from before the step.
        stamp = self.time - self.model.opt.timestep
        ball, is_hidden = self._ball.xpos.copy(), self._judge()
        if stamp >= self._frames / 120:
            self._frames += 1
            if not is_hidden and self.random.random() >= 0.03:
                self._on_the_way.append((stamp, ball + self.random.normal(self._offset, 0.0005, 3)))
        arrived = [each for each in self._on_the_way if each[0] + self.delay <= self.time]
        del self._on_the_way[: len(arrived)]
        return arrived

    def _move(self):
        mujoco.mj_step(self.model, self.data)


class MujocoRig(MujocoArm):
    """Ball-in-cup. `length` is the string's, from the knot. `VARIANTS` holds other options."""

    DEPTH, WALL, STAVES, FRICTION = 0.07, 0.004, 24, 0.35
    STRING_STIFFNESS, STRING_DAMPING = 2000, 0.3  # N/m, and as a share of critical
    SLOWEST_IMPACT = 0.04  # m/s; below it contacts are dead, so a resting ball needs no substeps
    VARIANTS: ClassVar = {  # by the name of the product's file in config/
        "reference": {},
        "bare_cup": {"restitution": 0.6, "floor_restitution": 0.6},
        "tight_cup": {"radius": 0.025},
        "table_tennis_ball": {
            "mass": 0.0027,
            "is_hollow": True,
            "restitution": 0.85,
            "floor_restitution": 0.85,
        },
    }

    def __init__(
        self,
        seed=0,
        length=0.4,
        *arguments,
        radius=0.035,
        mass=0.024,
        is_hollow=False,
        restitution=0.55,
        floor_restitution=0.25,
        **options,
    ):
        self.radius, self.mass, self._inertia = radius, mass, 2 / 3 if is_hollow else 2 / 5
        self.restitution, self.floor_restitution = restitution, floor_restitution
        super().__init__(self._describe(length), seed, *arguments, **options)
        self.model.opt.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        self._edge, self._rim = self.model.site("edge").pos, self.model.site("rim").pos
        self._velocity, self._drag = self.data.qvel[7:10], self.data.qfrc_applied[7:10]
        self.catches = self.bounce_outs = 0  # the second, whether or not the ball falls back
        self._steps_inside, self._height, self._impact_steps = 0, -1.0, 0
        self._has_touched_arm = self._came_through_opening = self._is_counted = False
        self._gaps = -1.0, 0.0, 0.0  # when, and to floor and wall
        self._set_contacts(is_lively=False)
        self.hang_ball(*self.random.uniform(-0.1, 0.1, 2), length)

    def _describe(self, length):
        wall, middle, half = self.WALL, self.radius + self.WALL / 2, self.WALL / 4
        width = (self.radius + wall) * np.tan(np.pi / self.STAVES)
        shapes = [  # the foam, the bottom under it, then the wall
            f'type="cylinder" size="{middle} {half}" pos="0 0 {-half}"',
            f'type="cylinder" size="{middle} {half}" pos="0 0 {-3 * half}"',
        ] + [
            f'type="box" size="{wall / 2} {width} {(self.DEPTH + wall) / 2}" euler="0 0 {angle}" '
            f'pos="{middle * np.cos(angle)} {middle * np.sin(angle)} {(self.DEPTH - wall) / 2}"'
            for angle in np.linspace(0, 2 * np.pi, self.STAVES, endpoint=False)
        ]
        cup = "".join(f'<geom name="{n}" {each} conaffinity="0"/>' for n, each in enumerate(shapes))
        mu = self.FRICTION
        pairs = "".join(
            f'<pair name="{n}" geom1="ball" geom2="{n}" friction="{mu} {mu} 0 0 0" '
            'solimp="0.999 0.999 0.001" solreffriction="0 -50"/>'
            for n in range(len(shapes))
        )
        route = "knot", "edge", "rim"
        cup += "".join(f'<site name="{name}" pos="0 0 {-wall}"/>' for name in route)
        frequency = np.sqrt(self.STRING_STIFFNESS / self.mass)
        # At so low an impedance, MuJoCo's limit is a plain damped spring that cannot push.
        string = f"""<tendon><spatial range="0 {length}" solimplimit="0.01 0.01 0.001"
            solreflimit="{-(frequency**2)} {-2 * self.STRING_DAMPING * frequency}">
            {"".join(f'<site site="{name}"/>' for name in route)}<site site="centre"/>
            </spatial></tendon>"""
        ball = describe_ball(self.mass, self._inertia) + '<site name="centre"/>'
        return cup, ball, f"<contact>{pairs}</contact>{string}"

    def hang_ball(self, x, y, length):
        outwards = np.array([np.sin(x) * np.cos(y), np.sin(y), -np.cos(x) * np.cos(y)])
        mujoco.mj_kinematics(self.model, self.data)
        self.place_ball(self.data.site("knot").xpos - self._tool.xpos + length * outwards)

    def place_ball(self, offset):
        super().place_ball(offset)
        self._lay_string(*offset @ self._tool.xmat.reshape(3, 3))

    def forget_touches(self):
        self._has_touched_arm = False

    def _move(self):
        x, y, z = self._velocity.tolist()
        drag = -self.DRAG * math.hypot(x, y, z)
        self._drag[:] = drag * x, drag * y, drag * z
        if (self._impact_steps > 0) != (self.model.opt.timestep < STEP):
            self._set_contacts(is_lively=self._impact_steps > 0)
        if not self._impact_steps:
            super()._move()
            return
        self._impact_steps -= 1
        for _ in range(SUBSTEPS):
            super()._move()
            if self.data.ncon:
                self._rub()

    def _set_contacts(self, is_lively):
        model = self.model
        model.opt.timestep = STEP / SUBSTEPS if is_lively else STEP
        model.pair_dim[:] = 1 if is_lively else 3
        model.pair_solref[:] = spring(self.restitution) if is_lively else (0.005, 1)
        if is_lively:
            model.pair("0").solref = spring(self.floor_restitution)

    def _rub(self):
        """Coulomb's friction in an impact. MuJoCo's own would throw a sliding ball off the wall."""
        model, data, cup = self.model, self.data, np.empty(6)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, self._tool.id, cup, 0)
        turn = self._ball.xmat.reshape(3, 3)
        for contact in data.contact:
            if contact.dim > 1 or contact.efc_address < 0:
                continue
            lever, normal = contact.pos - self._ball.xpos, contact.frame[:3]
            slip = self._velocity + cross(turn @ data.qvel[10:], lever)
            slip -= cup[3:] + cross(cup[:3], contact.pos - self._tool.xpos)
            slip -= normal * (slip @ normal)
            most = self.FRICTION * data.efc_force[contact.efc_address] * STEP / SUBSTEPS / self.mass
            change = -slip * min(1 / (1 + 1 / self._inertia), most / (math.hypot(*slip) + 1e-12))
            self._velocity += change
            data.qvel[10:] += cross(lever, change) @ turn / (self._inertia * BALL_RADIUS**2)

    def _lay_string(self, x, y, height):
        """The tendon runs through two points that slide to where a taut string would bend."""
        outer, bottom, aside = self.radius + self.WALL, -self.WALL, math.hypot(x, y)
        if height > bottom:
            x, y = (x * outer / aside, y * outer / aside) if aside else (outer, 0)
            self._edge[:2], self._rim[:] = (x, y), (x, y, self.DEPTH if aside < outer else bottom)
        elif self._height > bottom:
            self._edge[:] = self._rim[:] = 0, 0, bottom
        self._height = height

    def _foresee_impact(self, aside, height):
        def beyond(value, low, high):
            return max(low - value, value - high, 0)

        outer, now = self.radius + self.WALL, self.data.time - self.model.opt.timestep
        gaps = (
            math.hypot(beyond(aside, 0, outer), beyond(height, -self.WALL, 0)),
            math.hypot(beyond(aside, self.radius, outer), beyond(height, -self.WALL, self.DEPTH)),
        )
        for gap, before in zip(gaps, self._gaps[1:], strict=True):
            speed = (before - gap) / (now - self._gaps[0])
            # Poses are a step old, and the staves' corners stand out by 0.3 mm.
            if speed > self.SLOWEST_IMPACT and gap < BALL_RADIUS + 2.2 * speed * STEP + 0.0004:
                self._impact_steps = 3
        self._gaps = now, *gaps

    def _judge(self):
        """Returns whether the ball is hidden."""
        offset = (self._ball.xpos - self._tool.xpos) @ self._tool.xmat.reshape(3, 3)
        x, y, height = offset.tolist()
        aside, was_above = math.hypot(x, y), self._height > self.DEPTH
        self._lay_string(x, y, height)
        if aside < 0.1 and -0.05 < height < 0.12:
            self._foresee_impact(aside, height)
        if self.data.ncon:
            touching = set(self.model.geom_bodyid[self.data.contact.geom].flat)
            self._has_touched_arm |= bool(touching - {self._tool.id, self._ball.id})
        is_inside = aside < self.radius and 0 < height <= self.DEPTH
        if is_inside and (self._came_through_opening or was_above):
            self._came_through_opening, self._steps_inside = True, self._steps_inside + 1
            is_held = self._steps_inside >= 500 and not (self._is_counted or self._has_touched_arm)
            if is_held and np.abs(self.data.qvel[:7]).max() < 0.05:
                self.catches, self._is_counted = self.catches + 1, True
        else:
            self.bounce_outs += 0 < self._steps_inside < 500
            self._came_through_opening, self._steps_inside, self._is_counted = False, 0, False
        return is_inside


class PaddleRig(MujocoArm):
    """Paddle juggling. `load` puts a ball in the chute, which lets go at `drop_at`.

    `outcome` is None until the attempt is settled, and then "success" or why it was not.
    """

    MASS, HOME_HEIGHT = 0.0027, 0.915

    def __init__(self, seed=0, duration=10.0, **options):
        paddle = '<geom name="paddle" type="cylinder" size="0.08 0.005" pos="0 0 -0.005"/>'
        ball = describe_ball(self.MASS, 2 / 3)
        pair = """<contact><pair geom1="ball" geom2="paddle" friction="0.35 0.35 0 0 0"
            solimp="0.999 0.999 0.001" solreffriction="0 -20000"/></contact>"""
        super().__init__((paddle, ball, pair), seed, **options)
        self.model.opt.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        self.duration = duration
        self.load()

    def load(self, restitution=None):
        """With new draws."""
        uniform = self.random.uniform
        self.restitution = restitution or uniform(0.80, 0.88)
        self.model.pair_solref[0] = spring(self.restitution)

        def within(radius):
            angle = uniform(0, 2 * np.pi)
            return radius * np.sqrt(uniform()) * np.array([np.cos(angle), np.sin(angle), 0])

        self.chute = within(0.03) + np.array([0.455, 0, self.HOME_HEIGHT + uniform(0.3, 0.5)])
        self.push, self.drop_at = within(0.1), np.inf
        self.data.qpos[7:10], self.outcome, self.peaks = self.chute, None, []
        self._is_touching, self._top = False, -np.inf

    @property
    def bounces(self):
        return len(self.peaks)

    def attempt(self, bench, each_second=lambda: None):
        """Serve one attempt of a bench's node, and return the true outcome."""
        self.load()
        bench.run(0.2)
        earliest = self.time + 2
        bench.start()
        bench.run(60, lambda: bench.state == "ready" or not bench.is_running)
        self.drop_at = max(self.time, earliest) + self.random.uniform(0, 0.5)
        while not bench.run(1, lambda: not bench.is_running):
            each_second()
        bench.run(2, lambda: self.outcome)
        return self.outcome or "it came to rest"

    def _move(self):
        model, data = self.model, self.data
        if self.time <= self.drop_at:
            data.qpos[7:10], data.qvel[7:] = self.chute, [*self.push, 0, 0, 0]
        velocity = data.qvel[7:10]
        data.xfrc_applied[self._ball.id][:3] = -self.DRAG * np.linalg.norm(velocity) * velocity
        height = (data.qpos[7:10] - self._tool.xpos) @ self._tool.xmat[2::3]
        substeps = SUBSTEPS if 0 < height < BALL_RADIUS + 0.01 else 1
        model.opt.timestep = STEP / substeps
        for _ in range(substeps):
            mujoco.mj_step(model, data)
            if self.outcome is None:
                self._note_contacts()

    def _note_contacts(self):
        """A flight's peak is judged when it ends. `peaks` begins with the drop's."""
        is_touching = self.data.ncon > 0
        if is_touching:
            bodies = set(self.model.geom_bodyid[self.data.contact.geom].flat)
            if bodies != {self._tool.id, self._ball.id}:
                self.outcome = "it touched the arm"
            elif not self._is_touching:
                self.peaks.append(self._top - self.HOME_HEIGHT)
                if self.bounces > 3 and not 0.15 <= self.peaks[-1] <= 0.5:
                    self.outcome = f"a flight peaked at {self.peaks[-1]:.3f} m"
            self._top = -np.inf
        self._is_touching, self._top = is_touching, max(self._top, self.data.qpos[9])

    def _judge(self):
        height = self.data.qpos[9]
        if height < BALL_RADIUS:  # it lies on the table
            self.data.qpos[9], self.data.qvel[7:] = BALL_RADIUS, 0
        if self.outcome is None and height < self.HOME_HEIGHT - 0.4:
            self.outcome = "it fell"
        if self.outcome is None and self.time >= self.drop_at + self.duration:
            is_too_high = self._top > self.HOME_HEIGHT + 0.5
            self.outcome = "the last flight" if is_too_high or self.bounces <= 3 else "success"
        return False
