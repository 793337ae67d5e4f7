"""Episodes and their outcomes as messages. The replay node imports this, and no Numba."""

from rl_robot.core.packing import Message
from rl_robot.core.state import state_of
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.replay.experience import Episode, Outcome


def encode_episodes(episodes: list[Episode], **header: object) -> Message:
    return encode_state({"episodes": state_of(episodes)}).plus(**header, count=len(episodes))


def decode_episodes(*messages: Message) -> list[Episode]:
    return [Episode(**each) for message in messages for each in decode_state(message)["episodes"]]


def encode_results(outcomes: list[Outcome], episodes: list[Episode]) -> Message:
    """An actor's answer: every outcome, and the episodes that are to be stored."""
    plain = [(int(n), float(total), bool(won), int(broken)) for n, total, won, broken in outcomes]
    return encode_episodes(episodes, outcomes=plain)


def outcomes_in(answers: list[Message]) -> list[Outcome]:
    return [Outcome(*values) for answer in answers for values in answer.header["outcomes"]]
