"""actor_node: runs its share of each job in its own PyBullet simulation, or on the arm."""

from contextlib import closing
from pathlib import Path
from typing import NoReturn

from rl_robot.core.errors import InputError
from rl_robot.ros.job_messages import decode_job
from rl_robot.ros.messages import EPISODES, JOBS, encode_episodes
from rl_robot.ros.process import parameter, switch
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.actor import Actor
from rl_robot.tasks.problem import make_problem


def main() -> int:
    return run_training_node("actor", _act)


def _act(node: TrainingNode) -> int:
    if not node.is_real:
        _simulate(node)
    from rl_robot.ros.robot_actor import RobotActor

    settings, announced = node.join_run()
    RobotActor(node, settings, Path(announced["policy"]), Path(announced["logs"])).runner.spin()
    return 0


def _simulate(node: TrainingNode) -> NoReturn:
    index, has_window = parameter(node, "index", 0), switch(node, "gui")
    send = node.sender(EPISODES)
    settings, announced = node.join_run()
    actors = announced["actors"]
    if not isinstance(index, int) or not 0 <= index < actors:
        raise InputError(f"index: give a whole number below {actors}, the trainer's `actors`.")
    node.listen(JOBS)
    with closing(
        make_problem(settings).make_environment("human" if has_window else None)
    ) as environment:
        actor = Actor(environment)
        while True:
            topic, message = node.receive()
            if topic == JOBS:
                job = decode_job(message)
                episodes = [actor.run(job, seed) for seed in job.seeds[index::actors]]
                send(encode_episodes(episodes, actor=index))
