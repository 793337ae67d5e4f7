"""actor_node: runs parts of jobs in its own simulation, or whole ones on the arm."""

import secrets
from contextlib import closing
from typing import NoReturn

from rl_robot.core.errors import InputError
from rl_robot.core.packing import Message
from rl_robot.problems.factory import make_problem
from rl_robot.ros.messages import EPISODES, JOBS, folder_id
from rl_robot.ros.numbering import Answerer
from rl_robot.ros.process import path_parameter, switch
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.local import JobRunner


def main() -> int:
    return run_training_node("actor", _act)


def _act(node: TrainingNode) -> int:
    return _drive_arm(node) if node.is_real else _simulate(node)


def _drive_arm(node: TrainingNode) -> int:
    from rl_robot.adaptation.logs import ATTEMPTS_FOLDER
    from rl_robot.problems.rig_problem import RigProblem
    from rl_robot.ros.robot_actor import RobotActor

    folder = path_parameter(node, "out") or path_parameter(node, "resume")
    if folder is None:
        raise InputError("out: give the trainer's run folder, in which this node logs attempts.")
    settings, (header, arrays) = node.join_run()
    if not (folder.is_dir() and folder_id(folder) == header["folder_id"]):
        raise InputError(f"out: {folder} is not the trainer's run folder. Give both the same.")
    trained = RigProblem.described(Message(header["trained_on"], arrays)).rig
    RobotActor(node, settings, trained, folder.absolute() / ATTEMPTS_FOLDER).runner.spin()
    return 0


def _simulate(node: TrainingNode) -> NoReturn:
    name = f"{node.get_name()}_{secrets.token_hex(4)}"  # hosts need not agree on names
    render_mode, send = "human" if switch(node, "gui") else None, node.sender(EPISODES)

    settings, _ = node.join_run()
    with closing(JobRunner(settings, make_problem(settings), render_mode)) as runner:
        answerer = Answerer(runner.handle, lambda answer: send(answer.plus(actor=name)))
        node.listen(f"{JOBS}/{name}", has_one_sender=False)  # which tells the trainer it is ready
        while True:
            answerer.take(node.receive()[1])
