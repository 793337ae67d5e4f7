"""rl-robot evaluate, play and export."""

from pathlib import Path

from rl_robot.api.arguments import Result
from rl_robot.api.policies import evaluate, export, play
from rl_robot.cli.command import POLICY, Commands, add_command, printing
from rl_robot.runtime.run_folder import describe_score


def add_commands(commands: Commands) -> None:
    add = add_command(commands, "evaluate", "score a policy on its task", evaluate, _show_score)
    add("policy", **POLICY)
    add("--episodes", type=int, metavar="N", help="default: 100")
    add("--seed", metavar="N", help="default: 0")

    add = add_command(commands, "play", "watch or film a policy or a bag", play, _show_score)
    add("policy", **POLICY | {"help": "a run folder, a policy file, a bag or a folder of bags"})
    add("--video", type=Path, metavar="FILE", help="a new .gif or .mp4, in place of the window")
    add("--episodes", type=int, metavar="N", help="default: 1")
    add("--seed", metavar="N", help="default: 0")

    about, show = "write a policy as ONNX", printing("Wrote {onnx}.")
    add = add_command(commands, "export", about, export, show, takes_settings=False)
    add("policy", **POLICY)
    add("--onnx", type=Path, required=True, metavar="FILE", help="a new file")


def _show_score(result: Result) -> None:
    is_bag = "bag" in result
    text = "{bag}: {outcome}. {reason}".format_map(result) if is_bag else describe_score(result)
    print(text.rstrip() + (f" Wrote {result['video']}." if "video" in result else ""))
