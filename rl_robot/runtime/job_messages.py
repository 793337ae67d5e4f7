"""Jobs as messages. Apart from episodes, so that the replay node need not import Numba."""

from dataclasses import asdict

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.packing import Message
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.kinds import KINDS
from rl_robot.runtime.actor import Job


def encode_job(job: Job | Trials) -> Message:
    common = {"seeds": job.seeds, "step_limit": job.step_limit}
    if isinstance(job, Trials):
        parts = {name: tuple(each) for name, each in vars(job).items() if isinstance(each, Message)}
        return encode_state(parts).plus(**common, first=job.first)
    exploration = job.exploration and asdict(job.exploration)
    settings = job.settings and job.settings.model_dump(mode="json")
    policy = encode_state({"policy": job.policy})
    return policy.plus(**common, exploration=exploration, settings=settings)


def decode_job(message: Message) -> Job | Trials:
    header, parts = message.header, decode_state(message, KINDS)
    if "news" in parts:
        news, snapshot = Message(*parts["news"]), parts.get("snapshot")
        snapshot = snapshot and Message(*snapshot)
        return Trials(header["seeds"], news, snapshot, header["first"], header["step_limit"])
    exploration = header["exploration"] and Exploration(**header["exploration"])
    settings = header["settings"] and validate(Settings, header["settings"])
    return Job(parts["policy"], header["seeds"], exploration, header["step_limit"], settings)
