"""rl-robot export."""

import argparse
import json

from rl_robot import api


def export(arguments: argparse.Namespace) -> int:
    result = api.export(arguments.policy, arguments.onnx)
    print(json.dumps(result) if arguments.json else f"Wrote {result['onnx']}.")
    return 0
