"""Jobs as messages. Apart from the others, so that the replay node need not import Numba."""

from dataclasses import asdict

from rl_robot.core.config import validate
from rl_robot.core.packing import Message
from rl_robot.core.settings import Settings
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.kinds import KINDS
from rl_robot.runtime.actor import Job


def encode_job(job: Job) -> Message:
    header = {
        "kind": job.policy.kind,
        "seeds": job.seeds,
        "exploration": job.exploration and asdict(job.exploration),
        "step_limit": job.step_limit,
        "settings": job.settings and job.settings.model_dump(mode="json"),
    }
    return Message(header, job.policy.arrays())


def decode_job(message: Message) -> Job:
    header, arrays = message
    exploration = header["exploration"] and Exploration(**header["exploration"])
    policy = KINDS[header["kind"]].from_arrays(arrays)
    settings = header["settings"] and validate(Settings, header["settings"])
    return Job(policy, header["seeds"], exploration, header["step_limit"], settings)
