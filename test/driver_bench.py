"""A node's process, and a stand-in for the driver, sensor and operator that it talks to."""

import gc
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, TwistStamped
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, Joy
from stand_in_controller import NAMES, nanoseconds
from std_msgs.msg import Float64
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from rl_robot.config.loader import config_paths, load_settings
from rl_robot.deploy.motion import RESENT_TIME

COMMAND_TOPIC = "joint_trajectory_controller/joint_trajectory"
AT_REST = ("idle", "fault")
ENDINGS = ("stop", "keep", "discard")  # services that start nothing


def start_node(executable, namespace, log, **parameters):
    """A node's process, with its log in the file `log`."""
    program = f"import sys; from rl_robot.ros.{executable} import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={value}"]
    with log.open("w") as file:
        return subprocess.Popen(
            command, stderr=file, env=os.environ | {"ROS_LOG_DIR": str(log.parent)}
        )


def swing_half_way(bench):
    assert bench.start(), bench.log()
    assert bench.run(2, lambda: bench.status["state"] == "swinging"), bench.log()
    bench.run(0.9)
    assert np.abs(bench.rig.joints[1]).max() > 0.5


class Operator:
    """Calls the node's services and reads its diagnostics."""

    name, folder_parameter = "policy", "log_dir"
    services = "start", "stop", "rehearse", "calibrate"

    def __init__(self, folder, **parameters):
        self.namespace, self.folder = f"/sim/test_{secrets.token_hex(4)}", folder
        self.bags, self._log = folder / "bags", folder / f"{self.name}.log"
        self._parameters = parameters
        self.process = self._start_process(parameters.copy())
        self.context = rclpy.Context()
        rclpy.init(context=self.context)
        self.node = rclpy.create_node(
            "bench", namespace=self.namespace, context=self.context, start_parameter_services=False
        )
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.status, self.states = {}, []
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._on_status, 50)
        self._clients = {
            name: self.node.create_client(Trigger, f"{self.name}/{name}") for name in self.services
        }

    def _start_process(self, parameters):
        parameters[self.folder_parameter] = self.bags
        return start_node(f"{self.name}_node", self.namespace, self._log, **parameters)

    def connect(self):
        self.wait_for(
            lambda: self.status and all(each.service_is_ready() for each in self._clients.values()),
            120,
        )

    def request(self, service):
        return self._clients[service].call_async(Trigger.Request())

    def call(self, service):
        answer = self.request(service)
        self.wait_for(answer.done)
        if service not in ENDINGS and answer.result().success:
            self.wait_for(lambda: self.status["state"] not in AT_REST)
        return answer.result()

    def wait_for(self, condition, patience=20):
        deadline = time.monotonic() + patience
        while not condition():
            assert self.process.poll() is None, self.log()
            assert time.monotonic() < deadline, self.log()
            self.executor.spin_once(0.05)

    def log(self):
        return self._log.read_text()

    def close(self):
        gc.enable()
        os.sched_setscheduler(0, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))
        self.process.kill()
        self.process.wait()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)

    def _on_status(self, message):
        (status,) = message.status
        self.status = {each.key: each.value for each in status.values}
        self.status |= {"level": status.level, "message": status.message}
        if self.states[-1:] != [self.status["state"]]:
            self.states.append(self.status["state"])


