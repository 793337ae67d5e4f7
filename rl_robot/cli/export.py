"""rl-robot export."""

import argparse
import importlib.util
import json

from rl_robot.core.errors import InputError
from rl_robot.core.files import check_new_file, write_atomically


def export(arguments: argparse.Namespace) -> int:
    path = arguments.onnx
    if not importlib.util.find_spec("onnx"):
        raise InputError("export needs the onnx package. Run: pip install onnx")
    check_new_file(path, "--onnx")
    from rl_robot.policies.onnx_export import export_onnx
    from rl_robot.policies.policy_file import load_policy

    write_atomically(path, export_onnx(*load_policy(arguments.policy)))
    print(json.dumps({"onnx": str(path)}) if arguments.json else f"Wrote {path}.")
    return 0
