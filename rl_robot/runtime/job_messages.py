"""Jobs as messages. Apart from episodes, so that the replay node need not import Numba."""

from dataclasses import asdict

from rl_robot.config.loader import validate
from rl_robot.config.settings import Settings
from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message
from rl_robot.methods.trials import Trials
from rl_robot.policies.exploration import Exploration
from rl_robot.policies.kinds import KINDS
from rl_robot.runtime.actor import Job


def encode_job(job: Job | Trials) -> Message:
    header = {"seeds": job.seeds, "step_limit": job.step_limit}
    if isinstance(job, Trials):
        held = {"news": job.news} | ({"snapshot": job.snapshot} if job.snapshot else {})
        return Message(
            header | {"first": job.first} | {name: each.header for name, each in held.items()},
            {f"{name}/{key}": held[name].arrays[key] for name in held for key in held[name].arrays},
        )
    details = {
        "kind": job.policy.kind,
        "exploration": job.exploration and asdict(job.exploration),
        "settings": job.settings and job.settings.model_dump(mode="json"),
    }
    return Message(header | details, job.policy.arrays())


def decode_job(message: Message) -> Job | Trials:
    header, arrays = message
    if "news" in header:
        news, snapshot = (
            Message(header.get(name, {}), _below(f"{name}/", arrays))
            for name in ("news", "snapshot")
        )
        sent = snapshot if "snapshot" in header else None
        return Trials(header["seeds"], news, sent, header["first"], header["step_limit"])
    exploration = header["exploration"] and Exploration(**header["exploration"])
    policy = KINDS[header["kind"]].from_arrays(arrays)
    settings = header["settings"] and validate(Settings, header["settings"])
    return Job(policy, header["seeds"], exploration, header["step_limit"], settings)


def _below(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