class Bench(Operator):
    """Serves a `MujocoRig` on the driver's topics, on a stepped clock unless `is_real_time`.

    `edit_joints` and `edit_sighting` may change each message, or return None to drop it.
    """

    def __init__(self, folder, rig, *, is_real_time=False, **parameters):
        super().__init__(folder, use_sim_time=not is_real_time, **parameters)
        self.rig, self.is_real_time, self.is_listening = rig, is_real_time, True
        self.joint_rate = 200  # Hz
        self.latest_delivery = 0.0  # s from a tick to its command here, in real time
        self.edit_joints = self.edit_sighting = lambda message: message
        node = self.node
        self._joints = node.create_publisher(JointState, "joint_states", qos_profile_sensor_data)
        self._ball = node.create_publisher(PointStamped, "ball/position", qos_profile_sensor_data)
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._barrier = node.create_client(ListParameters, f"{self.name}/list_parameters")
        self.scaling = node.create_publisher(Float64, "speed_scaling", qos_profile_sensor_data)
        self.controller_node = None
        self.configure_controller()
        self.connect()
        listened = (
            (self._joints, self._ball) if is_real_time else (self._joints, self._ball, self._clock)
        )
        self.wait_for(
            lambda: (
                all(each.get_subscription_count() for each in listened)
                and self._barrier.service_is_ready()
            )
        )
        time.sleep(0.3)  # for the node to discover this side too
        if is_real_time:  # as ros2_control does. A driver that stalls takes messages too late.
            gc.freeze()
            gc.disable()
            with suppress(PermissionError):
                os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(50))
        self.epoch = time.time_ns() if is_real_time else 10**14

    def configure_controller(self, parameters=None):
        """Start the controller's node anew, as unloading and loading it would."""
        if self.controller_node:
            self.executor.remove_node(self.controller_node)
            self.controller_node.destroy_node()
        controller = self.rig.controller
        controller.configure(controller.parameters if parameters is None else parameters)
        self.controller_node = node = rclpy.create_node(
            COMMAND_TOPIC.partition("/")[0], namespace=self.namespace, context=self.context
        )
        node.declare_parameters("", list(controller.parameters.items()))
        node.create_subscription(JointTrajectory, COMMAND_TOPIC, self._on_command, 5)
        self.executor.add_node(node)
        if parameters is not None:
            self.idle(0.6)  # discovery takes real time

    def idle(self, seconds):
        """Let real time pass, and none on a stepped clock."""
        until = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > until)

    def restart_node(self):
        self.process.terminate()
        self.process.wait()
        self.process, self.status = self._start_process(self._parameters.copy()), {}
        self.connect()
        self.idle(0.6)
        self.run(0.3)

    def set_controller_parameter(self, name, value):
        """As `ros2 param set` would."""
        self.rig.controller.parameters[name] = value
        self.controller_node.set_parameters([Parameter(name, value=value)])

    def close(self):
        self.controller_node.destroy_node()
        super().close()

    def run(self, seconds, until=lambda: False):
        """Whether `until` came true in that time."""
        end = self.rig.time + seconds
        while self.rig.time < end and not until():
            self._follow_the_wall_clock() if self.is_real_time else self._step_the_clock()
        return until()

    @property
    def is_running(self):
        return self.status["state"] not in AT_REST

    @property
    def state(self):
        return self.status["state"]

    def start(self, service="start"):
        if not self.is_real_time:
            return self.call(service).success
        answer = self.request(service)  # the driver must go on meanwhile
        self.run(1, lambda: answer.done() and self.is_running)
        return answer.done() and answer.result().success

    def stop(self):
        self.call("stop")

    def step_clock(self, seconds):
        self.epoch += round(seconds * 1e9)

    def finish(self, seconds=60):
        assert self.run(seconds, lambda: self.status["state"] in AT_REST), self.log()
        return self.status

    def attempt(self):
        assert self.start(), self.log()
        self.run(60, lambda: self.status["state"] in ("swinging", *AT_REST))
        self.rig.forget_touches()  # a ball that is tipped out may bump the arm
        return self.finish()

    def unplug_ball_sensor(self):
        self.edit_sighting = lambda _: None
        self.node.destroy_publisher(self._ball)
        time.sleep(0.3)  # discovery takes real time

    def skip_clock(self, seconds):
        """Let time pass that the node does not hear of until the end."""
        for _ in range(round(seconds * 1000)):
            self._advance()

    def _follow_the_wall_clock(self):
        self._catch_up()
        self.executor.spin_once(0.002)

    def _catch_up(self):
        while self.epoch + (self.rig.steps + 1) * 10**6 <= time.time_ns():
            self._advance()

    def _step_the_clock(self):
        clock = Clock()
        clock.clock.sec, clock.clock.nanosec = divmod(
            self.epoch + (self.rig.steps + 10) * 10**6, 10**9
        )
        self.skip_clock(0.01)
        self._clock.publish(clock)
        # Each answer shows that the node has been once through all that was waiting for it.
        for _ in range(3):
            answer = self._barrier.call_async(ListParameters.Request())
            deadline = time.monotonic() + 20
            while not answer.done() and self.process.poll() is None and time.monotonic() < deadline:
                self.executor.spin_once(0.05)

    def _advance(self):
        for stamp, position in self.rig.step():
            message = self._stamped(PointStamped(), stamp)
            message.header.frame_id = "panda_link0"
            message.point.x, message.point.y, message.point.z = position.tolist()
            if message := self.edit_sighting(message):
                self._ball.publish(message)
        if self.rig.steps % 10 == 0 and self.scaling.get_subscription_count():
            self.scaling.publish(Float64(data=100.0 * self.rig.controller.scaling))
        sent, due = (
            step * self.joint_rate // 1000 for step in (self.rig.steps - 1, self.rig.steps)
        )
        for _ in range(sent, due):
            # Out of order, with a stranger, and without velocities, as drivers send them.
            message = self._stamped(JointState(name=["finger", *NAMES[::-1]]), self.rig.time)
            message.position = [np.nan, *self.rig.joints[0][::-1].tolist()]
            if message := self.edit_joints(message):
                self._joints.publish(message)

    def _stamped(self, message, seconds):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(self.epoch + round(seconds * 1e9), 10**9)
        return message

    def _on_command(self, message):
        if self.is_real_time:
            self._catch_up()  # so that a late message is late here too
            sent_at = (nanoseconds(message.header.stamp) - self.epoch) / 1e9 + RESENT_TIME
            if len(message.points) > 1:
                self.latest_delivery = max(self.latest_delivery, self.rig.time - sent_at)
        if self.is_listening:
            self.rig.controller.accept(message, self.epoch, self.rig.time)


