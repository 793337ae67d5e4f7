"""recorder_node: records demonstrations. Unless `teleop` names an input, it only listens."""

from functools import partial
from pathlib import Path
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import Joy

from rl_robot.config.loader import load_settings
from rl_robot.deploy.attempt_log import AttemptLog
from rl_robot.deploy.fault import Fault
from rl_robot.deploy.routine import RECORDING, Routine
from rl_robot.deploy.steering import Gamepad, Steering, TwistSteering
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.deploy.teleoperation import Teleoperation
from rl_robot.ros.process import choice, config_files, path_parameter, run_node, short_options
from rl_robot.ros.routine_runner import Command, RoutineRunner
from rl_robot.tasks.rig import Rig

COUNTED = {"kept": "kept", "discarded": "discarded"}
NO_BALL = "The ball was not seen. Only some methods can learn from such a demonstration."


def main() -> int:
    return run_node(lambda: Node("recorder"), _serve)


def _serve(node: Node) -> int:
    Recorder(node).spin()
    return 0


def refuse_second_publisher(node: Node, input_topic: str) -> None:
    """Or one person's enable button would count for another's sticks."""
    if node.count_publishers(input_topic) > 1:
        raise Fault(f"A second node publishes on {input_topic}. Stop it first.")


class Recorder:
    """An episode that ends before `keep` or `discard` is called waits on disk, hidden."""

    def __init__(self, node: Node) -> None:
        settings = load_settings(config_files(node), short_options(node, "task"))
        teleop, rig = choice(node, "teleop", "none", "joy", "twist"), Rig(settings.task_settings)
        out = (path_parameter(node, "out") or Path("recordings")).absolute()
        log = AttemptLog(out, "out", is_hidden=True)
        supervisor = Supervisor(settings, rig, is_dry=teleop == "none")
        self._node, self._logger = node, node.get_logger()
        self._supervisor, self._station = supervisor, supervisor.station
        self._runner = runner = RoutineRunner(node, supervisor, log, self._on_end, COUNTED)
        self._is_undecided = self._is_deciding = False
        self._is_saved = False  # or waiting in the runner for room on the disk

        commands = {"start": self._start, "keep": self._keep, "discard": self._discard}
        for name, command in commands.items():
            runner.serve(name, command)
        self._buttons: dict[str, Command] = {**commands, "stop": runner.stop}
        self._gamepad = Gamepad(settings.recorder)
        layout = settings.recorder.gamepad
        if layout.is_named or teleop == "joy":
            self._input_topic = runner.link.listen(Joy, layout.joy_topic, self._on_joy)
        self._steering: Steering = self._gamepad
        if teleop == "twist":
            self._steering = self._twist = TwistSteering(settings.recorder, rig.chain.base)
            topic = settings.recorder.twist_topic
            self._input_topic = runner.link.listen(TwistStamped, topic, self._on_twist)
        self._teleoperation = None
        if teleop != "none":
            self._teleoperation = Teleoperation(self._station, self._steering)
        self._logger.info(f"Recording into {out}, with teleop:={teleop}.")

    def spin(self) -> None:
        try:
            self._runner.spin()
        finally:
            self._back_up()  # the signal may have cut a save short

    def _start(self) -> str:
        answer = self._runner.start(self._routine)
        self._is_undecided = self._is_saved = False
        self._last_seen_before = self._station.ball.moved_at
        if not self._runner.link.state().ball_sensors:
            self._station.warn(NO_BALL)
        return answer

    def _routine(self) -> Routine:
        time_limit = self._station.settings.recorder.time_limit
        if self._teleoperation is None:
            return Routine("demonstration", None, time_limit=time_limit)
        refuse_second_publisher(self._node, self._input_topic)
        has_ball = self._runner.link.state().ball_sensors > 0
        moves = partial(self._teleoperation.run, has_ball=has_ball)
        return Routine("demonstration", moves, needs_ball=has_ball, time_limit=time_limit)

    def _keep(self) -> str:
        if not (self._is_undecided or self._station.state == RECORDING):
            raise Fault("There is nothing to keep: no recording has begun since the last decision.")
        self._stop_to_decide()
        self._is_saved = True
        path = self._runner.save_log()
        self._conclude("kept")
        return " ".join([f"Kept {path}.", *self._station.warnings])

    def _discard(self) -> str:
        self._stop_to_decide()
        if not self._is_undecided:
            raise Fault("There is nothing to discard.")
        self._runner.discard_log()
        self._conclude("discarded")
        return "Discarded."

    def _stop_to_decide(self) -> None:
        """Stop without the backup that would be deleted at once."""
        self._is_deciding = True
        self._runner.stop()
        self._is_deciding = False

    def _conclude(self, result: str) -> None:
        self._is_undecided, self._is_saved, self._station.result = False, False, result
        self._runner.report()

    def _on_end(self) -> None:
        self._is_undecided = self._station.last_state == RECORDING
        if self._is_undecided and self._station.ball.moved_at == self._last_seen_before:
            self._station.warn(NO_BALL)
        if not self._is_undecided:  # it ended before the recording began
            self._runner.discard_log()
        elif not self._is_deciding:
            self._back_up()

    def _back_up(self) -> None:
        if self._is_saved or not self._is_undecided:
            return
        try:
            backup, self._is_saved = self._runner.save_log(is_hidden=True), True
        except Fault as fault:  # the episode stays in memory, for `keep` to try again
            self._runner.add_fault(fault)
            return
        self._logger.warning(
            f"The episode is neither kept nor discarded. It waits in {backup}: "
            "call ~/keep or ~/discard, or take the dot off its name."
        )

    def _on_joy(self, message: Any, stamp: float, now: float) -> bool:
        is_sound = self._gamepad.add(message.axes, message.buttons, stamp, now)
        self._pass_on_problem()
        self._runner.press(self._gamepad.presses, self._buttons)
        return is_sound

    def _on_twist(self, message: Any, stamp: float, now: float) -> bool:
        linear = message.twist.linear
        frame, velocity = message.header.frame_id, (linear.x, linear.y, linear.z)
        is_sound = self._twist.add(frame, velocity, stamp, now)
        self._pass_on_problem()
        return is_sound

    def _pass_on_problem(self) -> None:
        problem = self._steering.problem
        if problem and self._supervisor.is_running:
            self._station.warn(problem)
        elif problem:
            self._logger.warning(problem, throttle_duration_sec=10)
