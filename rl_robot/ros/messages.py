"""What the training nodes say to each other: a header and arrays, packed into a byte array."""

from rl_robot.core.arrays import Array
from rl_robot.core.experience import Episode
from rl_robot.core.packing import Message

MAX_ACTORS = 256

# Topics, relative to the run's namespace.
SETUP = "setup"  # trainer to all: the settings; and at the end, that the run is over
JOBS = "jobs"  # trainer to actors
EPISODES = "episodes"  # actors to replay
REQUESTS = "replay/requests"  # trainer to replay
REPLIES = "replay/replies"  # replay to trainer


def encode_episodes(episodes: list[Episode], **header: object) -> Message:
    scalars = []
    arrays: dict[str, Array] = {}
    for index, episode in enumerate(episodes):
        values = vars(episode)
        scalars.append({name: value for name, value in values.items() if isinstance(value, int)})
        arrays |= {f"{index}/{name}": values[name] for name in values.keys() - scalars[-1].keys()}
    return Message({**header, "episodes": scalars}, arrays)


def decode_episodes(message: Message) -> list[Episode]:
    values = message.header["episodes"]
    for key, array in message.arrays.items():
        index, _, name = key.partition("/")
        values[int(index)][name] = array
    return [Episode(**each) for each in values]
