"""actor_node: runs parts of jobs in its own simulation, or whole ones on the arm."""

import secrets
from contextlib import closing
from pathlib import Path
from typing import NoReturn

from rl_robot.core.packing import Message
from rl_robot.ros.messages import EPISODES, JOBS
from rl_robot.ros.numbering import Answerer
from rl_robot.ros.process import switch
from rl_robot.ros.training_node import TrainingNode, run_training_node
from rl_robot.runtime.local import Performer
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
    name = f"{node.get_name()}_{secrets.token_hex(4)}"  # hosts need not agree on names
    render_mode, send = "human" if switch(node, "gui") else None, node.sender(EPISODES)

    def sign_and_send(answer: Message) -> None:
        send(Message(answer.header | {"actor": name}, answer.arrays))

    settings, _ = node.join_run()
    with closing(Performer.of(settings, make_problem(settings), render_mode)) as performer:
        answerer = Answerer(performer.handle, sign_and_send)
        node.listen(f"{JOBS}/{name}", has_one_sender=False)  # which tells the trainer it is ready
        while True:
            answerer.take(node.receive()[1])