class RecorderBench(Bench):
    """A recorder_node, whose bags go to `bags`.

    `joy` and `twist` are messages that it stamps and repeats at 50 Hz, or None for silence.
    `edit_input` is as `edit_joints`.
    """

    name, folder_parameter, services = "recorder", "out", ("start", *ENDINGS)

    def __init__(self, folder, rig, **parameters):
        super().__init__(folder, rig, **parameters)
        self.joy = self.twist = None
        self.edit_input = lambda message: message
        self._inputs = {
            Joy: self.node.create_publisher(Joy, "joy", 1),
            TwistStamped: self.node.create_publisher(TwistStamped, "cup/twist", 1),
        }
        teleop, config = parameters.get("teleop"), parameters.get("config")
        if teleop == "twist":
            self.wait_for(self._inputs[TwistStamped].get_subscription_count)
        elif teleop == "joy" or load_settings(config_paths(config)).recorder.gamepad.is_named:
            self.wait_for(self._inputs[Joy].get_subscription_count)
        else:
            time.sleep(0.1)  # for a node that should not listen to discover the gamepad
        self.run(0.2)

    def start_recording(self):
        assert self.call("start").success, self.log()
        assert self.run(60, lambda: self.status["state"] in ("recording", *AT_REST)), self.log()
        assert self.status["state"] == "recording", self.log()

    def guide(self, positions, period):
        """Move the arm as if by hand, through (steps, joints) positions from where it stands."""
        self.rig.controller.guide(self.rig.time + period * np.arange(len(positions)), positions)
        self.run(period * len(positions))

    def keep(self):
        """The bag's folder."""
        answer = self.call("keep")
        assert answer.success, answer.message
        self.wait_for(lambda: self.status["result"] == "kept")
        return Path(self.status["last_log"])

    def demonstrate(self, positions, period):
        """Record a guided motion, with some rest on either side, and keep it."""
        self.start_recording()
        self.run(0.3)
        self.guide(positions, period)
        self.run(0.7)
        return self.keep()

    def _advance(self):
        super()._advance()
        if self.rig.steps % 20 == 0:
            for message in filter(None, (self.joy, self.twist)):
                if edited := self.edit_input(self._stamped(message, self.rig.time)):
                    self._inputs[type(edited)].publish(edited)


class LearningBench(RecorderBench):
    """The three training nodes with robot:=real. Its `process` is the actor's."""

    name, services = "actor", ("start", "stop")

    def _start_process(self, parameters):
        self.out, clock = self.folder / "run", {"use_sim_time": parameters.pop("use_sim_time")}
        self.bags, self.trainer_log = self.out / "attempts", self.folder / "trainer.log"
        start = partial(start_node, namespace=self.namespace, robot="real")
        folder = {"resume": self.out} if self.out.exists() else {"out": self.out}
        self.trainer = start("trainer_node", log=self.trainer_log, **parameters, **folder)
        self.replay = start("replay_node", log=self.folder / "replay.log")
        for helper in (self.trainer, self.replay):
            os.setpriority(os.PRIO_PROCESS, helper.pid, 10)  # as the launch file does
        return start("actor_node", log=self._log, **clock, **folder)

    def log(self):
        return super().log() + self.trainer_log.read_text()

    def learn(self, seconds=900):
        """Until the run ends or pauses."""
        deadline = time.monotonic() + seconds
        self.call("start")
        while self.process.poll() is None and self.status["state"] != "fault":
            assert time.monotonic() < deadline, self.log()
            if self.status["state"] != "swinging" and self.status["state"] != "braking":
                self.rig.forget_touches()
            self.run(0.05)
            if self.status["state"] == "learning" and not self.is_real_time:
                time.sleep(0.05)  # leaves the cores to the trainer

    def close(self):
        super().close()
        for helper in (self.trainer, self.replay):
            helper.kill()
            helper.wait()
