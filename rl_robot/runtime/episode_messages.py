"""Episodes and their outcomes as messages."""

from rl_robot.core.arrays import Array
from rl_robot.core.packing import Message
from rl_robot.replay.experience import Episode, Outcome


def encode_episodes(episodes: list[Episode], **header: object) -> Message:
    scalars = []
    arrays: dict[str, Array] = {}
    for index, episode in enumerate(episodes):
        values = vars(episode)
        scalars.append({name: value for name, value in values.items() if isinstance(value, int)})
        arrays |= {f"{index}/{name}": values[name] for name in values.keys() - scalars[-1].keys()}
    return Message({**header, "episodes": scalars}, arrays)


def decode_episodes(message: Message) -> list[Episode]:
    values = [dict(scalars) for scalars in message.header["episodes"]]
    for key, array in message.arrays.items():
        index, _, name = key.partition("/")
        values[int(index)][name] = array
    return [Episode(**each) for each in values]


def encode_results(outcomes: list[Outcome], episodes: list[Episode]) -> Message:
    """An actor's answer: every outcome, and the episodes that are to be stored."""
    plain = [(int(n), float(total), bool(won), int(broken)) for n, total, won, broken in outcomes]
    return encode_episodes(episodes, outcomes=plain)


def outcomes_in(answers: list[Message]) -> list[Outcome]:
    return [Outcome(*values) for answer in answers for values in answer.header["outcomes"]]
