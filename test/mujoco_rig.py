"""The reference rigs in MuJoCo, behind a trajectory controller. They share no code with ours."""

from pathlib import Path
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
    """Ball-in-cup."""

    def __init__(self, seed=0, length=0.4, *arguments, **options):
        cup = '<site name="floor"/><geom type="cylinder" size="0.039 0.002" pos="0 0 -0.002"/>'
        cup += "".join(
            f'<geom type="box" size="0.002 0.0052 0.035" euler="0 0 {angle}" '
            f'pos="{0.037 * np.cos(angle)} {0.037 * np.sin(angle)} 0.035"/>'
            for angle in np.arange(24) * np.pi / 12
        )
        ball = '<site name="centre"/><geom size="0.02" mass="0.024" contype="1" conaffinity="0"/>'
        string = f"""<tendon>
            <spatial range="0 {length}" solreflimit="0.003 1" solimplimit="0.99 0.999 0.001">
            <site site="floor"/><site site="centre"/></spatial></tendon>"""
        super().__init__((cup, ball, string), seed, *arguments, **options)
        self.catches, self._steps_inside, self._height = 0, 0, -1.0
        self._has_touched_arm = self._came_through_opening = False
        self.hang_ball(*self.random.uniform(-0.1, 0.1, 2), length)

    def hang_ball(self, x, y, length):
        self.place_ball(
            length * np.array([np.sin(x) * np.cos(y), np.sin(y), -np.cos(x) * np.cos(y)])
        )

    def forget_touches(self):
        self._has_touched_arm = False

    def _judge(self):
        """Returns whether the ball is hidden."""
        x, y, height = (self._ball.xpos - self._tool.xpos) @ self._tool.xmat.reshape(3, 3)
        is_inside = x * x + y * y < 0.035**2 and 0 < height <= 0.07
        if self.data.ncon:
            touching = set(self.model.geom_bodyid[self.data.contact.geom].flat)
            self._has_touched_arm |= bool(touching - {self._tool.id, self._ball.id})
        self._came_through_opening = is_inside and (
            self._came_through_opening or self._height > 0.07
        )
        self._steps_inside = self._steps_inside + 1 if self._came_through_opening else 0
        self.catches += self._steps_inside == 500 and not self._has_touched_arm
        self._height = height
        return is_inside


class PaddleRig(MujocoArm):
    """Paddle juggling. `load` puts a ball in the chute, which lets go at `drop_at`.

    `outcome` is None until the attempt is settled, and then "success" or why it was not.
    """

    MASS, RADIUS, HOME_HEIGHT = 0.0027, 0.02, 0.915
    DRAG = 0.5 * 1.204 * 0.47 * np.pi * RADIUS**2  # N/(m/s)²
    CONTACT_TIME, SUBSTEPS = 0.001, 40  # s as for a real ball, so steps near the paddle are cut

    def __init__(self, seed=0, duration=10.0, **options):
        paddle = '<geom name="paddle" type="cylinder" size="0.08 0.005" pos="0 0 -0.005"/>'
        inertia = f"{2 / 3 * self.MASS * self.RADIUS**2} " * 3
        ball = f"""<inertial pos="0 0 0" mass="{self.MASS}" diaginertia="{inertia}"/>
            <geom name="ball" size="{self.RADIUS}" contype="1" conaffinity="0"/>"""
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
        # A damped spring gives back exp(-pi ratio / sqrt(1 - ratio²)) of the speed.
        frequency = np.pi / self.CONTACT_TIME
        ratio = np.sin(np.arctan(-np.log(self.restitution) / np.pi))
        self.model.pair_solref[0] = -(frequency**2), -2 * ratio * frequency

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
        substeps = self.SUBSTEPS if 0 < height < self.RADIUS + 0.01 else 1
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
        if height < self.RADIUS:  # it lies on the table
            self.data.qpos[9], self.data.qvel[7:] = self.RADIUS, 0
        if self.outcome is None and height < self.HOME_HEIGHT - 0.4:
            self.outcome = "it fell"
        if self.outcome is None and self.time >= self.drop_at + self.duration:
            is_too_high = self._top > self.HOME_HEIGHT + 0.5
            self.outcome = "the last flight" if is_too_high or self.bounces <= 3 else "success"
        return False
