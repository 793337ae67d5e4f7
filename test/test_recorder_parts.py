import shutil
import subprocess
import threading
import time

import numpy as np
import pybullet
import pytest
from rosbags.rosbag2 import Reader, Writer

from rl_robot.config.loader import load_settings
from rl_robot.core.errors import InputError
from rl_robot.deploy import attempt_log
from rl_robot.deploy.link import Link
from rl_robot.deploy.motion import Motion
from rl_robot.deploy.moves import hold
from rl_robot.deploy.recorder_settings import GamepadSettings, RecorderSettings
from rl_robot.deploy.routine import Routine
from rl_robot.deploy.steering import Gamepad
from rl_robot.deploy.supervisor import Supervisor
from rl_robot.deploy.teleoperation import steering_action
from rl_robot.deploy.window import Window
from rl_robot.deploy.window_gamepad import FULL_DRAG, WindowGamepad
from rl_robot.simulation.bullet import BulletRig

String = type("String", (), {"__module__": "std_msgs.msg"})  # all that a log needs of a type
EMPTY_STRING = b"\0\1\0\0\1\0\0\0\0"
REMAPPED = GamepadSettings(axes=(4, 2, 0), signs=(-1, 1, -1), enable=5, stop=None)


@pytest.mark.parametrize("layout", [GamepadSettings(), REMAPPED])
def test_the_window_steers_like_a_gamepad(layout):
    window, gamepad = WindowGamepad(layout), Gamepad(RecorderSettings(gamepad=layout))

    def steer(*keys, mouse=()):
        gamepad.add(*window.translate(dict.fromkeys(keys, pybullet.KEY_IS_DOWN), mouse), 0.0, 0.0)
        return gamepad.velocity(0.0)

    assert steer(pybullet.B3G_UP_ARROW) is None
    assert not steer(pybullet.B3G_SPACE).any()
    np.testing.assert_allclose(steer(pybullet.B3G_SPACE, pybullet.B3G_UP_ARROW), [0, 0, 0.25])
    np.testing.assert_allclose(steer(pybullet.B3G_SPACE, ord("s")), [0, -0.25, 0])
    assert not steer(mouse=[(2, 300, 300, 0, pybullet.KEY_IS_DOWN)]).any()
    np.testing.assert_allclose(steer(mouse=[(1, 300 + 2 * FULL_DRAG, 305, -1, 0)]), [0.25, 0, 0])
    assert steer(ord("k"), mouse=[(2, 0, 0, 0, pybullet.KEY_WAS_RELEASED)]) is None
    assert gamepad.presses == ["keep"]
    steer(pybullet.B3G_RETURN)
    assert "start" in gamepad.presses


def test_a_button_counts_once_and_only_if_it_was_seen_to_go_down():
    gamepad, presses = Gamepad(RecorderSettings()), []
    for now, is_down in ((0, 1), (0.05, 1), (0.1, 0), (0.15, 1), (0.2, 1), (0.25, 0), (5, 1)):
        gamepad.add([0] * 6, [is_down] + [0] * 8 + [1], now, now)
        presses += [(now, name) for name in gamepad.presses if name != "enable"]
    assert presses == [(0.15, "start")]


def test_a_button_with_two_jobs_is_refused():
    with pytest.raises(InputError, match=r"recorder\.gamepad.*one job"):
        load_settings(assignments=["recorder.gamepad.enable=0"])


@pytest.mark.parametrize("velocity", [(0.25, 0, 0), (-0.25, 0, 0), (0, 0.25, 0), (0, 0, 0.25)])
def test_speeds_stay_capped_to_the_edge_of_the_arms_reach(rig, velocity):
    motion, settings, cups, speeds = Motion(rig, rig.home, 0.0), RecorderSettings(), [], []
    for _ in range(300):
        motion.act(steering_action(motion, np.array(velocity), settings))
        cups.append(motion.controller.pose.tool.copy())
        speeds.append(motion.end_state()[1])
    cup_speeds = np.linalg.norm(np.diff(cups, axis=0), axis=1) / rig.period
    assert 0.9 < cup_speeds.max() / settings.cup_speed < 1.1
    assert np.abs(speeds).max() < 1.01 * settings.joint_speed


def test_nothing_moves_while_even_a_stopped_routine_is_prepared(rig):
    supervisor = Supervisor(load_settings(), rig)
    link = Link(1, 0, 0, 1.0, has_goal=False, controller_problem="", goal_tolerance=0.02)
    may_end = threading.Event()
    joints, clock = supervisor.station.joints, iter(np.arange(0, 1000, rig.period))

    def measure():
        now = next(clock)
        joints.add(joints.names, rig.home, now, now)
        supervisor.watch_braking(now, link)
        return now, link

    def moves(motion):
        return hold(motion, 1.0)

    supervisor.start(Routine("slow", moves, prepare=lambda: may_end.wait(10)), *measure())
    supervisor.stop()
    supervisor.start(Routine("quick", moves), *measure())
    assert not any(supervisor.tick(*measure()) for _ in range(200))
    may_end.set()
    assert any(time.sleep(0.001) or supervisor.tick(*measure()) for _ in range(5000))


def test_a_bag_that_cannot_be_saved_stays_readable_as_its_journal(tmp_path, monkeypatch):
    log = attempt_log.AttemptLog(tmp_path)
    log.open("demonstration")
    log.add("/note", String, 1, EMPTY_STRING)

    def fail(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "write", fail)
        with pytest.raises(OSError, match="No space"):
            log.save()
    (journal,) = tmp_path.glob("*/*")
    with Reader(journal) as bag:
        assert [message[1:] for message in bag.messages()] == [(1, EMPTY_STRING)]
    assert [log.save()] == list(tmp_path.iterdir())
    assert (log.bag / "metadata.yaml").exists()


def test_a_log_stops_growing_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(attempt_log, "MAX_SIZE", 5 * len(EMPTY_STRING))
    log = attempt_log.AttemptLog(tmp_path)
    log.open("demonstration")
    for stamp in range(100):
        log.add("/note", String, stamp, EMPTY_STRING)
    assert log.is_full
    assert "message_count: 6\n" in (log.save() / "metadata.yaml").read_text()


def test_a_window_without_a_display_is_refused(rig, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="DISPLAY"):
        Window(BulletRig(rig, 0.004), None)


def test_the_window_reports_its_keys_at_rest_and_may_be_closed(rig, monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            monkeypatch.setenv("DISPLAY", f":{screen.stdout.readline().strip()}")
            window = Window(BulletRig(rig, 0.004), RecorderSettings().gamepad)
            assert window.update(1.0) is None
            deadline = time.monotonic() + 60
            while not (news := window.update(2.0)) and time.monotonic() < deadline:
                time.sleep(0.01)
            assert news == (1.0, [[0] * 4, [0] * 10])
        finally:
            screen.terminate()
    while window._pool._workers and time.monotonic() < deadline:
        window.update(3.0)
    assert (window._pool._workers, window.update(4.0)) == ({}, None)
