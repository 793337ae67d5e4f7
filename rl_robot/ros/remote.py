"""The actor and replay nodes, as the trainer sees them."""

from rl_robot.core.arrays import Array
from rl_robot.core.experience import Batch, Episode, Outcome
from rl_robot.core.packing import Message
from rl_robot.ros.job_messages import encode_job
from rl_robot.ros.messages import JOBS, REPLIES, REQUESTS, decode_episodes, encode_episodes
from rl_robot.ros.training_node import TrainingNode
from rl_robot.runtime.actor import Job

EPISODES_A_MESSAGE = 16  # so that a message fits the middleware's shared memory


class Remote:
    """Both `Actors` and `Replay`."""

    def __init__(self, node: TrainingNode) -> None:
        self._node = node
        self._send_job, self._send_request = node.sender(JOBS), node.sender(REQUESTS)
        node.listen(REPLIES)

    def submit(self, job: Job) -> None:
        self._is_stored = job.exploration is not None
        self._send_job(encode_job(job))

    def collect(self) -> list[Outcome]:
        reply = self._ask(Message({"request": "collect", "store": self._is_stored}, {}))
        return [Outcome(*values) for values in reply.header["outcomes"]]

    def add(self, episodes: list[Episode]) -> None:
        for first in range(0, len(episodes), EPISODES_A_MESSAGE):
            self._ask(encode_episodes(episodes[first : first + EPISODES_A_MESSAGE], request="add"))

    def sample(self, size: int) -> Batch:
        return Batch(**self._ask(Message({"request": "sample", "size": size}, {})).arrays)

    def prioritise(self, serials: Array, errors: Array) -> None:
        self._ask(Message({"request": "prioritise"}, {"serials": serials, "errors": errors}))

    def newest(self) -> list[Episode]:
        return decode_episodes(self._ask(Message({"request": "newest"}, {})))

    def _ask(self, request: Message) -> Message:
        self._send_request(request)
        return self._node.receive()[1]
