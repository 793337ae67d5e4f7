"""Jobs as messages. Apart from the others, so that the replay node need not import Numba."""

from dataclasses import asdict

from rl_robot.policies.exploration import Exploration
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.ros.messages import Message
from rl_robot.runtime.actor import Job


def encode_job(job: Job) -> Message:
    header = {
        "seeds": job.seeds,
        "exploration": job.exploration and asdict(job.exploration),
        "step_limit": job.step_limit,
    }
    return Message(header, job.policy.arrays())


def decode_job(message: Message) -> Job:
    header, arrays = message
    exploration = header["exploration"] and Exploration(**header["exploration"])
    return Job(MlpPolicy.from_arrays(arrays), header["seeds"], exploration, header["step_limit"])
