"""What the command line does, as functions. Each returns what its command prints with `--json`.

`settings` is `--set`: a nested or dotted dict, or a list of `KEY=VALUE` texts. It wins over the
files in `config`. Bad input raises `InputError`. Each function imports what it needs only after
it has checked its input, so that errors come at once.
"""

from rl_robot.api.demos import generate_demos, import_demos, list_demos
from rl_robot.api.policies import evaluate, export, load_policy, play
from rl_robot.api.reports import compare, report
from rl_robot.api.training import identify, list_methods, plugin_settings, train

__all__ = [
    "compare",
    "evaluate",
    "export",
    "generate_demos",
    "identify",
    "import_demos",
    "list_demos",
    "list_methods",
    "load_policy",
    "play",
    "plugin_settings",
    "report",
    "train",
]
