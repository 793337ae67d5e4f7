"""What a bag or table would hold of a PyBullet episode, beside the environment's own account."""

from dataclasses import dataclass

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from rl_robot.recordings.recording import Command, Joints, Recording, Sightings
from rl_robot.replay.experience import Episode
from rl_robot.simulation.environment import ArmEnv
from rl_robot.simulation.sensor import QUEUE

TYPES = get_typestore(Stores.ROS2_JAZZY)
NAMES = [f"panda_joint{number}" for number in range(1, 8)]
EPOCH = 1_700_000_000 * 10**9
REST = 0.3  # s of standing still, recorded before and after


@dataclass
class Run:
    episode: Episode
    recording: Recording
    cups: np.ndarray  # after each step


def run_episode(rig, act, seed, steps=None):
    """`act` takes the step's number and the observation."""
    joints, sightings, cups, rewards, actions = [], [], [], [], []
    with ArmEnv(rig) as environment:
        world, sensor = environment.world, environment.attempt.sensor
        observations, is_over = [environment.reset(seed=seed)[0]], False
        step_physics = world.step

        def step_and_measure(targets):
            step_physics(targets)
            joints.append(world.joint_positions().copy())

        world.step = step_and_measure
        while not is_over and len(actions) != steps:
            actions.append(act(len(actions), observations[-1]))
            observation, reward, has_ended, is_cut, info = environment.step(actions[-1])
            observations.append(observation)
            rewards.append(reward)
            cups.append(world.tool.position)
            is_over = has_ended or is_cut
            for slot in np.arange(len(sightings), sensor.taken) % QUEUE:
                sightings.append([sensor.stamps[slot], *sensor.sightings[slot]])
        rest = round(REST / world.step_time)
        stamps = world.step_time * np.arange(1 - rest, len(joints) + rest + 1)
        seen, delay = np.array(sightings), environment.conditions.sighting_delay
    waypoints = info.get("waypoints")
    if waypoints is not None and np.abs(waypoints[-1, 1:]).max() < 1e-4:
        waypoints[-1, 1:] = 0  # a node's last message ends exactly at rest
    recording = Recording(
        "scripted",
        Joints(stamps, np.array([rig.home] * rest + joints + joints[-1:] * rest)),
        Sightings(seen[:, 0], seen[:, 0] + delay, seen[:, 1:]),
        None if waypoints is None else Command(rig.period * np.arange(len(waypoints)), waypoints),
    )
    arrays = map(np.array, (observations, actions, rewards))
    return Run(Episode(*arrays, has_ended, info["is_success"]), recording, np.array(cups))


def sway(rig, seconds=2.0, rest=1.5, rate=250, size=0.2):
    """Joints that rest, sway smoothly about home, and rest."""
    stamps = np.arange(0, seconds + 2 * rest, 1 / rate)
    wave = np.sin(np.pi * ((stamps - rest) / seconds).clip(0, 1)) ** 4
    return Joints(stamps, rig.home + size * wave[:, None] * np.linspace(1, -0.5, len(rig.home)))


def without_ball(joints, **more):
    return Recording("sway", joints, Sightings(np.empty(0), np.empty(0), np.empty((0, 3))), **more)


def message(type_name, *fields):
    package, name = type_name.split("/")
    return TYPES.types[f"{package}/msg/{name}"](*fields)


def nanoseconds(seconds):
    return EPOCH + round(seconds * 1e9)


def header(seconds, frame=""):
    stamp = message("builtin_interfaces/Time", *divmod(nanoseconds(seconds), 10**9))
    return message("std_msgs/Header", stamp, frame)


def joint_state(stamp, names, positions, frame=""):
    arrays = np.array(positions, float), np.empty(0), np.empty(0)
    return message("sensor_msgs/JointState", header(stamp, frame), list(names), *arrays)


def trajectory(start, period, waypoints, names=NAMES):
    points = []
    for step, rows in enumerate(waypoints):
        due = message("builtin_interfaces/Duration", *divmod(round(step * period * 1e9), 10**9))
        rows = [*np.ascontiguousarray(rows), np.empty(0)]
        points.append(message("trajectory_msgs/JointTrajectoryPoint", *rows, due))
    return message("trajectory_msgs/JointTrajectory", header(start), names, points)


def status(time, state, result=""):
    pairs = [("state", state), ("result", result)]
    values = [message("diagnostic_msgs/KeyValue", *pair) for pair in pairs]
    one = message("diagnostic_msgs/DiagnosticStatus", 0, "/node", "", "rl_robot", values)
    return "/diagnostics", time, message("diagnostic_msgs/DiagnosticArray", header(time), [one])


def entries_of(recording, frame="panda_link0"):
    """(topic, arrival, message), with joints out of order and among others, as drivers do."""
    for stamp, positions in zip(*recording.joints, strict=True):
        state = joint_state(stamp, ["finger", *NAMES[::-1]], [np.nan, *positions[::-1]])
        yield "/joint_states", stamp + 0.001, state
    for stamp, arrival, position in zip(*recording.sightings, strict=True):
        point = message("geometry_msgs/Point", *position)
        stamped = message("geometry_msgs/PointStamped", header(stamp, frame), point)
        yield "/ball/position", arrival, stamped
    if recording.command:
        times, waypoints = recording.command
        sent = trajectory(times[0], times[1] - times[0], waypoints)
        yield "/joint_trajectory_controller/joint_trajectory", times[0] - 0.01, sent


def write_bag(path, entries, namespace="", storage=StoragePlugin.MCAP, clock_lead=0.0):
    connections = {}
    with Writer(path, version=8, storage_plugin=storage) as bag:
        for topic, arrival, content in sorted(entries, key=lambda entry: entry[1]):
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(namespace + topic, kind, typestore=TYPES)
            data = bytes(TYPES.serialize_cdr(content, kind)) + bytes(7)  # rclpy leaves spare bytes
            bag.write(connections[topic], nanoseconds(arrival + clock_lead), data)
    return path
